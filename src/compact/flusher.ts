import { messageOf } from "../error.ts";
import { entry } from "../log/entries.ts";
import { writeIfHeld } from "../log/log.ts";
import { droppedIn, type State } from "../log/state.ts";
import { isRateLimit } from "../models/diagnose.ts";
import { withoutRecurring, withoutSecrets } from "../secrets/known.ts";
import { Bill } from "../summary/bill.ts";
import { askForNotes, writeNotes } from "../summary/flush.ts";
import { askShared } from "../summary/write.ts";
import { openFlushModel, openWriter, sharedRequest, showsAll } from "../summary/writers.ts";
import { newNotes, publishNotes } from "./notes.ts";
import type { Plan, Source } from "./plan.ts";
import { recordSpend } from "./spend.ts";

type Flush = Pick<Plan, "state" | "request" | "through">;

const ATTEMPTS = 3;
const SHARED_SPARE_TOKENS = 1_000;

/** Counts from one compaction to the next. */
const cycleOf = (state: State): number => state.compaction?.number ?? 0;

/** Runs the memory flush as a call of its own, outside the conversation, at most once between two compactions. */
export class Flusher {
  readonly #source: Source;
  #last: { readonly cycle: number; readonly done: Promise<void> } | undefined;
  /** How many flushes in a row have failed, and the first cycle in which the next is tried. */
  #failures = 0;
  #nextCycle = 0;
  readonly #stopped = new AbortController();

  constructor(source: Source) {
    this.#source = source;
  }

  /** Resolves when this cycle's flush is over, however it went. */
  run(flush: Flush): Promise<void> {
    const { services, log } = this.#source;
    const cycle = cycleOf(flush.state);
    if (this.#last?.cycle === cycle) return this.#last.done;
    const isDone = flush.state.latest.flush?.data.cycle === cycle;
    const mayAsk = cycle >= this.#nextCycle || flush.request.manual;
    if (!services.config.compaction.memoryFlush.enabled || isDone || !mayAsk) return Promise.resolve();

    const earlier = this.#last?.done;
    const done = services.traced("flush", { "session.id": log.key.id }, async () => {
      await earlier;
      await this.#flush(flush);
    });
    this.#last = { cycle, done };
    services.detach(done);
    return done;
  }

  /** For a session that is being forgotten: no model is sent any of it, and no note is written, from now on. */
  async stop(): Promise<void> {
    this.#stopped.abort();
    await this.#last?.done;
  }

  async #flush(flush: Flush): Promise<void> {
    const { services, log } = this.#source;
    const signal = AbortSignal.any([services.closing, this.#stopped.signal]);
    for (let attempt = 1; !signal.aborted; attempt++) {
      const bill = new Bill((call) =>
        services.report({ type: "side-call", session: log.key, purpose: "flush", ...call }),
      );
      let usedTokens = 0;
      try {
        const texts = await this.#ask(flush, bill, { signal, mayShare: attempt === 1 });
        if (texts && (await this.#store(flush, texts))) usedTokens = bill.tokens;
        this.#failures = 0;
        return;
      } catch (error) {
        const mayRepeat = attempt < ATTEMPTS && this.#failures === 0 && !isRateLimit(error);
        if (mayRepeat || signal.aborted) continue;
        this.#nextCycle = cycleOf(flush.state) + 2 ** ++this.#failures;
        return services.report({ type: "flush-failed", session: log.key, reason: messageOf(error) });
      } finally {
        await recordSpend(this.#source, flush.state, { calls: bill.calls, tokens: bill.tokens, usedTokens });
        if (usedTokens > 0) services.report({ type: "side-calls-used", session: log.key, tokens: usedTokens });
      }
    }
  }

  /** Undefined when no model is named, or nothing has arrived since the last flush. */
  async #ask(
    { state, request, through }: Flush,
    bill: Bill,
    { signal, mayShare }: { signal: AbortSignal; mayShare: boolean },
  ): Promise<string[] | undefined> {
    const { services, log } = this.#source;
    const settings = services.config.compaction;
    const { model } = settings.memoryFlush;
    // What failed flushes left unread is not read again, so that no attempt costs more than the first.
    const flushed = this.#failures > 0 ? undefined : (await log.read()).latest.flush?.data.through;
    const from = Math.max(flushed ?? state.context.checkpoint?.through ?? 0, droppedIn(state)) + 1;
    if (from > through) return undefined;

    const { digest } = await log.digest(state, from - 1);
    const { messages: span, secrets } = await withoutRecurring(
      await log.originals(state, { from, to: through }),
      digest.secrets,
    );
    const shared =
      mayShare && model === undefined && showsAll(state) ? sharedRequest(state, request, through) : undefined;
    if (shared && shared.spare >= SHARED_SPARE_TOKENS)
      return withoutSecrets(await askForNotes(askShared(bill.shared(shared)), settings, signal), secrets);
    const opened = await (model === undefined ? openWriter(state, request, false) : openFlushModel(request, model));
    return opened && writeNotes(span, { summarizer: bill.summarizer(opened), settings, signal });
  }

  /** False if the messages that the notes were written from have been edited away or forgotten meanwhile. */
  async #store({ state, through }: Flush, texts: readonly string[]): Promise<boolean> {
    const { log } = this.#source;
    const added = await newNotes(this.#source, state, { texts, through });
    const entries = [entry("flush", { cycle: cycleOf(state), through })];
    const isStored = await writeIfHeld(log, state, through, { ...added, entries });
    if (isStored) await publishNotes(this.#source, added.notes);
    return isStored;
  }
}
