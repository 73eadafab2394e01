import { type Message, partsOf } from "../../conversation/message.ts";
import { typedText } from "../../harnesses/typed.ts";
import { remembered } from "../../remembered.ts";
import { redact } from "../../secrets/redact.ts";
import { startOf } from "../excerpt.ts";
import { dayOf } from "../quotations.ts";
import { isRequest, NO_REQUESTS, type Requests, withMessage } from "../requests.ts";
import { splitPastes } from "./pastes.ts";
import { endsOf, isBare, lengthOf, narrowed, piecesOfKind, type Said } from "./pieces.ts";
import { selectWords } from "./select.ts";

/** What the user has typed so far, as plain JSON of a bounded size. */
export interface Words {
  /** Oldest first. Order is by position here, since numbers start again when a compacted context is compacted. */
  readonly messages: readonly Said[];
  /** How many messages the user typed, those no longer held included. */
  readonly total: number;
  readonly requests: Requests;
}

export const NO_WORDS: Words = { messages: [], total: 0, requests: NO_REQUESTS };

/** Bytes of JSON. Shedding goes well below the limit so that it is rare. */
const MOST_BYTES = 110_000;
const BYTES_AFTER_SHEDDING = 80_000;
/** Characters of one message that are held, for what was typed and again for what was pasted. */
const LONGEST_HELD = 12_000;
const MOST_RULES_HELD = 20;
const MOST_FILES = 20;

const sizeOf = remembered((said: Said) => Buffer.byteLength(JSON.stringify(said)) + 1);
const sizeOfAll = (messages: readonly Said[]): number => messages.reduce((sum, said) => sum + sizeOf(said), 0);

/** All that the user wrote and attached in a message. */
export function saidIn(message: Message): Said {
  const { seq, sender, role, timestamp } = message;
  const media = role === "user" ? partsOf(message, "media").slice(0, MOST_FILES) : [];
  const files = media.map(({ name, mediaType }) => startOf(redact(name ?? mediaType), 160).toWellFormed());
  return { seq, sender, day: dayOf(timestamp), files, spans: splitPastes(redact(typedText(message)).toWellFormed()) };
}

function bounded(said: Said): Said {
  if (lengthOf(said.spans) <= LONGEST_HELD) return said;
  const sentences = piecesOfKind(said, "typed");
  const rules = sentences.filter(({ force }) => force > 0).sort((a, b) => b.force - a.force);
  const ends = [sentences, piecesOfKind(said, "pasted")].flatMap((pieces) => endsOf(pieces, LONGEST_HELD));
  return narrowed(said, new Set([...ends, ...rules.slice(0, MOST_RULES_HELD)]));
}

const isBareSaid = (said: Said): boolean => said.spans.every(({ kind, text }) => kind === "typed" && isBare(text));

/** The last message and, if that says no more than "go on", the last one that says what to go on with. */
export function latestRequests(messages: readonly Said[]): Said[] {
  const found = [messages.findLast((said) => !isBareSaid(said)), messages.at(-1)];
  return [...new Set(found)].filter((said) => said !== undefined);
}

/** The result is the same however the messages are split into calls. */
export function addWords(words: Words, messages: readonly Message[]): Words {
  let held = [...words.messages];
  let { total, requests } = words;
  let size = sizeOfAll(held);
  for (const message of messages) {
    requests = withMessage(requests, message);
    if (!isRequest(message)) continue;
    const said = bounded(saidIn(message));
    held.push(said);
    total++;
    size += sizeOf(said);
    if (size <= MOST_BYTES) continue;
    const needed = [...openAmong(held, requests), ...latestRequests(held)];
    held = [...selectWords({ messages: held, requests: needed, budget: BYTES_AFTER_SHEDDING, cost: sizeOf }).values()];
    size = sizeOfAll(held);
  }
  return { messages: held, total, requests };
}

export function openAmong(messages: readonly Said[], { open }: Requests): Said[] {
  return open.flatMap(({ seq }) => messages.findLast((said) => said.seq === seq) ?? []);
}
