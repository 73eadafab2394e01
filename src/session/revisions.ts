import { followPins } from "../compact/pins.ts";
import type { Boundary, Checkpoint } from "../conversation/entry.ts";
import { ThroughlineError } from "../error.ts";
import { type Entry, entry, readEntries, type Shape, shapeOf } from "../log/entries.ts";
import type { State } from "../log/state.ts";
import type { SessionRecord } from "../store/store.ts";
import type { OpenSession } from "../turn/open-sessions.ts";

/** One compaction of a session's past. */
export interface CheckpointRecord extends Checkpoint {
  /** What `restore` and `branch` take. */
  readonly number: number;
  /** The session's last message when it was made. */
  readonly atSeq: number;
  /** `current` is in the view, `earlier` led up to it, and `undone` was taken back. */
  readonly state: "current" | "earlier" | "undone";
  readonly successor: boolean;
  readonly boundary: Boundary;
}

function compactionsOf({ log }: OpenSession, state: State): Promise<Entry<"checkpoint">[]> {
  return readEntries(log.store, state.record.head, { kinds: ["checkpoint"] });
}

export async function history(session: OpenSession): Promise<CheckpointRecord[]> {
  const state = await session.log.read();
  const compactions = await compactionsOf(session, state);
  const byId = new Map(compactions.map((found) => [found.id, found.data]));
  const inForce = new Set<number>();
  for (let id = state.shape.checkpoint; id !== undefined; id = byId.get(id)?.before.checkpoint) inForce.add(id);
  return compactions.map(({ id, atSeq, data: { number, checkpoint, boundary, successor = false } }) => {
    const current = id === state.shape.checkpoint;
    const standing = current ? "current" : inForce.has(id) ? "earlier" : "undone";
    return {
      number,
      atSeq,
      state: standing,
      successor,
      ...checkpoint,
      ...(current && state.shape.reissue),
      boundary,
    };
  });
}

function noCheckpoint(number: number, last: number | undefined): never {
  const known = last === undefined ? "It has none." : `The last one is ${last}.`;
  throw new ThroughlineError("not_found", `The session has no checkpoint ${number}. ${known}`);
}

export async function checkpointRecord(session: OpenSession, number: number): Promise<CheckpointRecord> {
  const records = await history(session);
  return records.find((record) => record.number === number) ?? noCheckpoint(number, records.at(-1)?.number);
}

async function numbered(session: OpenSession, state: State, number: number): Promise<Entry<"checkpoint">> {
  const compactions = await compactionsOf(session, state);
  return (
    compactions.find(({ data }) => data.number === number) ?? noCheckpoint(number, compactions.at(-1)?.data.number)
  );
}

/** Changes only what the model sees: every message stays where it is in the log. */
async function rewind(
  session: OpenSession,
  cause: "undo" | "restore",
  choose: (state: State) => Promise<Shape>,
): Promise<void> {
  const { log, drafter } = session;
  await log.read();
  await drafter.cancel();
  await log.write(async (state) => {
    const shape = await choose(state);
    // Thinking that was removed may not come back, and later thinking was signed for another prefix.
    const boundary = { ...shape.boundary, stripThrough: state.tip.seq };
    return { entries: [entry("draft", null), entry("boundary", { ...shape, boundary, held: true, cause })] };
  });
  await followPins(session);
}

export function undo(session: OpenSession): Promise<void> {
  return rewind(session, "undo", async ({ compaction }) => {
    if (compaction) return compaction.before;
    throw new ThroughlineError("not_found", "There is no compaction to undo.");
  });
}

export function restore(session: OpenSession, number: number): Promise<void> {
  return rewind(session, "restore", async (state) => shapeOf(await numbered(session, state, number)));
}

/** Starts a session that shares this one's log up to a checkpoint, or up to now. */
export async function branch(session: OpenSession, id: string, number?: number): Promise<SessionRecord> {
  const state = await session.log.read();
  const { head, owner, format } = state.record;
  const at = number === undefined ? undefined : await numbered(session, state, number);
  const from = at ? { thread: head.thread, seq: at.atSeq, entry: at.id } : head;
  return session.log.store.create({ owner, id }, { format, from }, { prompt: state.record.prompt });
}
