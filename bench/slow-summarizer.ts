import type { Respond } from "../test/support/provider/provider.ts";
import { withSummarizer } from "../test/support/provider/summaries.ts";
import { cannedSummary } from "./peers/canned.ts";
import { secondsToWrite, TURN_SECONDS } from "./peers/clock.ts";

/**
 * A summariser that writes at full length and takes as many turns as that needs, counted and not timed. Call
 * `turnEnded` after each turn; it returns true when that let a summary through, which the caller should give time to
 * be stored. Call `hurry` when a turn is waiting for the summariser, since no other turn can end then.
 */
export function slowSummarizer(chat: Respond) {
  let held: { left: number; release: () => void }[] = [];
  let hurried = false;
  const releaseDue = (): boolean => {
    const due = held.filter(({ left }) => left <= 0 || hurried);
    held = held.filter((waiting) => !due.includes(waiting));
    for (const { release } of due) release();
    return due.length > 0;
  };
  const summarize: Respond = async (request) => {
    const text = cannedSummary(request);
    const left = secondsToWrite(text) / TURN_SECONDS;
    if (!hurried) await new Promise<void>((release) => held.push({ left, release }));
    return { text };
  };
  return {
    respond: withSummarizer(summarize, chat),
    turnEnded(): boolean {
      hurried = false;
      for (const waiting of held) waiting.left--;
      return releaseDue();
    },
    hurry(): void {
      hurried = true;
      releaseDue();
    },
  };
}
