import type { Part, Reading } from "../conversation/message.ts";
import { estimateMessage, isReasoning } from "./estimate.ts";
import type { Family } from "./family.ts";

/** A prompt's size before any calibration. */
export interface Tally {
  /** Messages. */
  readonly count: number;
  /** Estimated tokens. */
  readonly raw: number;
  /** The fewest tokens that any server could count. */
  readonly least: number;
  /** Media and unread blocks, whose cost is a guess. */
  readonly guesses: number;
}

// The estimate can be several times too high outside English, and a count of characters too high on white space,
// but no text is both.
const LEAST_PER_ESTIMATED = 0.6;
const LEAST_PER_CHARACTER = 0.18;
/** Of the system prompt and tools only the estimate is known. */
const LEAST_PER_FIXED = 0.1;

/** Thinking is left out, since servers may drop it. */
function certainCharacters(part: Part): number {
  if (part.type === "text" || part.type === "result") return part.text.length;
  if (part.type !== "call") return 0;
  const values: unknown[] = typeof part.input === "object" ? Object.values(part.input ?? {}) : [part.input];
  return values.reduce<number>((sum, value) => sum + (typeof value === "string" ? value.length : 0), 0);
}

export function startTally(fixed: number): Tally {
  return { count: 0, raw: fixed, least: Math.floor(fixed * LEAST_PER_FIXED), guesses: 0 };
}

export function addToTally(tally: Tally, messages: readonly Reading[], family: Family): Tally {
  let { raw, least, guesses } = tally;
  for (const message of messages) {
    const tokens = estimateMessage(message, family);
    let characters = 0;
    for (const part of message.parts) {
      characters += certainCharacters(part);
      if (part.type === "media" || (part.type === "opaque" && !isReasoning(part))) guesses++;
    }
    raw += tokens;
    least += Math.floor(Math.min(tokens * LEAST_PER_ESTIMATED, characters * LEAST_PER_CHARACTER));
  }
  return { count: tally.count + messages.length, raw, least, guesses };
}

/** The sum of two tallies, or their difference. */
export function combine(a: Tally, b: Tally, sign: 1 | -1 = 1): Tally {
  return {
    count: a.count + sign * b.count,
    raw: a.raw + sign * b.raw,
    least: a.least + sign * b.least,
    guesses: a.guesses + sign * b.guesses,
  };
}
