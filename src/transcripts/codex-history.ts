import { readdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { type Fields, fieldsOf, stringOf } from "../formats/fields.ts";
import { located } from "./errors.ts";
import { openInput } from "./input.ts";
import { countOf } from "./items.ts";
import { type Log, openLog, type Place, type Records } from "./log.ts";

const IN_CODEX_HOME = /^(.*)[/\\](?:sessions[/\\]\d{4}[/\\]\d\d[/\\]\d\d|archived_sessions)$/;
export const CODEX_LOG = /\.jsonl(?:\.zst)?$/;

/** A log, and how much of it belongs to the conversation. */
interface Segment {
  readonly log: Log;
  /** The `history_base` of the log that goes on from it. */
  readonly cut?: Fields;
}

/** What the first record says about a session. */
export async function sessionMeta(log: Log): Promise<Fields> {
  for await (const [, record] of log.scan()) return record.type === "session_meta" ? fieldsOf(record.payload) : {};
  return {};
}

/** Looks beside the log, and among Codex's other sessions if the log is still one of them. */
async function findThread(beside: string, thread: string): Promise<string | undefined> {
  const here = dirname(resolve(beside));
  const home = IN_CODEX_HOME.exec(here)?.[1];
  const others = home === undefined ? [] : [join(home, "sessions"), join(home, "archived_sessions")];
  for (const folder of [here, ...others]) {
    const names = await readdir(folder, { recursive: folder !== here }).catch(() => []);
    const name = names.sort().find((name) => CODEX_LOG.test(name) && name.replace(CODEX_LOG, "").endsWith(thread));
    if (name) return join(folder, name);
  }
  return undefined;
}

async function segmentsOf(newest: Log): Promise<Segment[]> {
  const segments: Segment[] = [{ log: newest }];
  const seen = new Set<string>();
  for (let log = newest; ; ) {
    const cut = fieldsOf((await sessionMeta(log)).history_base);
    const thread = stringOf(cut.thread_id);
    if (!thread || seen.has(thread)) return segments;
    seen.add(thread);
    const path = await findThread(log.input.name, thread);
    if (!path) {
      const text = `its earlier messages are in the log of thread ${thread}, which is missing. Put that file beside it.`;
      newest.warnings.push(located({ file: log.input.name, line: 1 }, text));
      return segments;
    }
    log = openLog(await openInput(path));
    segments.unshift({ log, cut });
  }
}

/** Ordinals still hold for a file whose line endings have changed. */
function isPast(cut: Fields, place: Place, record: Fields): boolean {
  const [ordinal, end] = [countOf(record.ordinal), countOf(cut.end_ordinal_exclusive)];
  if (ordinal !== undefined && end !== undefined) return ordinal >= end;
  return place.start >= (countOf(cut.end_byte_offset) ?? Infinity);
}

/** The log of a fork holds only what is new, and names the log that it goes on from. This reads them as one. */
export async function withHistoryBase(newest: Log): Promise<Records> {
  const segments = await segmentsOf(newest);
  if (segments.length === 1) return newest;
  const homes = new WeakMap<Place, Log>();
  const homeOf = (place: Place): Log => homes.get(place) ?? newest;
  return {
    input: newest.input,
    warnings: newest.warnings,
    at: (place) => homeOf(place).at(place),
    warn: (place, text) => void newest.warnings.push(located(homeOf(place).at(place), text)),
    record: (place) => homeOf(place).record(place),
    text: (place) => homeOf(place).text(place),
    async *scan() {
      for (const { log, cut } of segments) {
        for await (const [place, record] of log.scan()) {
          if (cut && isPast(cut, place, record)) break;
          homes.set(place, log);
          yield [place, record];
        }
      }
    },
  };
}
