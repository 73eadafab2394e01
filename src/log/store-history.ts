import { pinsUpTo } from "../checkpoint/kept/list.ts";
import { pinnedText } from "../checkpoint/words/section.ts";
import { slicesOf } from "../conversation/slices.ts";
import { ThroughlineError } from "../error.ts";
import { codecFor } from "../formats/codecs.ts";
import type { Batch, NewEntry, NewMessage, Position, SessionRecord, Store } from "../store/store.ts";
import { entry, lastEntry } from "./entries.ts";
import { mayBeStranger, restsOnStockPhrase } from "./find.ts";
import { forkPoint } from "./fork.ts";
import { type History, withDropped, withOpening } from "./history.ts";
import { rememberSent } from "./matching.ts";
import { hashAt, toStored } from "./messages.ts";
import { overlapOf } from "./overlap.ts";
import { generatedId } from "./session-ids.ts";
import { droppedIn, type State } from "./state.ts";
import type { StoredLog } from "./stored-log.ts";

/** The history's messages after the first `from`, in slices, since a write holds up every other request to SQLite. */
function* storable({ format, messages }: History, from: number, previousHash: string): Generator<NewMessage[], void> {
  let hash = previousHash;
  for (const slice of slicesOf(messages.slice(from))) {
    const incoming = slice.map(({ raw, harness }) => ({ raw, envelope: harness ? { harness } : {} }));
    const stored = toStored(codecFor(format), hash, incoming);
    hash = stored.at(-1)?.hash ?? hash;
    yield stored;
  }
}

/** Starts the session of a history with its first slice. Throws `conflict` if another request has just taken its id. */
export function startSession(store: Store, history: History, more: Batch): Promise<SessionRecord> {
  const { owner, id = generatedId(), format } = history;
  const [messages] = storable(history, 0, "");
  return store.create({ owner, id }, { format }, { ...more, messages });
}

/** Starts a session for a request that shared `state` with another person's identical one. */
export async function splitSession(store: Store, { record }: State, history: History): Promise<SessionRecord> {
  const { owner, format, prompt } = history;
  const { from, entries } = await forkPoint(store, record.head, history.tip.seq);
  return store.create({ owner, id: generatedId() }, { format, from }, { entries, prompt });
}

/** The pins of a thread that is forked at `seq`, where they differ from what the fork carries over. */
async function pinsAfterFork(log: StoredLog, thread: Position, seq: number, history: History): Promise<NewEntry[]> {
  const before = (await lastEntry(log.store, thread, "pins"))?.data;
  if (!before) return [];
  const list = pinsUpTo(before, seq);
  // Pins are all that a fork has beyond its own history. They stay behind on the thread that they were made on.
  if (restsOnStockPhrase(history)) return [entry("pins", { ...list, pins: list.pins.filter((pin) => pin.kept) })];

  const beyond = before.pins.filter((pin) => !pin.kept && (pin.seq ?? 0) > seq);
  const later = beyond.length > 0 ? history.messages.filter((message) => message.seq > seq) : [];
  const places = new Map(later.map((message) => [pinnedText(message), message.seq]));
  const resent = beyond.filter(({ text }) => places.has(text)).map((pin) => ({ ...pin, seq: places.get(pin.text) }));
  return resent.length > 0 ? [entry("pins", { ...list, pins: [...list.pins, ...resent] })] : [];
}

/**
 * Makes the session end with this history, storing only what is new. An edit or a regeneration forks the thread, so
 * that what it replaced is out of every later view and search. Returns the history as the session numbers it.
 */
export async function storeHistory(
  log: StoredLog,
  given: History,
  more: Batch,
): Promise<{ state: State; history: History }> {
  let placed = given;
  const state = await log.write(async (state) => {
    const { thread, opening, dropped, length, noted } = await overlapOf(log, state, given);
    placed = withDropped(withOpening(given, opening), dropped);
    const seq = dropped + length;
    const isAppend = thread.thread === state.record.head.thread && seq === state.tip.seq;
    const slices = storable(placed, length, isAppend ? state.tip.hash : await hashAt(log.store, thread, seq));
    const messages = slices.next().value ?? [];
    const droppedEntry = entry("dropped", { through: dropped, ...noted });

    if (!isAppend) {
      // The session ended with this history when it was found, and somebody else's reply has come in since.
      if (await mayBeStranger(log, given)) throw new ThroughlineError("conflict", "The session has moved on.");
      const { from, entries } = await forkPoint(log.store, thread, seq);
      if (dropped > 0 || noted?.left || state.latest.dropped) entries.push(droppedEntry);
      entries.push(...(await pinsAfterFork(log, thread, seq, placed)));
      return { ...more, forkAt: from, messages, slices, entries };
    }
    const entries = dropped === droppedIn(state) ? [] : [droppedEntry];
    const isPromptNew = more.prompt !== undefined && more.prompt !== state.record.prompt;
    const isNew = messages.length > 0 || entries.length > 0 || isPromptNew;
    return isNew ? { ...more, messages, slices, entries } : undefined;
  });
  const history = { ...placed, tip: state.tip };
  rememberSent(log, history);
  return { state, history };
}
