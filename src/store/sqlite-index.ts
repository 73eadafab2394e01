import type { IndexedPassage } from "./backend.ts";
import type { SqliteConnection } from "./sqlite-connection.ts";

export const INDEX_SCHEMA: readonly string[] = [
  `create virtual table passage_terms using fts5 (
     terms, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '_'")`,
  `create trigger passage_deleted after delete on passages
   begin delete from passage_terms where rowid = old.id; end`,
];

/** Left to itself, the index saves its merging up, and then holds one commit for a tenth of a second. */
export const INDEX_TUNING: readonly string[] = [
  "insert into passage_terms (passage_terms, rank) values ('automerge', 0)",
];

/** A write owes the merging of a page, and of one more for each so many characters. That keeps ahead of the need. */
const CHARACTERS_A_PAGE = 3_000;
const LEAST_MERGED = 8;

/** Merges up to so many pages of the index, and says whether there were any. A negative number takes in all segments. */
export function mergePages(connection: SqliteConnection, pages: number): boolean {
  const changes = (): number => Object(connection.query("select total_changes() as count", [])[0]).count;
  const before = changes();
  connection.query("insert into passage_terms (passage_terms, rank) values ('merge', cast(? as integer))", [pages]);
  return changes() - before >= 2;
}

/** Writes to the full-text index, on the connection that a transaction holds. */
export class SqliteIndex {
  readonly #connection: SqliteConnection;
  #owed = 0;

  constructor(connection: SqliteConnection) {
    this.#connection = connection;
  }

  /** Row by row, since the index writes a segment after any larger statement. */
  add(passages: readonly IndexedPassage[]): void {
    const addPlace = "insert into passages (strand, generation, seq, start, stop) values (?, ?, ?, ?, ?)";
    const addTerms = "insert into passage_terms (rowid, terms) values (last_insert_rowid(), ?)";
    for (const { strand, generation, seq, start, stop, terms } of passages) {
      this.#connection.query(addPlace, [strand, generation, seq, start, stop]);
      this.#connection.query(addTerms, [terms]);
      this.#owed += terms.length / CHARACTERS_A_PAGE;
    }
    if (++this.#owed < LEAST_MERGED) return;
    mergePages(this.#connection, Math.floor(this.#owed));
    this.#owed = 0;
  }
}
