import type { Codec } from "../conversation/codec.ts";
import type { Message } from "../conversation/message.ts";
import { codecFor } from "../formats/codecs.ts";
import { mapInSlices } from "../pace.ts";
import type { SessionRecord, Store, StoredMessage } from "../store/store.ts";
import { checkpointEntry, type Entry, lastEntry, readEntries, shapeOf } from "./entries.ts";
import { fromStored, hashAt, storedRange } from "./messages.ts";
import { advance, countedWith, droppedIn, LATEST, type State, withoutDropped } from "./state.ts";

const storedBytes = new WeakMap<Message, number>();

function readStored(codec: Codec, stored: StoredMessage): Message {
  const message = fromStored(codec, stored);
  storedBytes.set(message, Buffer.byteLength(stored.json));
  return message;
}

function bytesOf(messages: readonly Message[]): number {
  return messages.reduce((sum, message) => sum + (storedBytes.get(message) ?? 0), 0);
}

/**
 * Reads the latest entry of each kind and the messages that are still in view. `known` are some that the thread is
 * known to have, in a row. If the view begins with them, they keep their readings and so their token estimates.
 */
export async function loadState(store: Store, record: SessionRecord, known: readonly Message[] = []): Promise<State> {
  const { head } = record;
  const codec = codecFor(record.format);
  const shaping = await lastEntry(store, head, "checkpoint", "boundary");
  const shape = shapeOf(shaping);
  const latest: State["latest"] = Object.fromEntries(
    await Promise.all(LATEST.map(async (kind) => [kind, await lastEntry(store, head, kind)])),
  );
  const inForce = await checkpointEntry(store, head, shape.checkpoint);
  const isSuperseded = !latest.call && latest.checkpoint?.id !== inForce?.id;
  const later = isSuperseded
    ? await readEntries(store, head, { kinds: ["checkpoint"], from: (inForce?.id ?? 0) + 1 })
    : [];
  const checkpoint = inForce && { ...inForce.data.checkpoint, ...shape.reissue };
  const dropped = droppedIn({ latest });
  const from = Math.max(checkpoint?.through ?? 0, dropped) + 1;
  const held = (known[0]?.seq ?? Infinity) <= from ? known.filter(({ seq }) => seq >= from) : [];
  const stored = await storedRange(store, head, { from: from + held.length });
  const kept = await Promise.all(shape.boundary.retained.map((seq) => store.messages(head, { from: seq, to: seq })));
  const retained = kept.flat().map((message) => fromStored(codec, message));
  const messages = held.concat(await mapInSlices(stored, (message) => readStored(codec, message)));
  return {
    record,
    tip: { seq: head.seq, hash: await hashAt(store, head, head.seq) },
    shape,
    shapeId: shaping?.id ?? 0,
    shapedAt: shaping?.atSeq ?? 0,
    compaction: inForce?.data,
    counted: countedWith(inForce, later[0]),
    context: withoutDropped({ codec, boundary: shape.boundary, checkpoint, retained, messages }, dropped),
    bytes: bytesOf(messages.filter(({ seq }) => seq > (inForce?.atSeq ?? 0))),
    latest,
  };
}

/** The state with what was added to its thread, read again only if that can't be worked out. */
export async function stateAfter(
  store: Store,
  state: State,
  added: { readonly record: SessionRecord; readonly messages: StoredMessage[]; readonly entries: Entry[] },
): Promise<State> {
  const { record, entries } = added;
  const messages = added.messages.map((message) => readStored(state.context.codec, message));
  const hash = added.messages.at(-1)?.hash;
  const bytes = bytesOf(messages);
  return advance(state, { record, messages, hash, bytes, entries }) ?? loadState(store, record);
}

/** Whether a session is at a state's own point or further along the same thread. */
export function follows({ head }: SessionRecord, { record: { head: known } }: State): boolean {
  return head.thread === known.thread && head.seq >= known.seq && head.entry >= known.entry;
}

/**
 * Brings a state up to `record`, reading only what is new where it can. A database that failed over or was restored
 * may have lost writes that the state holds, and may have taken others in their place.
 */
export async function catchUp(store: Store, state: State | undefined, record: SessionRecord): Promise<State> {
  const { head } = record;
  if (!state || !follows(record, state)) return loadState(store, record);
  const { head: known, updatedAt } = state.record;
  if (known.seq === head.seq && known.entry === head.entry && updatedAt === record.updatedAt) return state;
  if ((await hashAt(store, head, known.seq)) !== state.tip.hash) return loadState(store, record);

  const entries = await readEntries(store, head, { kinds: [...LATEST, "boundary"], from: known.entry + 1 });
  // Most of the new messages may lie behind a new checkpoint.
  if (entries.some(({ kind }) => kind === "checkpoint")) return loadState(store, record);
  const messages = await storedRange(store, head, { from: known.seq + 1 });
  return stateAfter(store, state, { record, messages, entries });
}
