import { alternating } from "../../conversation/alternation.ts";
import { readMessage } from "../../conversation/codec.ts";
import { type Message, proseOf } from "../../conversation/message.ts";
import { type Context, viewMessages, viewOf } from "../../conversation/view.ts";
import { fieldsOf } from "../../formats/fields.ts";

/** OpenClaw loads the newest 8 bytes a token of the window, counted with entries and fields that we don't see. */
const SURELY_LOADED_BYTES = 4;
/** It also stops at 10,000 entries. */
const SURELY_LOADED_MESSAGES = 4_000;
/** More than OpenClaw adds to a message of its own accord. */
const MOST_ADDED_CHARACTERS = 2_000;

/** OpenClaw rewrites a message's text, ids and attachments for the model, but never these. */
export function identityOf(raw: unknown): string {
  const { role, timestamp } = fieldsOf(raw);
  return `${role} ${timestamp}`;
}

/** One of OpenClaw's messages, and the stored one that it was made from if the checkpoint doesn't cover that. */
interface Pair {
  readonly raw: unknown;
  readonly stored?: Message;
}

function pairUp(given: readonly unknown[], tail: readonly Message[]): Pair[] {
  const waiting = new Map<string, Message[]>();
  for (const message of tail) {
    const identity = identityOf(message.raw);
    waiting.set(identity, [...(waiting.get(identity) ?? []), message]);
  }
  // From the end, since that is what both lists have.
  return given
    .toReversed()
    .map((raw) => ({ raw, stored: waiting.get(identityOf(raw))?.pop() }))
    .reverse();
}

/**
 * What follows the checkpoint. A late timestamp alone doesn't show that: a checkpoint that we handed out earlier in
 * the turn is newer than the messages after it.
 */
function uncovered(pairs: readonly Pair[], newest: number): readonly Pair[] {
  const firstStored = pairs.findIndex(({ stored }) => stored);
  if (firstStored >= 0) return pairs.slice(firstStored);
  const timeIn = ({ raw }: Pair): number => Number(fieldsOf(raw).timestamp);
  const rest = pairs.slice(pairs.findLastIndex((pair) => timeIn(pair) <= newest) + 1);
  const start = rest.findIndex((pair) => fieldsOf(pair.raw).role !== "compactionSummary" && timeIn(pair) > newest);
  return start < 0 ? [] : rest.slice(start);
}

/** The start of the tail, if OpenClaw left it out for the transcript's size and not for a history limit of the user's. */
function unloaded(tail: readonly Message[], kept: readonly Pair[], window: number): readonly Message[] {
  const first = kept.find(({ stored }) => stored)?.stored;
  const count = first ? tail.indexOf(first) : tail.length;
  if (count === 0) return [];
  const needed = tail.slice(count - 1);
  const bytes = needed.reduce((sum, { raw }) => sum + Buffer.byteLength(JSON.stringify(raw)), 0);
  return bytes > window * SURELY_LOADED_BYTES || needed.length > SURELY_LOADED_MESSAGES ? tail.slice(0, count) : [];
}

/** For some APIs OpenClaw joins the user's consecutive messages, which would bring back one that is clipped or covered. */
function unjoined(tail: readonly Message[], copy: Message, stored: Message, after: number): Message[] {
  if (copy.role !== "user" || proseOf(copy).length <= proseOf(stored).length + MOST_ADDED_CHARACTERS) return [copy];
  return tail.filter(({ seq, role }) => role === "user" && seq > after && seq <= stored.seq);
}

/**
 * The session's view, made of OpenClaw's own copies of the messages, so that its repairs and pruning hold. It finds
 * the cut by identity and not by position, because OpenClaw passes the result in again.
 */
export function project(
  context: Context,
  given: readonly unknown[],
  { window, newest }: { readonly window: number; readonly newest: number },
): unknown[] {
  const { codec, boundary, checkpoint, messages: tail } = context;
  const opening = viewOf({ ...context, messages: [] }).map(({ raw }) => raw);
  const ours = new Set(opening.map(identityOf));
  const pairs = pairUp(given, tail).filter(({ raw, stored }) => stored || !ours.has(identityOf(raw)));
  const kept = checkpoint ? uncovered(pairs, newest) : pairs;

  const edited = (messages: readonly Message[]): unknown[] =>
    viewMessages(codec, boundary, messages).map(({ raw }) => raw);
  const missing = unloaded(tail, kept, window);
  const view = [...opening, ...edited(missing.filter(({ unsent }) => !unsent))];
  let after = missing.at(-1)?.seq ?? 0;
  for (const { raw, stored } of kept) {
    if (stored) view.push(...edited(unjoined(tail, readMessage(codec, stored.seq, raw), stored, after)));
    else view.push(raw);
    after = stored?.seq ?? after;
  }
  const turns = boundary.alternates
    ? alternating(
        codec,
        view.map((raw) => readMessage(codec, 0, raw)),
      ).map(({ raw }) => raw)
    : view;
  // OpenClaw is free to change what it is handed, and the engine still holds some of these.
  const theirs = new Set(given);
  return turns.map((raw) => (theirs.has(raw) ? raw : structuredClone(raw)));
}
