import type { DatabaseSync } from "node:sqlite";
import zlib from "node:zlib";
import { whichSession } from "./database.ts";
import { inputError } from "./errors.ts";
import { type Input, spooled } from "./input.ts";
import { MAX_JSON_BYTES, openLog } from "./log.ts";
import { openPiLog } from "./pi.ts";
import type { Transcript } from "./transcript.ts";

function sessionIdOf(database: DatabaseSync, file: string, wanted: string | undefined): string {
  const sessions = database
    .prepare("select session_key, current_session_id from session_nodes order by session_key")
    .all();
  const [only] = sessions.length === 1 ? sessions : [];
  const named =
    wanted === undefined
      ? only
      : sessions.find((row) => row.session_key === wanted || row.current_session_id === wanted);
  if (named) return String(named.current_session_id);
  // A session that a newer one has replaced has no key, but its id still finds it.
  if (wanted && database.prepare("select 1 from transcript_events where session_id = ? limit 1").get(wanted))
    return wanted;
  const keys = sessions.map((row) => String(row.session_key));
  throw whichSession(file, keys, wanted);
}

function decompress(file: string, blob: Uint8Array): string {
  if (zlib.zstdDecompressSync) return zlib.zstdDecompressSync(blob, { maxOutputLength: MAX_JSON_BYTES }).toString();
  throw inputError(
    { file },
    `this session is compressed with zstd, which Node ${process.versions.node} lacks. Use Node 22.16 or later.`,
  );
}

/** A session's events are the lines of a pi log. */
function* eventLines(database: DatabaseSync, file: string, sessionId: string): Generator<Buffer> {
  for (const row of database
    .prepare("select * from transcript_events where session_id = ? order by seq")
    .iterate(sessionId)) {
    const json = row.event_zstd instanceof Uint8Array ? decompress(file, row.event_zstd) : String(row.event_json);
    yield Buffer.from(`${json.replaceAll("\n", " ")}\n`);
  }
}

/** One session of OpenClaw's database. Its only session needs no name. */
export async function openOpenClawSession(
  database: DatabaseSync,
  { name: file, stats }: Input,
  sessionKeyOrId?: string,
): Promise<Transcript> {
  const id = sessionIdOf(database, file, sessionKeyOrId);
  const input = await spooled(`${file} (session ${id})`, stats, eventLines(database, file, id));
  if (input.size > 0) return openPiLog(openLog(input));
  const text = "it has no events. If OpenClaw has archived it, open it there first.";
  throw inputError({ file: input.name }, text, "not_found");
}
