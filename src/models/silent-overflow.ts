import { estimateText } from "../tokens/estimate.ts";
import type { Family } from "../tokens/family.ts";
import type { Completion } from "./summarizer.ts";

export interface SentPrompt {
  readonly text: string;
  readonly family: Family;
  /** Our estimate of `text`. */
  readonly tokens: number;
}

/** No server's window is this small: such a count is a placeholder, or leaves out what was cached. */
const LEAST_REAL_COUNT = 256;
const SMALLEST_USUAL_WINDOW = 2_048;
const MOST_CHARACTERS_A_TOKEN = 4.5;

/** Fewer tokens than any server counts: our estimate can be twice its count, and some count four characters a token. */
function fewestTokens({ text, family }: SentPrompt): number {
  const withoutRuns = text.replace(/(\D)\1{3,200}/g, "$1");
  return Math.min(0.45 * estimateText(withoutRuns, family), withoutRuns.length / MOST_CHARACTERS_A_TOKEN);
}

/** Whether a server that reports `counted` prompt tokens must have dropped part of the prompt. */
export function wasTruncated(sent: SentPrompt, counted: number): boolean {
  if (counted < LEAST_REAL_COUNT || counted > 0.8 * sent.tokens) return false;
  // A smaller shortfall is telling when the count stops just where windows do, at a power of two.
  const edge = 2 ** Math.round(Math.log2(counted));
  if (edge >= SMALLEST_USUAL_WINDOW && Math.abs(counted - edge) <= 1) return true;
  return counted < sent.text.length / MOST_CHARACTERS_A_TOKEN && counted < fewestTokens(sent);
}

/** Whether a reply with no text is better explained by a full window than by a faulty model. */
export function wasLeftNoRoom(sent: SentPrompt, { stop, usage }: Completion, window: number): boolean {
  if (stop === "tool") return false;
  if ((usage?.input || sent.tokens) >= 0.9 * window) return true;
  const wroteNothing = usage?.output === 0 && sent.tokens > SMALLEST_USUAL_WINDOW;
  return wroteNothing && (stop === "length" || usage.input === 0);
}
