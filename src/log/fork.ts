import { isDeepStrictEqual } from "node:util";
import { pinsUpTo } from "../checkpoint/kept/list.ts";
import type { Boundary, Checkpoint } from "../conversation/entry.ts";
import type { NewEntry, Position, Store } from "../store/store.ts";
import { rebase } from "../tokens/gauge.ts";
import {
  type Call,
  type Compaction,
  checkpointEntry,
  type Entry,
  entry,
  lastEntry,
  readEntries,
  type Shape,
  shapeOf,
} from "./entries.ts";
import { chainHash } from "./hashes.ts";
import type { State } from "./state.ts";

/** A client that rewrites the end of each request replaces no more messages than this. */
const LONGEST_REWRITE = 4;

const CARRIED = ["draft", "digest", "flush", "call", "window", "spend", "pins"] as const;

/** The last message that a checkpoint rests on. Its summary may have read past its cut. */
function lastRead(checkpoint: Checkpoint | undefined): number {
  return Math.max(checkpoint?.through ?? 0, checkpoint?.narrative?.through ?? 0);
}

const readsBeyond = ({ checkpoint }: Compaction, seq: number): boolean => lastRead(checkpoint) > seq;

function boundaryUpTo(boundary: Boundary, seq: number): Boundary {
  return {
    ...boundary,
    stripThrough: Math.min(boundary.stripThrough, seq),
    clips: boundary.clips.filter((clip) => clip.seq <= seq),
    prunes: boundary.prunes.filter((prune) => prune.seq <= seq),
    repeats: boundary.repeats.filter((repeat) => repeat <= seq),
  };
}

/** What shapes a thread's view, once each compaction that read past message `seq` is taken back. */
export async function shapeUpTo(
  store: Store,
  end: Position,
  seq: number,
): Promise<{ shape: Shape; compaction?: Compaction }> {
  let shape = shapeOf(await lastEntry(store, end, "checkpoint", "boundary"));
  for (;;) {
    const compaction = (await checkpointEntry(store, end, shape.checkpoint))?.data;
    if (compaction && readsBeyond(compaction, seq)) shape = compaction.before;
    else return { shape: { ...shape, boundary: boundaryUpTo(shape.boundary, seq) }, compaction };
  }
}

/**
 * A state cut back to the last message that its checkpoint rests on, if a history with these hashes has all up to
 * there. It asks no store: the messages still in view have to lead from the history's hash to the state's own.
 */
export function stateSharedWith(state: State, hashes: readonly string[]): State | undefined {
  const { context, shape, latest } = state;
  const seq = lastRead(context.checkpoint);
  const hash = seq === 0 ? "" : hashes[seq - 1];
  if (hash === undefined || hashes.length === seq) return undefined;
  const later = context.messages.filter((message) => message.seq > seq);
  if (later.reduce((last, message) => chainHash(context.codec, last, message), hash) !== state.tip.hash)
    return undefined;
  const boundary = boundaryUpTo(context.boundary, seq);
  return {
    ...state,
    tip: { seq, hash },
    shape: { ...shape, boundary },
    context: { ...context, boundary, messages: context.messages.filter((message) => message.seq <= seq) },
    latest: { window: latest.window, pins: latest.pins && { ...latest.pins, data: pinsUpTo(latest.pins.data, seq) } },
  };
}

/** The later compactions that still hold at the fork, under their new ids, and then any undo or other boundary. */
async function carriedShapes(store: Store, end: Position, from: Position): Promise<NewEntry[]> {
  const later = await readEntries(store, end, { kinds: ["checkpoint", "boundary"], from: from.entry + 1 });
  if (later.length === 0) return [];
  const ids = new Map<number | undefined, number>();
  const moved = (shape: Shape): Shape => ({
    ...shape,
    boundary: boundaryUpTo(shape.boundary, from.seq),
    ...(ids.has(shape.checkpoint) && { checkpoint: ids.get(shape.checkpoint) }),
  });

  const entries: NewEntry[] = [];
  let implied = shapeOf(await lastEntry(store, from, "checkpoint", "boundary"));
  for (const { id, kind, data } of later) {
    if (kind !== "checkpoint" || readsBeyond(data, from.seq)) continue;
    const boundary = boundaryUpTo(data.boundary, from.seq);
    entries.push(entry("checkpoint", { ...data, boundary, before: moved(data.before) }));
    ids.set(id, from.entry + entries.length);
    implied = { boundary, checkpoint: from.entry + entries.length };
  }
  const shape = moved((await shapeUpTo(store, end, from.seq)).shape);
  const cause = later.findLast((found) => found.kind === "boundary")?.data.cause ?? "restore";
  return isDeepStrictEqual(shape, implied) ? entries : [...entries, entry("boundary", { ...shape, cause })];
}

/**
 * Some clients replace the end of each request: a closing system message, a throwaway question, retrieved text. Every
 * turn of theirs is a fork, and would never profit from the usage of the one before if its call stayed behind.
 */
function carriedCall(call: Call, from: Position): Call | undefined {
  if (call.seq <= from.seq) return call.standing <= from.entry ? call : { ...call, gauge: rebase(call.gauge) };
  if (call.seq - from.seq > LONGEST_REWRITE) return undefined;
  return { ...call, seq: from.seq, gauge: rebase(call.gauge), rewrites: true };
}

/** What is left of an entry at the fork. Undefined if it rests on a message that is being replaced. */
function carriedData(found: Entry<(typeof CARRIED)[number]>, from: Position): unknown {
  switch (found.kind) {
    case "draft":
      return found.data && found.data.narrative.through > from.seq ? undefined : found.data;
    case "digest":
    case "flush":
      return found.data.through > from.seq ? undefined : found.data;
    case "call":
      return carriedCall(found.data, from);
    case "pins":
      return pinsUpTo(found.data, from.seq);
    default:
      return found.data;
  }
}

/** Where to fork a thread so as to keep its first `seq` messages, and the later entries that still hold there. */
export async function forkPoint(
  store: Store,
  end: Position,
  seq: number,
): Promise<{ from: Position; entries: NewEntry[] }> {
  const [last] = await store.entries(end, { maxAtSeq: seq, last: 1 });
  const from = { thread: end.thread, seq, entry: last?.id ?? 0 };
  const entries = await carriedShapes(store, end, from);
  for (const kind of CARRIED) {
    const [found] = await readEntries(store, end, { kinds: [kind], from: from.entry + 1, last: 1 });
    const data = found && carriedData(found, from);
    if (data !== undefined) entries.push({ kind, data, createdAt: found?.createdAt });
  }
  return { from, entries: entries.map((carried) => ({ ...carried, atSeq: seq })) };
}
