import { type Codec, type Format, readMessage } from "../conversation/codec.ts";
import { flatText } from "../conversation/flat-text.ts";
import type { Envelope, Message } from "../conversation/message.ts";
import { messageOf, ThroughlineError } from "../error.ts";
import { pause } from "../pace.ts";
import type { MessageRange, NewMessage, Position, Store, StoredMessage } from "../store/store.ts";
import { bytesAsBase64, chainHash } from "./hashes.ts";

/** A message on its way into a session. */
export interface Incoming {
  readonly raw: unknown;
  readonly envelope?: Envelope;
}

const TAKE_BYTES: readonly Format[] = ["ai-sdk", "langchain", "openai-agents"];
const PAGE = 500;

function serialise(codec: Codec, raw: unknown): string {
  return JSON.stringify(raw, TAKE_BYTES.includes(codec.format) ? bytesAsBase64 : undefined);
}

/** Reads a message that a caller handed in. If it isn't valid, the error says which one it is. */
export function readNumbered(codec: Codec, { raw, envelope }: Incoming, seq: number): Message {
  try {
    return readMessage(codec, seq, raw, envelope);
  } catch (cause) {
    throw new ThroughlineError("invalid_input", `Message ${seq}: ${messageOf(cause)}`, { cause });
  }
}

export function readIncoming(codec: Codec, incoming: readonly Incoming[], firstSeq: number): Message[] {
  return incoming.map((message, index) => readNumbered(codec, message, firstSeq + index));
}

export function toStored(codec: Codec, previousHash: string, incoming: readonly Incoming[]): NewMessage[] {
  let previous = previousHash;
  return readIncoming(codec, incoming, 1).map((message, index) => {
    previous = chainHash(codec, previous, message);
    const envelope = incoming[index]?.envelope ?? {};
    const { role, raw } = message;
    return { json: serialise(codec, raw), envelope, hash: previous, role, text: flatText(message) };
  });
}

export function fromStored(codec: Codec, { seq, json, envelope, createdAt }: StoredMessage): Message {
  const message = readMessage(codec, seq, JSON.parse(json), envelope);
  return message.timestamp === undefined ? { ...message, timestamp: createdAt } : message;
}

/** Reads a range in pages, so that memory doesn't grow with the session. */
export async function* storedPages(
  store: Store,
  at: Position,
  range: MessageRange = {},
): AsyncGenerator<StoredMessage[]> {
  const to = Math.min(range.to ?? at.seq, at.seq);
  for (let from = range.from ?? 1; from <= to; ) {
    const page = await store.messages(at, { from, to, limit: PAGE });
    const last = page.at(-1);
    if (!last) return;
    yield page;
    from = last.seq + 1;
    // SQLite answers without ever leaving the event loop.
    if (from <= to) await pause();
  }
}

export async function storedRange(store: Store, at: Position, range: MessageRange): Promise<StoredMessage[]> {
  const pages: StoredMessage[][] = [];
  for await (const page of storedPages(store, at, range)) pages.push(page);
  return pages.flat();
}

export async function hashAt(store: Store, at: Position, seq: number): Promise<string> {
  return (await storedRange(store, at, { from: Math.max(seq, 1), to: seq }))[0]?.hash ?? "";
}
