import { accessSync, constants, statSync } from "node:fs";
import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { LRUCache } from "lru-cache";
import { messageOf, ThroughlineError } from "../error.ts";
import { sqlite } from "../sqlite.ts";
import type { Connection } from "./driver.ts";
import { baseReserve } from "./sqlite-reserve.ts";
import { IN_MEMORY } from "./store.ts";

const CACHED_STATEMENTS = 200;
const PAGE_BYTES = 4096;

export function fileAt(path: string): string {
  const { dev, ino } = statSync(path, { bigint: true });
  return `${dev} ${ino}`;
}

/** By its words, because the package that stands in on Node 20 gives a failed query no result code. */
export function isBusy(error: unknown): boolean {
  return !(error instanceof ThroughlineError) && /^database is locked/.test(messageOf(error));
}

/**
 * The store's one connection. It never waits for a lock, which would stop the event loop. After a failure it opens
 * the file afresh, and so notices that permissions were mended or a backup was put back.
 */
export class SqliteConnection implements Connection {
  readonly #path: string;
  readonly #statements = new LRUCache<string, StatementSync>({ max: CACHED_STATEMENTS });
  #database: DatabaseSync | undefined;
  #failed = false;
  #file: string | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  /** Which file is open, whatever has become of its path since. */
  get file(): string | undefined {
    return this.#file;
  }

  query(sql: string, parameters: readonly unknown[]): unknown[] {
    try {
      return this.#prepare(sql).all(...(parameters as SQLInputValue[]));
    } catch (error) {
      this.#failed ||= !isBusy(error);
      throw error;
    }
  }

  rollback(): void {
    try {
      this.#database?.exec("rollback");
    } catch {
      // SQLite has rolled back by itself, as it does on a full disk, or will when the connection closes.
      this.#failed = true;
    }
  }

  release(): void {
    if (this.#failed && this.#path !== IN_MEMORY) this.close();
  }

  close(): void {
    this.#statements.clear();
    this.#database?.close();
    this.#database = undefined;
    this.#failed = false;
  }

  #prepare(sql: string): StatementSync {
    const cached = this.#statements.get(sql);
    if (cached) return cached;
    const statement = (this.#database ?? this.#open()).prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #open(): DatabaseSync {
    // SQLite would put an empty, public file in the place of one that has gone.
    if (this.#path !== IN_MEMORY) accessSync(this.#path, constants.R_OK);
    const database = new (sqlite().DatabaseSync)(this.#path);
    try {
      database.exec(`
        pragma busy_timeout = 0; pragma synchronous = full; pragma secure_delete = on;
        pragma cache_size = -16000; pragma journal_size_limit = 16000000`);
      if (this.#path !== IN_MEMORY) {
        this.#file = fileAt(this.#path);
        database.exec(`pragma wal_autocheckpoint = ${Math.ceil(baseReserve(this.#path) / PAGE_BYTES)}`);
      }
    } catch (error) {
      database.close();
      throw error;
    }
    this.#database = database;
    return database;
  }
}
