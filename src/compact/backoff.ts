import { timedOut } from "../deadline.ts";
import { retryAfter } from "../models/diagnose.ts";

/** A run of failed summaries. */
export interface Backoff {
  readonly failures: number;
  /** The last one ran out of time, so nobody waits for that model until it has answered again. */
  readonly hung: boolean;
  /** The next attempt waits until the session has taken in so many tokens in all, and until this time. */
  readonly untilTokens: number;
  readonly untilTime: number;
  /** From this time on the tokens no longer count, since whatever was wrong may have been mended. */
  readonly lapsesAt: number;
}

/** The wait after the first failure, and the longest, as shares of the threshold. */
const FIRST_WAIT = 0.15;
const LONGEST_WAIT = 4;
const GROWTH = 4;
const FIRST_LAPSE_MILLISECONDS = 4 * 60_000;

/**
 * The wait is counted in the conversation's growth and not in seconds, since that is what bounds the tokens that
 * failed attempts read against those that a working summariser would.
 */
export function backOff(
  before: Backoff | undefined,
  error: unknown,
  { tokens, threshold, now }: { readonly tokens: number; readonly threshold: number; readonly now: number },
): Backoff {
  const failures = (before?.failures ?? 0) + 1;
  const factor = GROWTH ** (failures - 1);
  return {
    failures,
    hung: timedOut(error),
    untilTokens: tokens + Math.min(FIRST_WAIT * factor, LONGEST_WAIT) * threshold,
    untilTime: now + (retryAfter(error) ?? 0),
    lapsesAt: now + FIRST_LAPSE_MILLISECONDS * factor,
  };
}
