import type { DatabaseSync } from "node:sqlite";
import type { Fields } from "../formats/fields.ts";
import { whichSession } from "./database.ts";
import type { Input } from "./input.ts";
import { readOpenCodeExport } from "./opencode.ts";
import type { Transcript } from "./transcript.ts";

const parsed = (json: unknown): Fields => JSON.parse(String(json));

/** One session of OpenCode's database. Its only session needs no name. */
export function readOpenCodeSession(database: DatabaseSync, { name: file, stats }: Input, wanted?: string): Transcript {
  const sessions = database.prepare("select id, title, revert from session order by time_updated desc").all();
  const session = sessions.find(({ id }) => (wanted === undefined ? sessions.length === 1 : id === wanted));
  if (!session) {
    const names = sessions.map(({ id, title }) => `${id}  ${title}`);
    throw whichSession(file, names, wanted);
  }
  const id = String(session.id);
  const parts = database.prepare("select data from part where message_id = ? order by id");
  const messages = database
    .prepare("select id, data from message where session_id = ? order by time_created, id")
    .all(id)
    .map((row) => ({
      info: { ...parsed(row.data), id: row.id },
      parts: parts.all(String(row.id)).map(({ data }) => parsed(data)),
    }));
  const body = { info: { revert: parsed(session.revert) }, messages };
  return readOpenCodeExport(body, { file: stats }, () => ({ file: `${file} (session ${id})` }));
}

/** The session in `folder` that was last worked on, leaving out those of sub-agents. */
export function newestOpenCodeSession(
  database: DatabaseSync,
  folder: string,
): { id: string; time: number } | undefined {
  const row = database
    .prepare("select id, time_updated from session where directory = ? and parent_id is null order by 2 desc limit 1")
    .get(folder);
  return row && { id: String(row.id), time: Number(row.time_updated) };
}
