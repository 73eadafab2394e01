import type { RawBuilder, SqlBool } from "kysely";
import type { OccurrenceOptions } from "./store.ts";
import type { Database, PassageRow } from "./tables.ts";

/** How long a write waits for another writer before it gives up. */
export const LOCK_WAIT_MILLISECONDS = 15_000;

/** In characters. The index `messages_large` lists those above it. */
export const LARGE_MESSAGE = 100_000;

export interface IndexedPassage extends PassageRow {
  /** Separated by spaces. */
  readonly terms: string;
}

/** All that differs between SQLite and PostgreSQL. */
export interface Backend {
  readonly db: Database;
  /** Names the store in messages. It holds no password. */
  readonly name: string;
  /** Column types: text that is compared byte by byte, and a primary key that numbers its rows. */
  readonly types: { readonly key: string; readonly serial: string };
  /** Statements that add the full-text index to `passages`. */
  readonly fullTextSchema: readonly string[];
  /** Statements of the second schema that set the index up to work in small steps. */
  readonly fullTextTuning: readonly string[];
  /** Milliseconds since the epoch, by a clock that every user of the store shares. */
  readonly now: RawBuilder<number>;
  /** Runs one operation, again where that is safe and may help. Failures of the database become `store_failed`. */
  attempt<T>(operation: () => Promise<T>): Promise<T>;
  /** Runs a write whose commit need not wait for the disk. */
  unsynced<T>(write: (db: Database) => Promise<T>): Promise<T>;
  /** A subquery with the one column `value`. Its SQL is the same for any number of values. */
  list(values: readonly string[]): RawBuilder<string>;
  tableNames(db: Database): Promise<string[]>;
  /** Called once the database is known to be empty or ours, before anything is written. */
  adopt(empty: boolean): Promise<void>;
  /** Holds the lock of this name until the transaction ends. */
  lock(transaction: Database, name: string, mode: "shared" | "exclusive"): Promise<void>;
  addPassages(transaction: Database, passages: readonly IndexedPassage[]): Promise<void>;
  /** A condition on `passages`. With `latest`, only that many of those that were added last meet it. */
  holds(term: string, options: OccurrenceOptions): RawBuilder<SqlBool>;
  /** The column that says where any row lies, and how many rows a step of an erasure takes. */
  readonly erasing: { readonly address: string; readonly rows: number };
  /** Runs a small transaction of an erasure, on a full disk too, and then gives other writers their turn. */
  erase<T>(step: (transaction: Database) => Promise<T>): Promise<T>;
  /** Sets aside the disk space that erasing needs, as far as there is any. Never throws. */
  reserve(): Promise<void>;
  /** Removes the traces of deleted rows from the database's files, as far as a client can. */
  scrub(): Promise<void>;
  /** Makes a small write, and waits no longer than this for a lock. */
  ping(milliseconds: number): Promise<void>;
  /** Called before an open store closes. Never throws. */
  settle(): Promise<void>;
}
