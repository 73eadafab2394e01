import { publishNotes } from "../compact/notes.ts";
import { hasCode, messageOf } from "../error.ts";
import { findSession } from "../log/find.ts";
import type { History } from "../log/history.ts";
import type { State } from "../log/state.ts";
import { startSession, storeHistory } from "../log/store-history.ts";
import { remembered } from "../remembered.ts";
import type { Batch, Note, SessionRecord } from "../store/store.ts";
import { eraseNotes } from "../workspace/files.ts";
import type { OpenSession, OpenSessions } from "./open-sessions.ts";
import { takeOver } from "./take-over.ts";

/** A history in its session. */
export interface Resumed {
  readonly session: OpenSession;
  readonly state: State;
  readonly history: History;
}

const MOST_RACES = 20;

/** Histories that are being looked up, so that identical ones which arrive together start one session and not two. */
const arrivingAt = remembered<OpenSessions, Map<string, Promise<unknown>>>(() => new Map());

/** Makes the memory files follow a fork: notes leave with the messages that they were written from, and return too. */
async function followNotes(session: OpenSession, before: State, after: State): Promise<void> {
  const { services, log } = session;
  const [had, has] = [await log.notes(before), await log.notes(after)];
  const missing = (notes: Note[], from: Note[]): Note[] =>
    notes.filter(({ text }) => !from.some((note) => note.text === text));
  const gone = missing(had, has).map(({ text }) => text);
  if (gone.length > 0) {
    await eraseNotes(services.workspace, [log.key], gone).catch((error: unknown) =>
      services.report({ type: "flush-failed", session: log.key, reason: messageOf(error) }),
    );
  }
  await publishNotes(session, missing(has, had));
}

/** Makes a known session end with this history. */
export async function resumeIn(
  session: OpenSession,
  given: History,
  more: Batch,
  record?: SessionRecord,
): Promise<Resumed> {
  const { services, log } = session;
  const before = await log.read(record);
  const { state, history } = await storeHistory(log, given, more);
  const hasForked = state.record.head.thread !== before.record.head.thread;
  if (hasForked && services.writesNotes) await followNotes(session, before, state);
  return { session, state, history };
}

async function findOrStart(sessions: OpenSessions, history: History, more: Batch): Promise<Resumed> {
  for (let races = 0; ; races++) {
    try {
      const record =
        (await findSession(sessions.store, history)) ??
        (await takeOver(sessions, history)) ??
        (await startSession(sessions.store, history, more));
      return await resumeIn(sessions.get(record), history, more, record);
    } catch (error) {
      if (!hasCode(error, "conflict") || races >= MOST_RACES) throw error;
    }
  }
}

/** Finds or starts the session of a history, and stores what is new in it along with `more`. */
export function resume(sessions: OpenSessions, history: History, more: Batch): Promise<Resumed> {
  if (history.id !== undefined) return findOrStart(sessions, history, more);
  const queues = arrivingAt(sessions);
  const key = `${history.prompt} ${history.tip.hash} ${history.owner}`;
  const resumed = (queues.get(key) ?? Promise.resolve()).then(() => findOrStart(sessions, history, more));
  const over: Promise<unknown> = Promise.allSettled([resumed]).then(
    () => queues.get(key) === over && queues.delete(key),
  );
  queues.set(key, over);
  return resumed;
}
