import type { Message } from "../conversation/message.ts";
import { ThroughlineError } from "../error.ts";
import type { SessionRecord, Store } from "../store/store.ts";
import { lastEntry, readEntries } from "./entries.ts";
import { replyHash, replyIn } from "./hashes.ts";
import type { History } from "./history.ts";
import { standsInPlace } from "./lone-reply.ts";
import { isGenerated, isSuccessor, nextId } from "./session-ids.ts";
import type { StoredLog } from "./stored-log.ts";

/** Replies prove whose history this is once they come to so many characters. A greeting is shorter. */
const DISTINCTIVE = 40;
/** Anything shorter, such as "OK", adds nothing to the proof. */
const LEAST_REPLY = 8;
const RECENT_REPLIES = 16;
/** One reply that is shorter than this may be a stock phrase, which an app also seeds other conversations with. */
const LONGEST_STOCK_PHRASE = 200;

/** The length of each of the latest replies among these messages, by its hash, newest first. */
export function repliesIn(messages: readonly Message[]): Map<string, number> {
  const replies = new Map<string, number>();
  for (let index = messages.length - 1; index >= 0 && replies.size < RECENT_REPLIES; index--) {
    const said = replyIn(messages[index]);
    if (said.length >= LEAST_REPLY) replies.set(replyHash(said), said.length);
  }
  return replies;
}

/**
 * The session that the history's replies prove it to be. A reply that two sessions got proves nothing. One alone has to
 * stand where the session got it, and if it is short, under the same system prompt or in a history that goes further.
 */
async function provenSession(store: Store, history: History): Promise<SessionRecord | undefined> {
  const { owner, messages, prompt } = history;
  const replies = repliesIn(messages);
  if (replies.size === 0) return undefined;
  const sessions = await store.repliedIn(owner, [...replies.keys()]);
  for (const id of new Set([...replies.keys()].flatMap((hash) => sessions.get(hash) ?? []))) {
    const own = [...replies].filter(([hash]) => sessions.get(hash) === id);
    const length = own.reduce((sum, [, characters]) => sum + characters, 0);
    const record = length >= DISTINCTIVE ? await store.session({ owner, id }) : undefined;
    if (!record) continue;
    if (own.length > 1) return record;
    const mayBeSeeded = length < LONGEST_STOCK_PHRASE && record.prompt !== prompt && messages.length <= record.head.seq;
    if (!mayBeSeeded && (await standsInPlace(store, record, history, own[0]?.[0]))) return record;
  }
  return undefined;
}

/** The proof for a session that a history resends whole, by the replies that follow the session's recorded calls. */
export async function holdsRepliesOf(store: Store, { head }: SessionRecord, history: History): Promise<boolean> {
  const calls = await readEntries(store, head, { kinds: ["call"], last: RECENT_REPLIES });
  const recorded = calls.flatMap(({ atSeq, data }) => history.messages.slice(data.seq, atSeq));
  return [...repliesIn(recorded).values()].reduce((sum, length) => sum + length, 0) >= DISTINCTIVE;
}

/** Whether a model may have written a summary for the session under some system prompt. */
async function isSummarised(store: Store, { head }: SessionRecord): Promise<boolean> {
  return Boolean((await lastEntry(store, head, "call")) && (await lastEntry(store, head, "checkpoint", "draft")));
}

/** Whether a history with no id may go on from a session that it resends whole, with no further proof. */
async function mayContinue(store: Store, record: SessionRecord, history: History): Promise<boolean> {
  const isUnnamed = isGenerated(record.id);
  if (record.prompt !== undefined) return isUnnamed;
  // The session was stored with no word of its system prompt.
  if (await holdsRepliesOf(store, record, history)) return true;
  const turns = history.messages.slice(0, record.head.seq).filter(({ role }) => role === "user").length;
  // Many chats share a first exchange, so it takes more than that to go on in a session that somebody has named.
  return (isUnnamed || turns > 1) && !(await isSummarised(store, record));
}

/** A client that drops its oldest messages drops `/new` in time, and then only its replies show that it started afresh. */
async function successorOf(store: Store, named: SessionRecord, history: History): Promise<SessionRecord | undefined> {
  if (!(await store.session({ owner: named.owner, id: nextId(named.id) }))) return undefined;
  const proven = await provenSession(store, history);
  return proven?.format === named.format && isSuccessor(proven.id, named.id) ? proven : undefined;
}

export function checkSameFormat({ id, format: stored }: SessionRecord, format: SessionRecord["format"]): void {
  if (stored === format) return;
  const message = `The session "${id}" holds ${stored} messages, not ${format}. Use another id.`;
  throw new ThroughlineError("invalid_input", message);
}

/**
 * The session that a history belongs to. An id settles it. Without one, the history has to hold distinctive replies
 * that were recorded for that session alone, or resend all of it under the same system prompt. Opening alike is not
 * enough, so nothing that was written for one conversation reaches another.
 */
export async function findSession(store: Store, history: History): Promise<SessionRecord | undefined> {
  const { owner, id, format, hashes, prompt, messages } = history;
  if (id !== undefined) {
    const named = await store.session({ owner, id });
    if (named) checkSameFormat(named, format);
    return named && ((await successorOf(store, named, history)) ?? named);
  }
  const found = await store.endingIn(owner, hashes, prompt);
  const resent = found && (await mayContinue(store, found, history)) ? found : undefined;
  // A session that has all of the history's replies needs no further proof. A shorter one may only open alike.
  if (resent && messages.findLastIndex(({ role }) => role === "assistant") < resent.head.seq) return resent;

  const proven = await provenSession(store, history);
  return proven?.format === format ? proven : resent;
}

/** Whether nothing shows that a history with no id is this session's own, and not another person's identical one. */
export async function mayBeStranger({ store, key }: StoredLog, history: History): Promise<boolean> {
  return history.id === undefined && (await provenSession(store, history))?.id !== key.id;
}

/** Whether all that ties a history to its session is one short reply, which a stranger's may have been seeded with. */
export function restsOnStockPhrase({ id, messages }: History): boolean {
  const lengths = [...repliesIn(messages).values()];
  return id === undefined && lengths.length === 1 && lengths.every((length) => length < LONGEST_STOCK_PHRASE);
}
