import { type Message, partsOf, proseOf } from "../conversation/message.ts";
import type { Position } from "../store/store.ts";
import { repliesIn } from "./find.ts";
import { saidIn } from "./hashes.ts";
import { type History, resends } from "./history.ts";
import { holds, isSameSession } from "./log.ts";
import { droppedIn, type State } from "./state.ts";
import type { StoredLog } from "./stored-log.ts";

/** The part of a history that its session has already. The rest is new, and replaces whatever is stored after it. */
export interface Overlap {
  /** The end of the thread that holds it: the active one, unless the client has gone back to an earlier branch. */
  readonly thread: Position;
  /** The history's first `length` messages are those that follow the thread's first `dropped`. */
  readonly dropped: number;
  readonly length: number;
}

/** How many of the newest messages are compared to tell how many of the oldest a client has dropped. */
const RECENT = 64;
/** A note that stands for a cleared result may be longer than the result was, but no longer than this. */
const LONGEST_PLACEHOLDER = 200;

/** The history that each session was last sent, which spares comparing its beginning again. */
const lastSent = new WeakMap<StoredLog, Pick<History, "hashes" | "dropped" | "tip">>();

/** Each session as it was before an unrelated request under its id, such as one for a title. Its client may be back. */
const interrupted = new WeakMap<StoredLog, State>();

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
  const keepsMedia = partsOf(sent, "media").length > 0;
  return hasTools && isSmaller && !keepsMedia && outlineOf(stored) === outlineOf(sent) ? "cleared" : "edited";
}

/** The number of dropped messages at which the most of the session's newest messages line up with the history's. */
async function likelyDropped(log: StoredLog, state: State, history: History): Promise<number> {
  const places = new Map<string, number[]>();
  for (const stored of await log.originals(state, { from: Math.max(state.tip.seq - RECENT, 1) })) {
    const outline = outlineOf(stored);
    places.set(outline, [...(places.get(outline) ?? []), stored.seq]);
  }
  const votes = new Map<number, number>();
  for (const sent of history.messages.slice(-2 * RECENT)) {
    for (const seq of places.get(outlineOf(sent)) ?? []) {
      const dropped = seq - (sent.seq - history.dropped);
      if (dropped >= 0) votes.set(dropped, (votes.get(dropped) ?? 0) + 1);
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
async function matchedLength(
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
async function hasFirstReply(log: StoredLog, state: State, history: History, dropped: number): Promise<boolean> {
  const index = history.messages.findIndex(({ role }) => role === "assistant");
  const sent = history.messages[index];
  if (!sent || repliesIn([sent]).size === 0) return false;
  const [stored] = await log.originals(state, { from: dropped + index + 1, to: dropped + index + 1 });
  return stored !== undefined && compare(stored, sent) === "same";
}

/** Lines a history up with the thread that `state` is of. `prefix` is what it resends unchanged, of any thread. */
async function overlapIn(log: StoredLog, state: State, history: History, prefix: Overlap): Promise<Overlap> {
  const thread = state.record.head;
  const known = prefix.thread.thread === thread.thread ? prefix.length : 0;
  const likely = await likelyDropped(log, state, history);
  let best = prefix;
  for (const dropped of new Set([0, likely, droppedIn(state)])) {
    const length = await matchedLength(log, state, history, { dropped, known: dropped === 0 ? known : 0 });
    // One message of the user's that is said again, such as "go on", doesn't show that the rest was dropped.
    const isShown = dropped === 0 || history.messages.slice(0, length).some(({ role }) => role === "assistant");
    if (length > best.length && isShown) best = { thread, dropped, length };
  }
  // The oldest message that is left may itself have been rewritten, as when it has lost its retrieved text.
  const startsRewritten = best.length === 0 && likely > 0 && (await hasFirstReply(log, state, history, likely));
  return startsRewritten ? { thread, dropped: likely, length: 0 } : best;
}

/** Lines a history up with its session, through what clients do to theirs: dropping, clearing and editing. */
export async function overlapOf(log: StoredLog, state: State, history: History): Promise<Overlap> {
  const { record, tip } = state;
  if (resends(history, tip)) return { thread: record.head, dropped: 0, length: tip.seq };

  const found = await log.store.longestPrefix(record, history.hashes);
  const prefix = { thread: found?.thread ?? record.head, dropped: 0, length: found?.seq ?? 0 };
  const reach = ({ dropped, length }: Overlap): number => dropped + length;
  let best = await overlapIn(log, state, history, prefix);

  const earlier = interrupted.get(log);
  const resumed = earlier && isSameSession(earlier, state) && (await overlapIn(log, earlier, history, prefix));
  if (resumed && (resumed.length > best.length || (reach(best) === 0 && reach(resumed) > 0))) best = resumed;
  if (reach(best) === 0 && tip.seq >= (earlier?.tip.seq ?? 0)) interrupted.set(log, state);
  else if (earlier && best.thread.thread === earlier.record.head.thread && reach(best) > 0) interrupted.delete(log);
  return best;
}
