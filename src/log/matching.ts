import { hasMedia, type Message, partsOf, proseOf } from "../conversation/message.ts";
import { repliesIn } from "./find.ts";
import { saidIn } from "./hashes.ts";
import type { History } from "./history.ts";
import { holds } from "./log.ts";
import type { State } from "./state.ts";
import type { StoredLog } from "./stored-log.ts";

/** How many of a history's newest messages are compared to tell how many of the oldest its client has dropped. */
const MOST_COMPARED = 128;
/** A note that stands for a cleared result may be longer than the result was, but no longer than this. */
const LONGEST_PLACEHOLDER = 200;

/** The history that each session was last sent, which spares comparing its beginning again. */
const lastSent = new WeakMap<StoredLog, Pick<History, "hashes" | "dropped" | "tip">>();

export function rememberSent(log: StoredLog, { hashes, dropped, tip }: History): void {
  lastSent.set(log, { hashes, dropped, tip });
}

/** What stays of a message when a client clears its tool results, its calls' input or its attachments. */
function outlineOf(message: Message): string {
  const calls = partsOf(message, "call").map(({ id, name }) => `${id} ${name}`);
  const results = partsOf(message, "result").map(({ callId }) => callId);
  return [message.role, proseOf(message).trim(), ...calls, ...results].join("\0");
}

function compare(stored: Message, sent: Message): "same" | "cleared" | "edited" {
  const [before, after] = [saidIn(stored), saidIn(sent)];
  if (stored.role === sent.role && before === after) return "same";
  const isSmaller = after.length < Math.max(before.length, LONGEST_PLACEHOLDER);
  const hasTools = stored.parts.some(({ type }) => type === "call" || type === "result");
  return hasTools && isSmaller && !hasMedia(sent) && outlineOf(stored) === outlineOf(sent) ? "cleared" : "edited";
}

/** The number of dropped messages at which the most of the thread's messages, `from` one on, line up with the history's. */
export async function likelyDropped(log: StoredLog, state: State, history: History, from: number): Promise<number> {
  const places = new Map<string, number[]>();
  for (const sent of history.messages.slice(-MOST_COMPARED)) {
    const outline = outlineOf(sent);
    places.set(outline, [...(places.get(outline) ?? []), sent.seq - history.dropped]);
  }
  const votes = new Map<number, number>();
  for await (const page of log.pages(state, { from: Math.max(from, 1) })) {
    for (const stored of page) {
      for (const place of places.get(outlineOf(stored)) ?? []) {
        if (stored.seq >= place) votes.set(stored.seq - place, (votes.get(stored.seq - place) ?? 0) + 1);
      }
    }
  }
  return [...votes].sort((a, b) => b[1] - a[1] || a[0] - b[0])[0]?.[0] ?? 0;
}

/** How many of the history's first messages were matched in an earlier request. */
async function matchedBefore(log: StoredLog, state: State, history: History, dropped: number): Promise<number> {
  const last = lastSent.get(log);
  if (last?.dropped !== dropped || !(await holds(log, state, last.tip))) return 0;
  return last.hashes.findLastIndex((hash, index) => hash === history.hashes[index]) + 1;
}

/**
 * How many of the history's messages the active thread has after its first `dropped`, given that it has `known`.
 * A changed result counts as cleared only if the reply to it is still there. Otherwise the tool was run again.
 */
export async function matchedLength(
  log: StoredLog,
  state: State,
  history: History,
  { dropped, known }: { readonly dropped: number; readonly known: number },
): Promise<number> {
  let length = Math.max(known, await matchedBefore(log, state, history, dropped));
  let awaitsReply = false;
  const next = dropped + length + 1;
  // The first message mostly settles it, and spares reading a page.
  for (const range of [{ from: next, to: next }, { from: next + 1 }]) {
    for await (const page of log.pages(state, range)) {
      for (const stored of page) {
        const sent = history.messages[stored.seq - dropped - 1];
        const match = sent ? compare(stored, sent) : "edited";
        if (match === "edited") return length;
        if (match === "cleared") awaitsReply = true;
        else if (stored.role === "assistant") awaitsReply = false;
        if (!awaitsReply) length = stored.seq - dropped;
      }
    }
  }
  return length;
}

/** Whether the history's first reply is the thread's at that place, and says more than "OK". */
export async function hasFirstReply(log: StoredLog, state: State, history: History, dropped: number): Promise<boolean> {
  const index = history.messages.findIndex(({ role }) => role === "assistant");
  const sent = history.messages[index];
  if (!sent || repliesIn([sent]).size === 0) return false;
  const [stored] = await log.originals(state, { from: dropped + index + 1, to: dropped + index + 1 });
  return stored !== undefined && compare(stored, sent) === "same";
}
