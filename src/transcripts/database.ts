import type { DatabaseSync } from "node:sqlite";
import { messageOf, ThroughlineError } from "../error.ts";
import { sqlite } from "../sqlite.ts";
import { inputError } from "./errors.ts";

const SESSIONS_TO_LIST = 20;

/** Opens an agent's database, which is only read and may be in use. */
export async function withDatabase<T>(file: string, read: (database: DatabaseSync) => T | Promise<T>): Promise<T> {
  let database: DatabaseSync | undefined;
  try {
    database = new (sqlite().DatabaseSync)(file, { readOnly: true });
    database.exec("pragma busy_timeout = 5000");
    return await read(database);
  } catch (error) {
    if (error instanceof ThroughlineError) throw error;
    const remedy = "Check the path and its permissions, or restore it from a backup.";
    throw inputError({ file }, `the database can't be read (${messageOf(error)}). ${remedy}`, "invalid_input", error);
  } finally {
    database?.close();
  }
}

export function hasTable(database: DatabaseSync, name: string): boolean {
  return database.prepare("select 1 from sqlite_master where name = ?").get(name) !== undefined;
}

/** The error for a session that is `wanted` and isn't there, or for several when none is named. */
export function whichSession(file: string, sessions: readonly string[], wanted: string | undefined): ThroughlineError {
  if (sessions.length === 0)
    return inputError({ file }, "this database has no sessions. Check that it is the right agent's.", "not_found");
  const keys = sessions.slice(0, SESSIONS_TO_LIST).map((key) => `\n  ${key}`);
  if (sessions.length > keys.length) keys.push(`\n  and ${sessions.length - keys.length} more`);
  if (wanted === undefined)
    return inputError({ file }, `this database has ${sessions.length} sessions. Name one:${keys.join("")}`);
  return inputError({ file }, `there is no session "${wanted}". Name one of these:${keys.join("")}`, "not_found");
}
