import { LRUCache } from "lru-cache";
import { Drafter } from "../compact/drafter.ts";
import { Flusher } from "../compact/flusher.ts";
import type { Source } from "../compact/plan.ts";
import { CACHE_BYTES, RecentHistories } from "../log/recent-histories.ts";
import { StoredLog } from "../log/stored-log.ts";
import type { Services } from "../services/services.ts";
import { nameOfKey, type SessionKey, type Store } from "../store/store.ts";
import { Outage } from "./outage.ts";

/** What works on one stored session in this process. */
export interface OpenSession extends Source {
  readonly log: StoredLog;
  readonly drafter: Drafter;
  readonly flusher: Flusher;
  /** The hashes of the histories with no id whose turns are under way. */
  readonly awaited: Set<string>;
}

/** What a session is taken to hold until a turn has shown its size: a full window. */
const UNKNOWN_BYTES = 1_000_000;
/** What it holds besides its messages, and for each of their tokens. */
const SESSION_BYTES = 32_000;
const TOKEN_BYTES = 4;

function bytesHeldBy({ log: { lastKnown } }: OpenSession): number {
  const tokens = lastKnown?.latest.call?.data.tokens;
  if (!lastKnown || tokens === undefined) return UNKNOWN_BYTES;
  return Math.min(SESSION_BYTES + Math.max(lastKnown.bytes, Math.ceil(tokens * TOKEN_BYTES)), CACHE_BYTES);
}

/** All that one engine holds in memory. It is only a cache, so any replica can serve any turn. */
export class OpenSessions {
  readonly services: Services;
  readonly store: Store;
  readonly histories = new RecentHistories();
  readonly outage: Outage;
  /** One that falls out while it writes a summary is kept for as long as that work holds it. */
  readonly #working = new Map<string, OpenSession>();
  readonly #open = new LRUCache<string, OpenSession>({
    maxSize: CACHE_BYTES,
    sizeCalculation: bytesHeldBy,
    dispose: (session, name, reason) => {
      if (reason !== "evict" || session.drafter.writingThrough === undefined) return;
      this.#working.set(name, session);
      void session.drafter.settled().then(() => this.#working.delete(name));
    },
  });

  constructor(services: Services, store: Store) {
    this.services = services;
    this.store = store;
    this.outage = new Outage(services, store, () => [...this.#open.values()].map(({ log }) => log));
  }

  get(key: SessionKey): OpenSession {
    const name = nameOfKey(key);
    const known = this.#open.get(name);
    if (known) return known;
    const session = this.#working.get(name) ?? this.#create({ owner: key.owner, id: key.id });
    this.#open.set(name, session);
    return session;
  }

  /** Takes note of the session's size after a turn. One that then falls out is simply read again. */
  weigh(session: OpenSession): void {
    const name = nameOfKey(session.log.key);
    if (this.#open.peek(name) !== session) return;
    this.#open.delete(name);
    this.#open.set(name, session);
  }

  /** Stops the session's background work and drops its text from memory. */
  async drop(key: SessionKey): Promise<void> {
    const name = nameOfKey(key);
    const session = this.#open.peek(name) ?? this.#working.get(name);
    this.#open.delete(name);
    this.#working.delete(name);
    this.histories.clear();
    this.outage.clear();
    await Promise.all([session?.drafter.stop(), session?.flusher.stop()]);
  }

  #create(key: SessionKey): OpenSession {
    const { services } = this;
    const log = new StoredLog(this.store, key, services.now);
    return {
      services,
      log,
      drafter: new Drafter(services, log),
      flusher: new Flusher({ services, log }),
      awaited: new Set(),
    };
  }
}
