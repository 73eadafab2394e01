import { type Message, proseOf } from "../conversation/message.ts";

const LEAST_LENGTH = 24;
const RETRY_MILLISECONDS = 60_000;

/**
 * User turns that exactly repeat an earlier one from the same sender within the retry window, which each copy
 * restarts. The first copy stays, and so does the newest turn while it waits for its answer.
 */
export function findRepeats(messages: readonly Message[]): number[] {
  const lastSeen = new Map<string, number>();
  const repeats: number[] = [];
  for (const [index, message] of messages.entries()) {
    const { role, timestamp, sender = "", parts, seq } = message;
    if (role !== "user" || timestamp === undefined || parts.some((part) => part.type !== "text")) continue;
    const text = proseOf(message).trim();
    if (text.length < LEAST_LENGTH) continue;
    const key = JSON.stringify([sender, text]);
    const earlier = lastSeen.get(key);
    lastSeen.set(key, timestamp);
    const awaitsAnswer = index === messages.length - 1 && messages[index - 1]?.role !== "user";
    if (earlier !== undefined && timestamp - earlier <= RETRY_MILLISECONDS && !awaitsAnswer) repeats.push(seq);
  }
  return repeats;
}
