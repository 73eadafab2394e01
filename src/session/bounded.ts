import { LRUCache } from "lru-cache";
import { messageOf } from "../error.ts";
import type { Reply, RequestOptions } from "../request/options.ts";
import { nameOfKey, type SessionKey } from "../store/store.ts";
import type { TurnOptions } from "../turn/run-turn.ts";
import type { Turn } from "../turn/turn.ts";
import type { Conversation, Engine } from "./engine.ts";

export interface Bounds {
  readonly sessions: number;
  /** Of stored messages, roughly: a character counts as a byte. */
  readonly bytes: number;
}

interface Usage {
  readonly key: SessionKey;
  /** All that the session has stored, and the part of it that is its present history. */
  stored: number;
  live: number;
  messages: number;
  turns: number;
}

const BOUNDS: Bounds = { sessions: 1_000, bytes: 64 * 2 ** 20 };
/** What a turn stores beside its messages. */
const TURN_BYTES = 1_000;

function bytesOf(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (ArrayBuffer.isView(value)) return value.byteLength;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce<number>((sum, inner) => sum + bytesOf(inner), 0);
}

/** A history that hasn't simply grown was edited or cut, and may have been stored anew. */
function count(usage: Usage, messages: readonly unknown[]): void {
  const grown = messages.length > usage.messages;
  const added = bytesOf(grown ? messages.slice(usage.messages) : messages) + TURN_BYTES;
  usage.stored += added;
  usage.live = grown ? usage.live + added : added;
  usage.messages = messages.length;
}

/**
 * Makes the store of an engine a cache, for callers that resend their whole history. A session that was dropped
 * starts again from that history, at the cost of one summary.
 */
export function bounded(engine: Engine, bounds: Bounds = BOUNDS): Engine {
  /** Sessions in mid-turn, which can't be dropped. */
  const busy = new Map<string, Usage>();
  /** Dropped, and waiting for the sweep. */
  const due = new Map<string, Usage>();
  const forgetting = new Map<string, Promise<unknown>>();
  let sweep: Promise<void> = Promise.resolve();
  const idle = new LRUCache<string, Usage>({
    max: bounds.sessions,
    maxSize: bounds.bytes,
    // The latest stays however large it is.
    sizeCalculation: ({ stored }) => Math.min(stored, bounds.bytes),
    dispose(usage, name, reason) {
      if (reason === "evict") drop(name, usage);
    },
  });

  async function forgetDue(): Promise<void> {
    if (due.size === 0) return;
    const keys = Array.from(due.values(), ({ key }) => key);
    const done = engine
      .forget(keys, { keepFiles: true })
      .catch((error: unknown) => process.emitWarning(`Throughline couldn't drop old sessions. ${messageOf(error)}`));
    for (const name of due.keys()) forgetting.set(name, done);
    due.clear();
    await done;
    forgetting.clear();
  }

  function drop(name: string, usage: Usage): void {
    due.set(name, usage);
    sweep = sweep.then(forgetDue);
  }

  function enter(options: Conversation<unknown>, id: string): Usage {
    const key = { owner: options.owner ?? "", id };
    const name = nameOfKey(key);
    const fresh = { key, stored: 0, live: 0, messages: 0, turns: 0 };
    const usage = busy.get(name) ?? idle.peek(name) ?? due.get(name) ?? fresh;
    idle.delete(name);
    due.delete(name);
    busy.set(name, usage);
    usage.turns++;
    count(usage, options.messages);
    return usage;
  }

  function leave(usage: Usage): void {
    if (--usage.turns > 0) return;
    const name = nameOfKey(usage.key);
    busy.delete(name);
    const isMostlyDead = usage.stored > bounds.bytes && usage.live * 2 <= usage.stored;
    if (isMostlyDead) drop(name, usage);
    else idle.set(name, usage);
  }

  /** Only a turn that names a session which is just being erased waits. Any other goes through whatever is dropped. */
  const ownErasure = ({ owner = "", session: id }: Conversation<unknown>): Promise<unknown> | undefined =>
    id === undefined ? undefined : forgetting.get(nameOfKey({ owner, id }));

  async function turn<R extends Reply>(options: Conversation & TurnOptions<R>): Promise<R> {
    await ownErasure(options);
    let usage: Usage | undefined;
    try {
      return await engine.turn({
        ...options,
        call: (request) => {
          usage ??= enter(options, request.session);
          return options.call(request);
        },
      });
    } finally {
      if (usage) leave(usage);
    }
  }

  /** A turn in steps may never end, so it holds no session back. */
  async function begin<M>(options: Conversation<M> & RequestOptions<M>): Promise<Turn<M>> {
    await ownErasure(options);
    const begun = await engine.begin<M>(options);
    leave(enter(options, begun.session));
    return begun;
  }

  return {
    ...engine,
    turn,
    begin,
    idle: (milliseconds) => sweep.then(() => engine.idle(milliseconds)),
    close: () => sweep.then(() => engine.close()),
  };
}
