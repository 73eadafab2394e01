import type { Format } from "../conversation/codec.ts";
import { NO_BOUNDARY, type Pin, type PinList } from "../conversation/entry.ts";
import type { Message } from "../conversation/message.ts";
import { type Context, lastSeq } from "../conversation/view.ts";
import { codecFor } from "../formats/codecs.ts";
import type { SessionKey, SessionRecord } from "../store/store.ts";
import type { Gauge } from "../tokens/gauge.ts";
import { type Compaction, type Draft, type Entry, type Shape, shapeOf, type Tip } from "./entries.ts";

/** Kinds of which a turn needs only the latest entry. */
export const LATEST = ["checkpoint", "pins", "call", "window", "flush", "draft", "spend", "dropped"] as const;

/** Which replies of an imported log were counted with the checkpoint that is now in force. */
export interface Counted {
  readonly after: number;
  readonly through?: number;
  /** What the usage before them had taught. */
  readonly gauge?: Gauge;
}

/** A session at one point of its log. It holds only what lies after the checkpoint, so its cost doesn't grow. */
export interface State {
  readonly record: SessionRecord;
  readonly tip: Tip;
  readonly shape: Shape;
  /** The id of the entry that set `shape`, and the last message at that time. Both are 0 before the first. */
  readonly shapeId: number;
  readonly shapedAt: number;
  /** The compaction in force. `latest.checkpoint` may be a later one that was undone. */
  readonly compaction?: Compaction;
  readonly counted: Counted;
  readonly context: Context;
  /** The stored size of the messages that arrived since the checkpoint was made. */
  readonly bytes: number;
  readonly latest: { readonly [K in (typeof LATEST)[number]]?: Entry<K> };
}

export function pinListOf({ latest }: State): PinList {
  return latest.pins?.data ?? { pins: [], nextId: 1 };
}

export function pinsOf(state: State): readonly Pin[] {
  return pinListOf(state).pins;
}

/** The prepared summary, unless the checkpoint already goes as far. */
export function draftOf({ latest, context }: State): Draft | undefined {
  const draft = latest.draft?.data;
  return draft && draft.narrative.through > (context.checkpoint?.narrative?.through ?? 0) ? draft : undefined;
}

/** The last message that the client has stopped sending, or 0. */
export function droppedIn({ latest }: Pick<State, "latest">): number {
  return latest.dropped?.data.through ?? 0;
}

/** `next` is the checkpoint that followed. A log that goes on after a checkpoint of ours was never sent that one. */
export function countedWith(inForce: Entry<"checkpoint"> | undefined, next?: Entry<"checkpoint">): Counted {
  if (!inForce) return { after: 0, through: next?.atSeq };
  const { atSeq, data } = inForce;
  return { after: atSeq, through: data.checkpoint.trigger === "imported" ? next?.atSeq : atSeq, gauge: data.gauge };
}

/** The state of a context that is in no store. */
export function stateOf(key: SessionKey, context: Context): State {
  const seq = lastSeq(context);
  const head = { thread: "", seq, entry: 0 };
  return {
    record: { owner: key.owner, id: key.id, format: context.codec.format, head, createdAt: 0, updatedAt: 0 },
    tip: { seq, hash: "" },
    shape: { boundary: NO_BOUNDARY },
    shapeId: 0,
    shapedAt: 0,
    counted: { after: 0 },
    context,
    bytes: 0,
    latest: {},
  };
}

export function emptyState(key: SessionKey, format: Format): State {
  return stateOf(key, { codec: codecFor(format), boundary: NO_BOUNDARY, retained: [], messages: [] });
}

/** A client that has dropped more than the checkpoint covers has moved past it, and is shown its own history. */
export function withoutDropped(context: Context, dropped: number): Context {
  if (dropped <= (context.checkpoint?.through ?? 0)) return context;
  const messages = context.messages.filter(({ seq }) => seq > dropped);
  return { ...context, checkpoint: undefined, retained: [], messages };
}

/** Undefined if the entry brings back messages that the state no longer holds, as an undo does. */
function reshaped(state: State, entry: Entry<"checkpoint" | "boundary">): State | undefined {
  const shape = shapeOf(entry);
  const isNew = entry.kind === "checkpoint";
  if (!isNew && shape.checkpoint !== state.shape.checkpoint) return undefined;
  const compaction = isNew ? entry.data : state.compaction;
  // A checkpoint that was read from a file is in the context, but has no entry.
  const checkpoint = compaction ? { ...compaction.checkpoint, ...shape.reissue } : state.context.checkpoint;
  const through = checkpoint?.through ?? 0;
  const { codec, retained, messages } = state.context;
  if (through < (state.context.checkpoint?.through ?? 0)) return undefined;

  const held = new Map([...retained, ...messages].map((message) => [message.seq, message]));
  const context: Context = {
    codec,
    boundary: shape.boundary,
    checkpoint,
    retained: compaction ? shape.boundary.retained.flatMap((seq) => held.get(seq) ?? []) : retained,
    messages: messages.filter(({ seq }) => seq > through),
  };
  const bytes = isNew ? 0 : state.bytes;
  const counted = isNew ? countedWith(entry) : state.counted;
  return { ...state, shape, shapeId: entry.id, shapedAt: entry.atSeq, compaction, counted, context, bytes };
}

export interface Added {
  readonly record: SessionRecord;
  readonly messages: readonly Message[];
  /** The hash of the last of the messages, and their stored size. */
  readonly hash?: string;
  readonly bytes: number;
  readonly entries: readonly Entry[];
}

/** The state after more of the same thread, or undefined if it has to be loaded afresh. */
export function advance(before: State, { record, messages, hash, bytes, entries }: Added): State | undefined {
  const { context } = before;
  const latest = entries.filter(({ kind }) => (LATEST as readonly string[]).includes(kind));
  let state: State | undefined = {
    ...before,
    record,
    tip: { seq: record.head.seq, hash: hash ?? before.tip.hash },
    context: messages.length > 0 ? { ...context, messages: [...context.messages, ...messages] } : context,
    bytes: before.bytes + bytes,
    latest: { ...before.latest, ...Object.fromEntries(latest.map((entry) => [entry.kind, entry])) },
  };
  for (const entry of entries) {
    if (state && (entry.kind === "checkpoint" || entry.kind === "boundary")) state = reshaped(state, entry);
  }
  if (!state || droppedIn(state) < droppedIn(before)) return undefined;
  return { ...state, context: withoutDropped(state.context, droppedIn(state)) };
}
