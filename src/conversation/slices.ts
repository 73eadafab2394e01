import { pause } from "../pace.ts";
import type { Part, Reading } from "./message.ts";

/** Storing or digesting this much takes a few milliseconds, for which other requests can wait. */
const SLICE_CHARACTERS = 24_000;
/** What a message costs besides its text, in characters. */
const MESSAGE_CHARACTERS = 200;

function lengthOf(part: Part): number {
  if (part.type === "call") return JSON.stringify(part.input)?.length ?? 0;
  if (part.type === "media") return part.bytes;
  return part.type === "opaque" ? part.size : part.text.length;
}

export function* slicesOf<M extends Reading>(messages: readonly M[]): Generator<M[], void> {
  let start = 0;
  let size = 0;
  for (const [index, { parts }] of messages.entries()) {
    size += parts.reduce((sum, part) => sum + lengthOf(part), MESSAGE_CHARACTERS);
    if (size < SLICE_CHARACTERS && index < messages.length - 1) continue;
    yield messages.slice(start, index + 1);
    [start, size] = [index + 1, 0];
  }
}

/** The slices, with a turn for other requests between each and the next. */
export async function* paced<M extends Reading>(messages: readonly M[]): AsyncGenerator<M[]> {
  for (const slice of slicesOf(messages)) {
    yield slice;
    if (slice.at(-1) !== messages.at(-1)) await pause();
  }
}
