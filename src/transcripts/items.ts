import type { Format } from "../conversation/codec.ts";
import type { Envelope, Reading } from "../conversation/message.ts";
import { hasCode } from "../error.ts";
import { codecFor } from "../formats/codecs.ts";
import type { Fields } from "../formats/fields.ts";
import { inputError, type Location, tooLarge } from "./errors.ts";
import type { MessageItem, TranscriptItem } from "./transcript.ts";

/** `JSON.parse` takes any depth, but `JSON.stringify` overflows the stack at a few thousand levels. */
const MAX_DEPTH = 500;

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isDeeper(item, levels - 1));
  for (const key in value) if (isDeeper((value as Fields)[key], levels - 1)) return true;
  return false;
}

export function checkDepth(value: unknown, at: () => Location): void {
  if (isDeeper(value, MAX_DEPTH)) throw tooLarge(at(), "the nesting of this JSON", `${MAX_DEPTH} levels`);
}

/** Reads a message, and says where it is if it can't be read. */
export function readAt(format: Format, raw: unknown, at: () => Location): Reading {
  checkDepth(raw, at);
  try {
    const reading = codecFor(format).read(raw);
    checkDepth(reading.parts, at);
    return reading;
  } catch (error) {
    if (!hasCode(error, "invalid_input")) throw error;
    throw inputError(at(), `${error.message.replace(/^Not/, "not")} Repair or delete it.`, "invalid_input", error);
  }
}

/** An envelope overrides what the codec reads, so it must hold no field that is undefined. */
export function messageItem(raw: unknown, envelope: Envelope): MessageItem {
  return { type: "message", raw, envelope: Object.fromEntries(Object.entries(envelope).filter(([, value]) => value)) };
}

/** Items that are all in memory, as a transcript holds them. */
export function listed(items: readonly TranscriptItem[]): AsyncIterable<TranscriptItem> {
  return {
    async *[Symbol.asyncIterator](): AsyncGenerator<TranscriptItem> {
      yield* items;
    },
  };
}

/** Milliseconds since the epoch, from a log's ISO date or number. */
export function timeOf(value: unknown): number | undefined {
  const time = typeof value === "string" ? Date.parse(value) : value;
  return typeof time === "number" && Number.isFinite(time) ? time : undefined;
}

export function countOf(value: unknown): number | undefined {
  return typeof value === "number" && Number.isSafeInteger(value) && value >= 0 ? value : undefined;
}
