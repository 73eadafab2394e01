import { chmodSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler, sql } from "kysely";
import { ThroughlineError } from "../error.ts";
import type { Backend } from "./backend.ts";
import { createDriver } from "./driver.ts";
import { attempt, unsynced } from "./sqlite-attempt.ts";
import { SqliteConnection } from "./sqlite-connection.ts";
import { SqliteEraser } from "./sqlite-eraser.ts";
import { INDEX_SCHEMA, INDEX_TUNING, SqliteIndex } from "./sqlite-index.ts";
import { makeRoomToOpen, spareBytes } from "./sqlite-reserve.ts";
import { IN_MEMORY } from "./store.ts";
import type { Database, Tables } from "./tables.ts";

function createPrivately(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    // Never opens a file that exists: closing it would drop the locks that this process holds on it.
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    if (!statSync(path).isFile()) {
      throw new ThroughlineError("store_failed", `The store ${path} is a folder or a device. Name a file.`);
    }
  }
}

async function ping(path: string, db: Database): Promise<void> {
  await unsynced(db, (held) => sql`update throughline set pinged = 1 - pinged`.execute(held));
  if (path === IN_MEMORY) return;
  // One page may still fit in the log where a turn's would not.
  if (spareBytes(path) < 0) throw new Error("disk is full");
}

export async function sqliteBackend(location: string): Promise<Backend> {
  const path = location === IN_MEMORY ? location : resolve(location);
  if (path !== IN_MEMORY) await attempt(path, async () => createPrivately(path));
  if (path !== IN_MEMORY) makeRoomToOpen(path);
  const connection = new SqliteConnection(path);
  const db = new Kysely<Tables>({
    dialect: {
      createAdapter: () => new SqliteAdapter(),
      createDriver: () =>
        createDriver({ begin: "begin immediate", connect: () => connection, close: () => connection.close() }),
      createIntrospector: (kysely) => new SqliteIntrospector(kysely),
      createQueryCompiler: () => new SqliteQueryCompiler(),
    },
  });
  const index = new SqliteIndex(connection);
  const eraser = new SqliteEraser(path, db, connection);
  return {
    db,
    name: path,
    types: { key: "text", serial: "integer primary key" },
    fullTextSchema: INDEX_SCHEMA,
    fullTextTuning: INDEX_TUNING,
    now: sql`(unixepoch('subsec') * 1000)`,
    attempt: (operation) => attempt(path, operation),
    unsynced: (write) => unsynced(db, write),
    list: (values) => sql`(select value from json_each(${JSON.stringify(values)}))`,
    async tableNames(database) {
      const { rows } = await sql<{ name: string }>`select name from sqlite_schema`.execute(database);
      return rows.map(({ name }) => name);
    },
    async adopt(empty) {
      if (empty && path !== IN_MEMORY) chmodSync(path, 0o600);
      if (empty) await sql`pragma auto_vacuum = incremental`.execute(db);
      await sql`pragma journal_mode = wal`.execute(db);
    },
    // A transaction already excludes every other writer.
    lock: async () => {},
    addPassages: async (_, passages) => index.add(passages),
    holds(term, { prefix, latest }) {
      const phrase = `"${term.replaceAll('"', '""')}"${prefix ? "*" : ""}`;
      const limit = latest === undefined ? sql`` : sql`order by rowid desc limit ${latest}`;
      return sql`passages.id in (select rowid from passage_terms(${phrase}) ${limit})`;
    },
    // Few enough that nobody notices the lock, and that their pages fit in the reserve.
    erasing: { address: "rowid", rows: 100 },
    erase: (step) => eraser.step(step),
    reserve: () => eraser.reserve(),
    scrub: () => eraser.scrub(),
    ping: (milliseconds) => attempt(path, () => ping(path, db), milliseconds),
    // On Node 20 a connection lingers until it is collected, and the file alone would lack the latest writes till then.
    // If this fails they are still safe in the log.
    settle: async () => void (await Promise.allSettled([sql`pragma wal_checkpoint(truncate)`.execute(db)])),
  };
}
