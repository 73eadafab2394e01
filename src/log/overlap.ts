import type { Message } from "../conversation/message.ts";
import type { Position } from "../store/store.ts";
import type { Dropped } from "./entries.ts";
import { type History, resends, withOpening } from "./history.ts";
import { loadState } from "./load.ts";
import { hasFirstReply, likelyDropped, matchedLength } from "./matching.ts";
import { droppedIn, type State } from "./state.ts";
import type { StoredLog } from "./stored-log.ts";

/** The part of a history that its session has already. The rest is new, and replaces whatever is stored after it. */
export interface Overlap {
  /** The end of the thread that holds it: the active one, unless the client has gone back to an earlier branch. */
  readonly thread: Position;
  /** Behind the history's first `opening` messages, the next `length` are those that follow the thread's first `dropped`. */
  readonly opening: number;
  readonly dropped: number;
  readonly length: number;
  /** What to remember of the client for its next request. */
  readonly noted?: Omit<Dropped, "through">;
}

/** How far from a thread's end a history is looked for at first. */
const RECENT = 64;
/** A task, or a few examples, that a client keeps ahead of its newest messages. */
const LONGEST_OPENING = 8;
/** A full window drops more within so many messages of the user's. */
const SOON = 3;

const reach = ({ dropped, length }: Overlap): number => dropped + length;
const hasReply = (messages: readonly Message[]): boolean => messages.some(({ role }) => role === "assistant");
const nothingOf = ({ record }: State): Overlap => ({ thread: record.head, opening: 0, dropped: 0, length: 0 });

/** Lines a history up with the thread that `state` is of. `prefix` is what it resends unchanged, of any thread. */
async function overlapIn(
  log: StoredLog,
  state: State,
  history: History,
  { prefix = nothingOf(state), from = state.tip.seq - RECENT } = {},
): Promise<Overlap> {
  const none = nothingOf(state);
  const known = prefix.thread.thread === none.thread.thread ? prefix.length : 0;
  const likely = await likelyDropped(log, state, history, from);
  let best = prefix;
  for (const dropped of new Set([0, likely, droppedIn(state)])) {
    const length = await matchedLength(log, state, history, { dropped, known: dropped === 0 ? known : 0 });
    // One message of the user's that is said again, such as "go on", doesn't show that the rest was dropped.
    const isShown = dropped === 0 || hasReply(history.messages.slice(0, length));
    if (length > best.length && isShown) best = { ...none, dropped, length };
  }
  // The oldest message that is left may itself have been rewritten, as when it has lost its retrieved text.
  const startsRewritten = best.length === 0 && likely > 0 && (await hasFirstReply(log, state, history, likely));
  return startsRewritten ? { ...none, dropped: likely } : best;
}

/** The thread that the session left. An imported session or a branch has the entry, but no right to the thread. */
async function leftThread({ store }: StoredLog, { record, latest }: State): Promise<State | undefined> {
  const left = latest.dropped?.data.left;
  return left?.createdAt === record.createdAt ? loadState(store, { ...record, head: left.head }) : undefined;
}

function leaving({ record: { head, createdAt } }: State): Dropped["left"] {
  return { head, createdAt };
}

/**
 * A history that goes on later in the thread after its first `start.length` messages. Once is a deletion, which must not
 * come back. Again at the same place, and soon, it is a client that keeps its opening and drops what follows.
 */
async function pastOpening(log: StoredLog, state: State, history: History, start: Overlap): Promise<Overlap> {
  if (start.dropped > 0 || start.length === 0 || start.length > LONGEST_OPENING || history.opening.length > 0)
    return start;
  const { through = 0, opening: before } = state.latest.dropped?.data ?? {};
  const isKnown = through > 0 && before !== undefined && before <= start.length;
  const opening = isKnown ? before : start.length;
  const rest = withOpening(history, opening);
  const found = await overlapIn(log, state, rest);
  if (found.dropped <= opening) return start;
  if (isKnown) return { ...found, opening, noted: { opening } };

  const earlier = before === opening ? await leftThread(log, state) : undefined;
  const resumed = earlier && (await overlapIn(log, earlier, rest));
  const asked = rest.messages.slice(resumed?.length).filter(({ role }) => role === "user").length;
  if (resumed && resumed.dropped > opening && asked <= SOON) return { ...resumed, opening, noted: { opening } };
  return { ...start, noted: { opening, left: leaving(state) } };
}

/** A history that has nothing of the active thread's start or end. */
async function elsewhere(log: StoredLog, state: State, history: History, prefix: Overlap): Promise<Overlap> {
  const earlier = await leftThread(log, state);
  const resumed =
    earlier && (await pastOpening(log, earlier, history, await overlapIn(log, earlier, history, { prefix })));
  if (resumed && (resumed.opening + resumed.length > prefix.length || (reach(prefix) === 0 && reach(resumed) > 0)))
    return resumed;
  if (reach(prefix) > 0) return prefix;

  if (droppedIn(state) > 0 && history.prompt === state.record.prompt && hasReply(history.messages)) {
    // The client has gone far back, or has gone on while the store was down.
    const found = await overlapIn(log, state, history, { from: 1 });
    return reach(found) > 0 ? found : { ...prefix, dropped: state.tip.seq };
  }
  // It may be a request on the side, such as one for a title. Its client would then be back.
  const isLonger = state.tip.seq >= (earlier?.tip.seq ?? 1);
  return { ...prefix, noted: { left: isLonger ? leaving(state) : earlier && leaving(earlier) } };
}

/** Lines a history up with its session, through what clients do to theirs: dropping, clearing and editing. */
export async function overlapOf(log: StoredLog, state: State, history: History): Promise<Overlap> {
  const { record, tip, latest } = state;
  const { through: _, ...noted } = latest.dropped?.data ?? {};
  if (resends(history, tip)) return { ...nothingOf(state), length: tip.seq, noted };

  const found = await log.store.longestPrefix(record, history.hashes);
  const prefix = { ...nothingOf(state), ...(found && { thread: found.thread, length: found.seq }) };
  const best = await overlapIn(log, state, history, { prefix });
  if (reach(best) === 0 || best.thread.thread !== record.head.thread) return elsewhere(log, state, history, best);
  return { noted, ...(await pastOpening(log, state, history, best)) };
}
