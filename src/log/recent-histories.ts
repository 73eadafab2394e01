import { getHeapStatistics } from "node:v8";
import { LRUCache } from "lru-cache";
import type { Codec } from "../conversation/codec.ts";
import type { Envelope, Message, Reading } from "../conversation/message.ts";
import { mapInSlices } from "../pace.ts";
import { chainHash } from "./hashes.ts";
import { readNumbered } from "./messages.ts";
import { bytesIn, matches, snapshotOf, type Trace, traceOf } from "./snapshot.ts";

/** A message of a history that was sent before, read from a snapshot, since a caller may change its own in place. */
interface Link extends Pick<Message, "role" | "parts"> {
  /** The rest of its reading. Most have none, and are far quicker to make again for that. */
  readonly envelope?: Omit<Reading, "role" | "parts">;
  readonly trace: Trace;
  /** The hash of the history before it, and with it. */
  readonly previous: string;
  readonly hash: string;
  readonly bytes: number;
}

/** What each of an engine's two caches of messages may hold: 256 MB of a heap of 4 GB. */
export const CACHE_BYTES = Math.floor(getHeapStatistics().heap_size_limit / 16);

/** What a link costs besides its trace. */
const LINK_BYTES = 400;
/** So many messages in a row tell a chat from others that open alike. */
const KEY_MESSAGES = 4;

function linkOf(codec: Codec, previous: string, message: Message): Link {
  const { role, parts, seq: _, raw, ...rest } = message;
  const envelope = Object.values(rest).some((value) => value !== undefined) ? rest : undefined;
  const trace = traceOf(raw);
  const hash = chainHash(codec, previous, message);
  return { role, parts, envelope, trace, previous, hash, bytes: LINK_BYTES + bytesIn(trace) };
}

function messageOf({ role, parts, envelope }: Link, seq: number, raw: unknown): Message {
  return envelope ? { role, parts, seq, raw, ...envelope } : { role, parts, seq, raw };
}

/**
 * The keys of a history: now, and when it was half as long. Each is made of the messages just before a power of two,
 * which are far enough in to be a chat's own, and stay the same for many turns.
 */
function keysOf(client: string, codec: Codec, raws: readonly unknown[]): string[] {
  const end = 2 ** Math.floor(Math.log2(Math.max(raws.length - KEY_MESSAGES, 1)));
  return [end, Math.ceil(end / 2)].map((to) => {
    const from = Math.max(to - KEY_MESSAGES, 0);
    const messages = raws.slice(from, to).map((raw, index) => readNumbered(codec, { raw }, from + index + 1));
    return `${to} ${messages.reduce((hash, message) => chainHash(codec, hash, message), "")} ${client}`;
  });
}

/**
 * Reads and hashes histories. A client resends nearly the same one on every request, and comparing it with the last
 * is many times faster than reading it again. A message that keeps its reading keeps its token estimate too.
 */
export class RecentHistories {
  readonly #chains = new LRUCache<string, readonly Link[]>({ maxSize: CACHE_BYTES });
  #clearings = 0;

  /** `client` tells apart the senders of histories, as far as that is known. */
  async read(
    client: string,
    codec: Codec,
    raws: readonly unknown[],
    envelope?: Envelope,
  ): Promise<{ messages: Message[]; hashes: string[] }> {
    if (raws.length === 0) return { messages: [], hashes: [] };
    const [key = "", earlierKey = ""] = keysOf(`${envelope?.harness} ${client}`, codec, raws);
    const known = this.#chains.get(key) ?? this.#chains.get(earlierKey) ?? [];
    const clearings = this.#clearings;
    const links: Link[] = [];
    const hashes: string[] = [];
    let bytes = 0;
    const messages = await mapInSlices(raws, (raw, index) => {
      const previous = hashes[index - 1] ?? "";
      let link = known[index];
      if (!link || !matches(link.trace, raw)) {
        link = linkOf(codec, previous, readNumbered(codec, { raw: snapshotOf(raw), envelope }, index + 1));
      }
      const message = messageOf(link, index + 1, raw);
      if (previous !== link.previous) link = { ...link, previous, hash: chainHash(codec, previous, message) };
      links.push(link);
      hashes.push(link.hash);
      bytes += link.bytes;
      return message;
    });
    if (this.#chains.peek(earlierKey) === known) this.#chains.delete(earlierKey);
    if (clearings === this.#clearings) this.#chains.set(key, links, { size: bytes });
    return { messages, hashes };
  }

  /** Drops all the text that it holds, or is reading. */
  clear(): void {
    this.#clearings++;
    this.#chains.clear();
  }
}
