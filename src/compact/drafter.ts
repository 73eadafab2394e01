import { lastSeq, viewOf } from "../conversation/view.ts";
import { settleWithin, timedOut, withDeadline } from "../deadline.ts";
import { messageOf } from "../error.ts";
import { entry } from "../log/entries.ts";
import { withLease } from "../log/lease.ts";
import { writeIfHeld } from "../log/log.ts";
import type { State } from "../log/state.ts";
import type { StoredLog } from "../log/stored-log.ts";
import type { Budget } from "../request/budget.ts";
import { sizeOf } from "../request/size.ts";
import type { Services } from "../services/services.ts";
import type { Lease } from "../store/store.ts";
import { unattended } from "../unattended.ts";
import { type Backoff, backOff } from "./backoff.ts";
import { cachedReach } from "./cached-reach.ts";
import { coveredCut } from "./covered-cut.ts";
import { writeDraft } from "./draft.ts";
import type { Plan, Source } from "./plan.ts";

interface Running {
  readonly through: number;
  readonly cancel: AbortController;
  /** Resolves when the draft is stored or has failed. It never rejects. */
  readonly done: Promise<void>;
}

/** How long a turn waits for a summariser whose last attempt failed. */
const GRACE_MILLISECONDS = 500;
const MOST_ROUNDS = 3;

/** All the tokens that a session has taken in, compacted or not. */
function totalTokens({ compaction, context }: State, budget: Budget): number {
  return (compaction?.removed ?? 0) + sizeOf(budget, viewOf(context));
}

/** Writes one session's summaries off the turn's path, one at a time, and backs off while they fail. */
export class Drafter {
  readonly #services: Services;
  readonly #log: StoredLog;
  #running: Running | undefined;
  #backoff: Backoff | undefined;
  #isStopped = false;

  constructor(services: Services, log: StoredLog) {
    this.#services = services;
    this.#log = log;
  }

  /** The last message that the draft in progress reads. */
  get writingThrough(): number | undefined {
    return this.#running?.through;
  }

  get hasFailed(): boolean {
    return this.#backoff !== undefined;
  }

  /** False after a hang, and after a failure that the background is retrying: no turn waits long for it then. */
  get isTrusted(): boolean {
    return !this.#backoff || !(this.#backoff.hung || this.#services.config.compaction.background);
  }

  mayAsk(state: State, budget: Budget): boolean {
    if (!this.#backoff) return true;
    const { untilTokens, untilTime, lapsesAt } = this.#backoff;
    const now = this.#services.now();
    return now >= untilTime && (now >= lapsesAt || totalTokens(state, budget) >= untilTokens);
  }

  /** Starts a draft on the request that has just been answered. */
  prepare(plan: Plan): void {
    void this.#start({ ...plan, through: cachedReach(plan) }, true);
  }

  /** Starts a draft up to `plan.through`, unless one is being written. */
  #start(plan: Plan, isCached: boolean): Promise<void> {
    if (this.#running) return this.#running.done;
    const { closing, report, detach } = this.#services;
    const cancel = new AbortController();
    const stop = (): void => cancel.abort();
    if (closing.aborted || this.#isStopped) stop();
    closing.addEventListener("abort", stop);
    const done = unattended(() => this.#write(plan, isCached, cancel.signal))
      .catch((error: unknown) => {
        if (cancel.signal.aborted) return;
        this.#fail(plan, error);
        report({ type: "summary-failed", session: this.#log.key, reason: messageOf(error) });
      })
      .finally(() => {
        closing.removeEventListener("abort", stop);
        this.#running = undefined;
      });
    detach(done);
    this.#running = { through: plan.through, cancel, done };
    return done;
  }

  /** Waits, up to the summary deadline, for the draft in progress and then if need be for one that reaches the cut. */
  async waitFor(plan: Plan, { log }: Source, isFull: boolean): Promise<void> {
    const { signal, config } = plan.request;
    if (!this.isTrusted) {
      const attempt = this.#startFor(plan);
      return this.#backoff?.hung ? undefined : settleWithin({ milliseconds: GRACE_MILLISECONDS, signal }, attempt);
    }
    try {
      await withDeadline({ milliseconds: config.compaction.timeoutSeconds * 1000, signal }, async (waiting) => {
        let { state } = plan;
        for (let round = 0; round < MOST_ROUNDS && !waiting.aborted; round++) {
          await this.#startFor({ ...plan, state });
          state = await log.read();
          if (this.hasFailed || state.shapeId !== plan.state.shapeId) return;
          if (coveredCut(state, plan.budget, plan.through, isFull) !== undefined) return;
        }
      });
    } catch (error) {
      if (signal?.aborted || !timedOut(error)) throw error;
      if (this.#running) this.#fail(plan, error);
    }
  }

  /** The summariser has answered, so earlier failures no longer count. */
  trust(): void {
    this.#backoff = undefined;
  }

  async settled(): Promise<void> {
    await this.#running?.done;
  }

  cancel(): Promise<void> {
    this.#running?.cancel.abort();
    return this.settled();
  }

  /** For a session that is being forgotten: no model is sent any of it from now on. */
  stop(): Promise<void> {
    this.#isStopped = true;
    return this.cancel();
  }

  /** Runs `work` as the only one, in any process, that may have this session summarised. */
  exclusively<T>(signal: AbortSignal, work: (lease: Lease) => Promise<T>): Promise<T> {
    const onError = (error: unknown): void =>
      this.#services.logger.warn({ session: this.#log.key.id, reason: messageOf(error) }, "lease not kept");
    return withLease(this.#log, { signal, onError }, work);
  }

  /** The provider has cached the last request, so a summary of all of it costs no more than one up to the cut. */
  #startFor(plan: Plan): Promise<void> {
    const { state, request, trigger, through } = plan;
    const last = state.latest.call?.data;
    const cached = trigger !== "overflow" && last?.standing === state.shapeId && last.model === request.model;
    if (!cached) return this.#start(plan, false);
    const reach = cachedReach({ ...plan, through: Math.min(last.seq, lastSeq(state.context)) });
    return this.#start({ ...plan, through: Math.max(through, reach) }, true);
  }

  #fail({ state, budget }: Plan, error: unknown): void {
    const progress = { tokens: totalTokens(state, budget), threshold: budget.threshold, now: this.#services.now() };
    this.#backoff = backOff(this.#backoff, error, progress);
  }

  #write(plan: Plan, isCached: boolean, signal: AbortSignal): Promise<void> {
    const log = this.#log;
    const { state, through } = plan;
    return this.exclusively(signal, async (lease) => {
      signal.throwIfAborted();
      // Whoever held the lease before may have done this very work.
      const { latest, compaction } = await log.read();
      if (latest.draft?.data?.narrative.through !== state.latest.draft?.data?.narrative.through) return;
      if (compaction?.number !== state.compaction?.number && !compaction?.checkpoint.degraded) return;

      const { draft, entries } = await writeDraft(plan, { services: this.#services, log }, { signal, isCached });
      this.trust();
      await writeIfHeld(log, state, through, { entries: [...entries, entry("draft", draft)], lease });
    });
  }
}
