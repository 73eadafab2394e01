import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { messageOf, ThroughlineError } from "../error.ts";
import { LOCK_WAIT_MILLISECONDS } from "./backend.ts";
import { isBusy } from "./sqlite-connection.ts";
import type { Database } from "./tables.ts";

/** By SQLite's words and the system's. */
const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/is locked|locking protocol/, "is locked by another program. Close that program or let it finish, then try again"],
  [/disk is full|^ENOSPC|^EDQUOT/, "can't grow because the disk is full. Free some space, then try again"],
  [/disk I\/O error/, "can't be read or written. Check that the disk isn't full or failing, then try again"],
  [
    /readonly database|unable to open|permission denied|^EPERM|^EROFS/,
    "is read-only or out of this user's reach. Make the file and its folder writable, or choose another store",
  ],
  [
    /malformed|corrupt|no such table|vtable constructor|invalid fts5/,
    "is damaged. Restore it from a backup, or salvage it with the sqlite3 program's .recover",
  ],
  [/not a database/, "is damaged or is not a database. Check the path, or restore the file from a backup"],
  [/^ENOENT/, "has been moved or deleted. Put it back, or restart to begin a new one"],
  [/^ENOTDIR|^EEXIST/, "has a file where its path needs a folder. Choose another path"],
];

function explain(path: string, error: unknown): ThroughlineError {
  if (error instanceof ThroughlineError) return error;
  const advice = ADVICE.find(([words]) => words.test(messageOf(error)))?.[1] ?? "failed. Check the file and its disk";
  return new ThroughlineError("store_failed", `The store ${path} ${advice} (${messageOf(error)}).`, {
    cause: error,
    details: { file: path },
  });
}

/** Runs an operation, again while another connection is in its way, and explains its failure. */
export async function attempt<T>(path: string, operation: () => Promise<T>, wait = LOCK_WAIT_MILLISECONDS): Promise<T> {
  let deadline: number | undefined;
  for (let tries = 1; ; tries++) {
    try {
      return await operation();
    } catch (error) {
      deadline ??= Date.now() + wait;
      if (!isBusy(error) || Date.now() > deadline) throw explain(path, error);
      await sleep(Math.random() * Math.min(tries, 25));
    }
  }
}

/** The write-ahead log stays consistent at this level, and the next full commit syncs all that precedes it. */
export function unsynced<T>(db: Database, write: (held: Database) => Promise<T>): Promise<T> {
  return db.connection().execute(async (held) => {
    await sql`pragma synchronous = normal`.execute(held);
    return write(held).finally(() => sql`pragma synchronous = full`.execute(held));
  });
}
