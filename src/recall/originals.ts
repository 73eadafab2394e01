import { flatText } from "../conversation/flat-text.ts";
import { type Message, type Part, partsOf } from "../conversation/message.ts";
import { codecFor } from "../formats/codecs.ts";
import { fromStored } from "../log/messages.ts";
import type { SessionRecord, Store, StoredMessage } from "../store/store.ts";
import { dateOf, type Origin } from "./filter.ts";

/** Hosts put their own prefixes on a tool's name. */
const RECALL_TOOL = /recall_(search|read)$/;
const MAX_PARALLEL_CALLS = 32;

export interface Original {
  readonly origin: Origin;
  /** The readable text, with blanks in place of recall calls and their results, so that offsets stay true. */
  readonly text: string;
  readonly hasEcho: boolean;
}

export function decode({ format }: SessionRecord, stored: StoredMessage): Message {
  return fromStored(codecFor(format), stored);
}

function originOf({ role, sender, timestamp = Number.NaN }: Message): Origin {
  return { role, ...(sender && { speaker: sender }), date: dateOf(timestamp) };
}

/** The messages that one search looks at, each read once. */
export class Originals {
  readonly #store: Store;
  readonly #session: SessionRecord;
  readonly #messages = new Map<number, Message | undefined>();

  constructor(store: Store, session: SessionRecord) {
    this.#store = store;
    this.#session = session;
  }

  async at(seq: number): Promise<Original> {
    const message = await this.#message(seq);
    if (!message) return { origin: { role: "" }, text: "", hasEcho: false };
    const texts: string[] = [];
    let hasEcho = false;
    for (const part of message.parts) {
      const text = flatText({ role: message.role, parts: [part] });
      const isEcho = await this.#isEcho(part, seq);
      hasEcho ||= isEcho;
      if (text) texts.push(isEcho ? " ".repeat(text.length) : text);
    }
    return { origin: originOf(message), text: texts.join("\n"), hasEcho };
  }

  async #isEcho(part: Part, seq: number): Promise<boolean> {
    if (part.type === "call") return RECALL_TOOL.test(part.name);
    if (part.type !== "result") return false;
    for (let earlier = seq; earlier >= Math.max(1, seq - MAX_PARALLEL_CALLS); earlier--) {
      const message = await this.#message(earlier);
      const calls = message ? partsOf(message, "call").filter(({ id }) => id === part.callId) : [];
      if (calls.length > 0) return calls.every(({ name }) => RECALL_TOOL.test(name));
    }
    return false;
  }

  async #message(seq: number): Promise<Message | undefined> {
    if (!this.#messages.has(seq)) {
      const [stored] = await this.#store.messages(this.#session.head, { from: seq, to: seq });
      this.#messages.set(seq, stored && decode(this.#session, stored));
    }
    return this.#messages.get(seq);
  }
}
