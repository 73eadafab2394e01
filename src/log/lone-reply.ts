import { type Message, proseOf } from "../conversation/message.ts";
import { codecFor } from "../formats/codecs.ts";
import type { SessionRecord, Store } from "../store/store.ts";
import { replyHash, replyIn, saidIn } from "./hashes.ts";
import type { History } from "./history.ts";
import { fromStored, storedRange } from "./messages.ts";

/** How far from a session's start, and from its end, the reply is looked for. */
const OPENING = 8;
const RECENT = 64;

const isReply = ({ role }: Message): boolean => role === "assistant";

/** The messages between the reply at `index` and the one before it. */
function askedBefore(messages: readonly Message[], index: number): Message[] {
  const before = messages.slice(0, messages.slice(0, index).findLastIndex((message) => !isReply(message)) + 1);
  return before.slice(before.findLastIndex(isReply) + 1);
}

/** The stored copy of a question may have had retrieved text around it. */
function isSameQuestion(stored: Message, sent: Message): boolean {
  const words = proseOf(sent).trim();
  return words ? proseOf(stored).includes(words) : saidIn(stored) === saidIn(sent);
}

/**
 * Whether a history has this reply where the session got it: after the same question, and at the session's start or
 * about as far from its end. Anywhere else it may be a refusal or a cached answer that a stranger was given too.
 */
export async function standsInPlace(
  store: Store,
  record: SessionRecord,
  { messages, hashes }: History,
  reply: string | undefined,
): Promise<boolean> {
  const index = messages.findLastIndex((message) => replyHash(replyIn(message)) === reply);
  if (await store.longestPrefix(record, hashes).then((prefix) => prefix && prefix.seq > index)) return true;

  const { head, format } = record;
  const read = async (from: number, to: number): Promise<Message[]> =>
    (await storedRange(store, head, { from, to })).map((message) => fromStored(codecFor(format), message));
  const isAt = (stored: readonly Message[], at: number): boolean =>
    replyIn(stored[at]) === replyIn(messages[index]) &&
    askedBefore(messages, index).some((sent) => askedBefore(stored, at).some((own) => isSameQuestion(own, sent)));
  const opening = await read(1, OPENING);
  if (isAt(opening, opening.findIndex(replyIn))) return true;

  const recent = await read(head.seq - RECENT, head.seq);
  const at = recent.findLastIndex((_, place) => isAt(recent, place));
  // The client may have taken one exchange back.
  return at >= 0 && recent.slice(at).filter(isReply).length <= messages.slice(index).filter(isReply).length + 1;
}
