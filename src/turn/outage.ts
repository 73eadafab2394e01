import { LRUCache } from "lru-cache";
import type { Source } from "../compact/plan.ts";
import { settleWithin } from "../deadline.ts";
import { hasCode, messageOf } from "../error.ts";
import { stateSharedWith } from "../log/fork.ts";
import { type History, resends, withHistory } from "../log/history.ts";
import { ScratchLog } from "../log/scratch-log.ts";
import { isGenerated } from "../log/session-ids.ts";
import { emptyState, type State } from "../log/state.ts";
import type { Services } from "../services/services.ts";
import type { Store } from "../store/store.ts";

/** Work that takes longer than this has the store asked whether it is the cause. */
const PATIENCE_MILLISECONDS = 1_000;
const PING_MILLISECONDS = 500;
/** How long a request waits to learn whether a store that was down is back. */
const RECHECK_MILLISECONDS = 100;
/** Each holds a whole history. */
const MOST_STAND_INS = 64;
const STAND_IN_MILLISECONDS = 10 * 60_000;

/** Lets a request whose client holds the history go through while the store is locked, full or away. */
export class Outage {
  readonly #services: Services;
  readonly #store: Store;
  readonly #storedLogs: () => readonly { readonly lastKnown?: State }[];
  /** They keep a view the same from one request to the next, as the provider's cache and signed thinking need. */
  readonly #standIns = new LRUCache<State, ScratchLog>({
    max: MOST_STAND_INS,
    ttl: STAND_IN_MILLISECONDS,
    ttlAutopurge: true,
  });
  #isDown = false;
  /** Settles when all the work that was given up on has ended. */
  #abandoned: Promise<unknown> = Promise.resolve();

  constructor(services: Services, store: Store, storedLogs: () => readonly { readonly lastKnown?: State }[]) {
    this.#services = services;
    this.#store = store;
    this.#storedLogs = storedLogs;
  }

  /**
   * Runs `work`, or `instead` as soon as the store turns out to be unusable. Slow work alone doesn't show that, since
   * it may be waiting for a model. Work that is given up on goes on, and may yet store what it was storing.
   */
  async guard<T>(history: History, work: () => Promise<T>, instead: () => Promise<T>): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    const stalled = new Promise<never>((_, reject) => {
      timer = setInterval(() => this.#store.ping(PING_MILLISECONDS).catch(reject), PATIENCE_MILLISECONDS);
    });
    const working = this.#isDown ? this.#recheck().then(work) : work();
    try {
      return await Promise.race([stalled, working]);
    } catch (error) {
      if (!hasCode(error, "store_failed") || this.#services.closing.aborted) throw error;
      this.#isDown = true;
      this.#abandoned = Promise.allSettled([this.#abandoned, working]).then(() => {});
      const session = { owner: history.owner, id: history.id ?? "" };
      this.#services.report({ type: "store-unavailable", session, reason: messageOf(error) });
    } finally {
      clearInterval(timer);
    }
    return instead();
  }

  /** The conversation in memory, going on from its last known view if it has one. No summary is written for it. */
  standIn(given: History): { source: Source; state: State; history: History } {
    const history = { ...given, tip: { seq: given.tip.seq, hash: given.hashes.at(-1) ?? "" } };
    const { owner, id = "", format, prompt, messages, tip } = history;
    const known = this.#lastKnown(history) ?? emptyState({ owner, id }, format);
    // A request with no id that adds nothing may be a stranger's identical one, so it learns no id.
    const record = {
      ...known.record,
      id: tip.seq > known.tip.seq ? known.record.id : id,
      prompt,
      head: { ...known.record.head, seq: tip.seq },
    };
    const state = withHistory({ ...known, record, tip }, history);
    const log = new ScratchLog(state, messages);
    this.#standIns.set(state, log);
    return { source: { services: this.#services, log }, state, history };
  }

  clear(): void {
    this.#standIns.clear();
  }

  async #recheck(): Promise<void> {
    await this.#store.ping(RECHECK_MILLISECONDS);
    // A write that waited for the lock holds an older history. Coming second, it would split or rewind the session.
    await settleWithin({ milliseconds: PATIENCE_MILLISECONDS }, this.#abandoned);
    this.#isDown = false;
  }

  /**
   * With no store to prove more, the history has to resend all of the conversation under its system prompt. With an id,
   * it is enough that it has all that the checkpoint was made from.
   */
  #lastKnown(history: History): State | undefined {
    const { owner, id, prompt, hashes } = history;
    const isSame = ({ record, tip }: State): boolean => {
      const isUnnamed = record.id === "" || isGenerated(record.id);
      const isNamed = id === undefined ? isUnnamed && record.prompt === prompt : record.id === id;
      return isNamed && record.owner === owner && record.format === history.format && tip.seq > 0;
    };
    const states = [...this.#standIns.values(), ...this.#storedLogs()].flatMap(({ lastKnown }) => lastKnown ?? []);
    const own = states.filter(isSame).sort((a, b) => b.tip.seq - a.tip.seq);
    for (const state of own) {
      const found = resends(history, state.tip) ? state : id !== undefined && stateSharedWith(state, hashes);
      if (!found) continue;
      for (const [key, log] of this.#standIns) if (log.lastKnown === state) this.#standIns.delete(key);
      return found;
    }
    return undefined;
  }
}
