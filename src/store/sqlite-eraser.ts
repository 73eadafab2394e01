import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { messageOf } from "../error.ts";
import { LARGE_MESSAGE } from "./backend.ts";
import { slices } from "./slices.ts";
import { attempt, unsynced } from "./sqlite-attempt.ts";
import type { SqliteConnection } from "./sqlite-connection.ts";
import { Gaps, MOST_PAGES } from "./sqlite-gaps.ts";
import { mergePages } from "./sqlite-index.ts";
import { baseReserve, setReserve } from "./sqlite-reserve.ts";
import { IN_MEMORY } from "./store.ts";
import type { Database } from "./tables.ts";

const MILLISECONDS_AT_A_STRETCH = 4;
const PAGES_A_STEP = 50;
const GAPS_A_STEP = 500;

async function numberFrom(db: Database, query: string): Promise<number> {
  const { rows } = await sql.raw<Record<string, number>>(query).execute(db);
  return Object.values(rows[0] ?? {})[0] ?? 0;
}

async function emptyLog(db: Database): Promise<void> {
  const busy = await numberFrom(db, "pragma wal_checkpoint(truncate)");
  if (busy) throw new Error("database is locked by a reader of its write-ahead log");
}

/** The full-text index only notes a deletion, in a page with such an id. The words go when their segment is merged. */
async function mergeIndex(db: Database, connection: SqliteConnection): Promise<boolean> {
  if (!(await numberFrom(db, "select 1 from passage_terms_data where id >= 1 << 53 limit 1"))) return false;
  if (!mergePages(connection, PAGES_A_STEP)) mergePages(connection, -PAGES_A_STEP);
  return true;
}

async function shrinkFile(db: Database): Promise<boolean> {
  const before = await numberFrom(db, "pragma freelist_count");
  await numberFrom(db, `pragma incremental_vacuum(${PAGES_A_STEP})`);
  return (await numberFrom(db, "pragma freelist_count")) < before;
}

async function wipeGaps(db: Database, gaps: Gaps, offsets: readonly number[]): Promise<void> {
  const version = await numberFrom(db, "pragma data_version");
  await emptyLog(db);
  await db.transaction().execute(async (transaction) => {
    const logIsEmpty = (await numberFrom(transaction, "pragma data_version")) === version;
    if (!logIsEmpty) throw new Error("database is locked by another writer");
    gaps.wipe(offsets);
    // A cached page would be written back as it was. This drops ours, and a write makes the others drop theirs.
    await sql`pragma shrink_memory`.execute(transaction);
    await sql`update throughline set pinged = 1 - pinged`.execute(transaction);
  });
}

/** Erases in short steps, so that it needs little free space and nobody waits for it. */
export class SqliteEraser {
  readonly #path: string;
  readonly #db: Database;
  readonly #connection: SqliteConnection;
  #worked = 0;

  constructor(path: string, db: Database, connection: SqliteConnection) {
    this.#connection = connection;
    this.#path = path;
    this.#db = db;
  }

  step<T>(work: (transaction: Database) => Promise<T>): Promise<T> {
    return this.#run((db) => db.transaction().execute(work));
  }

  async reserve(): Promise<void> {
    if (this.#path === IN_MEMORY) return;
    const largest = `select octet_length(json) from messages where size > ${LARGE_MESSAGE} order by size desc limit 1`;
    // A row is zeroed through the log in one piece. Without a reserve the store still works, until its disk is full.
    const setting = numberFrom(this.#db, largest).then((bytes) =>
      setReserve(this.#path, baseReserve(this.#path) + bytes),
    );
    await Promise.allSettled([setting]);
  }

  /** Deleted rows are zeroed already. That leaves their words in the index, and copies in gaps and in the log. */
  async scrub(): Promise<void> {
    if (this.#path === IN_MEMORY) {
      // Only the space matters, so the segments that have lost little are left as they are.
      while (await this.step(async () => mergePages(this.#connection, PAGES_A_STEP)));
      return;
    }
    while (await this.step((db) => mergeIndex(db, this.#connection)));
    while (await this.step(shrinkFile));
    const isHuge = (await this.#run((db) => numberFrom(db, "pragma page_count"))) > MOST_PAGES;
    if (!isHuge) await this.#wipe();
    if (isHuge || (await this.#run((db) => numberFrom(db, "select unzeroed from throughline")))) await this.#rewrite();
    await this.#run(emptyLog);
  }

  async #wipe(): Promise<void> {
    const gaps = await attempt(this.#path, async () => new Gaps(this.#path));
    // Twice, because another writer may swap a page that is still to come with one that is done.
    for (let pass = 0; pass < 2; pass++) {
      await this.#run(emptyLog);
      for (const offsets of slices(await attempt(this.#path, () => gaps.find()), GAPS_A_STEP)) {
        await this.#run(async (db) => {
          if (gaps.file !== this.#connection.file) throw new Error("ENOENT: another file has taken its place");
          await wipeGaps(db, gaps, offsets);
        });
      }
    }
    await attempt(this.#path, () => gaps.sync());
  }

  #rewrite(): Promise<void> {
    return this.#run(async (db) => {
      await sql`pragma auto_vacuum = incremental`.execute(db);
      await sql`vacuum`.execute(db);
      await db.updateTable("throughline").set({ unzeroed: 0 }).execute();
    });
  }

  async #run<T>(work: (held: Database) => Promise<T>): Promise<T> {
    const timed = (held: Database): Promise<T> => {
      const start = performance.now();
      return work(held).finally(() => (this.#worked += performance.now() - start));
    };
    const result = await attempt(this.#path, () =>
      unsynced(this.#db, timed).catch(async (error: unknown) => {
        if (this.#path === IN_MEMORY || !/disk is full|disk I\/O error/.test(messageOf(error))) throw error;
        setReserve(this.#path, 0);
        await emptyLog(this.#db);
        return unsynced(this.#db, timed);
      }),
    );
    if (this.#worked >= MILLISECONDS_AT_A_STRETCH) {
      // Other processes poll for the lock, so it must be free for a good part of the time.
      const rest = Math.min(this.#worked, 50);
      this.#worked = 0;
      await sleep(rest);
    }
    return result;
  }
}
