import type { Format } from "../conversation/codec.ts";
import type { Message } from "../conversation/message.ts";
import { leadingSystem } from "../conversation/view.ts";
import { ThroughlineError } from "../error.ts";
import { codecFor } from "../formats/codecs.ts";
import { harnessOfPrompt } from "../harnesses/recognise.ts";
import type { Tip } from "./entries.ts";
import { chainHash, promptHash } from "./hashes.ts";
import { holds, type Log } from "./log.ts";
import { readNumbered } from "./messages.ts";
import type { RecentHistories } from "./recent-histories.ts";
import type { State } from "./state.ts";

/** A conversation as its client has just sent it. */
export interface History {
  readonly owner: string;
  /** Without it, the session is found from the messages. */
  readonly id?: string;
  /** Whose session it was before its client named an end user. */
  readonly formerOwner?: string;
  readonly format: Format;
  /** The opening system messages, which may change with every request and so are not part of the session. */
  readonly system: readonly Message[];
  /** Identifies the whole system prompt, in the messages and beside them. */
  readonly prompt: string;
  /** The session's first messages, if the client sends them ahead of those that it has dropped. */
  readonly opening: readonly Message[];
  /** Numbered from `dropped + 1`. */
  readonly messages: readonly Message[];
  /** `hashes[i]` identifies `messages[0]` to `messages[i]`. */
  readonly hashes: readonly string[];
  /** How many of the session's first messages the client has left out. It is 0 until the history is stored. */
  readonly dropped: number;
  /** Where it ends in the session. The hash is not the last of `hashes` if the client dropped or cleared anything. */
  readonly tip: Tip;
}

export async function readHistory(
  raws: readonly unknown[],
  from: Pick<History, "owner" | "formerOwner" | "id" | "format"> & {
    readonly system?: unknown;
    readonly harness?: string;
  },
  recent: RecentHistories,
): Promise<History> {
  const { owner, formerOwner, id, format } = from;
  const codec = codecFor(format);
  const first = raws.findIndex((raw) => !/^(?:system|developer)$/.test(Object(raw).role));
  const leading = raws.slice(0, first < 0 ? raws.length : first);
  const system = leadingSystem(leading.map((raw, index) => readNumbered(codec, { raw }, index + 1)));
  const harness = from.harness ?? harnessOfPrompt(from.system, system);
  const envelope = harness ? { harness } : undefined;
  const { messages, hashes } = await recent.read(`${owner}\0${id}`, codec, raws.slice(system.length), envelope);
  const tip = { seq: hashes.length, hash: hashes.at(-1) ?? "" };
  const prompt = promptHash(from.system, system);
  return { owner, formerOwner, id, format, system, prompt, opening: [], messages, hashes, dropped: 0, tip };
}

/** The same history, knowing that its client left out the session's first `dropped` messages. */
export function withDropped(history: History, dropped: number): History {
  if (dropped === history.dropped) return history;
  const messages = history.messages.map((message, index) => ({ ...message, seq: dropped + index + 1 }));
  return { ...history, dropped, messages, tip: { ...history.tip, seq: dropped + messages.length } };
}

/** The same history, with its first `length` messages set apart as its opening. */
export function withOpening(history: History, length: number): History {
  if (length === 0) return history;
  const { messages, hashes, tip } = history;
  return {
    ...history,
    opening: messages.slice(0, length),
    messages: messages.slice(length).map((message, index) => ({ ...message, seq: index + 1 })),
    hashes: hashes.slice(length),
    tip: { ...tip, seq: tip.seq - length },
  };
}

/** The history with a reply after it. */
export function withReply(history: History, reply: readonly Message[]): History {
  const codec = codecFor(history.format);
  const hashes = [...history.hashes];
  let { tip } = history;
  for (const message of reply) {
    hashes.push(chainHash(codec, hashes.at(-1) ?? "", message));
    tip = { seq: tip.seq + 1, hash: chainHash(codec, tip.hash, message) };
  }
  return { ...history, hashes, tip, messages: [...history.messages, ...reply] };
}

/** Whether a history resends all of the one that ends at `tip`, unchanged. */
export function resends({ hashes }: History, tip: Tip): boolean {
  return tip.hash === (tip.seq === 0 ? "" : hashes[tip.seq - 1]);
}

/**
 * The state with the client's own copies of the messages, which carry today's cache markers and may lack their
 * thinking or a cleared result. A copy that says the same keeps the stored reading, whose size is already known.
 */
export function withHistory(state: State, history: History): State {
  const { context } = state;
  const { dropped } = history;
  const isUnchanged = history.tip.hash === history.hashes.at(-1);
  const copyOf = (stored: Message | undefined, own: Message): Message =>
    stored && isUnchanged && stored.parts.length === own.parts.length
      ? { ...stored, raw: own.raw }
      : { ...own, timestamp: own.timestamp ?? stored?.timestamp };

  const first = context.messages[0]?.seq ?? 0;
  const messages = history.messages
    .slice(Math.max((context.checkpoint?.through ?? 0) - dropped, 0))
    .map((own) => copyOf(context.messages[own.seq - first], own));
  const retained = context.retained.map((stored) =>
    copyOf(stored, history.messages[stored.seq - dropped - 1] ?? stored),
  );
  return { ...state, context: { ...context, retained: context.checkpoint ? retained : history.opening, messages } };
}

/** A log as one request sees it. It throws `conflict` once another request has taken the session elsewhere. */
export function seenBy(history: History, log: Log): Log {
  async function own(state: State): Promise<State> {
    const isAhead = (state.context.checkpoint?.through ?? 0) > history.tip.seq;
    if (!isAhead && (await holds(log, state, history.tip))) return withHistory(state, history);
    const remedy = "Give each chat its own id.";
    throw new ThroughlineError("conflict", `Other requests keep replacing this session's history. ${remedy}`);
  }
  return {
    key: log.key,
    read: async () => own(await log.read()),
    write: async (change) => own(await log.write(change)),
    hashAt: (state, seq) => log.hashAt(state, seq),
    originals: (state, range) => log.originals(state, range),
    digest: (state, through) => log.digest(state, through),
    notes: (state) => log.notes(state),
  };
}
