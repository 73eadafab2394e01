import type { Message } from "../conversation/message.ts";
import { type Context, lastSeq } from "../conversation/view.ts";
import { hasCode, ThroughlineError } from "../error.ts";
import { readIncoming } from "../log/messages.ts";
import type { State } from "../log/state.ts";
import { recallAt } from "../recall/recall-at.ts";
import type { Recall } from "../recall/tools.ts";
import type { CompactResult, ModelRequest, Reply } from "../request/options.ts";
import { outputCap } from "../request/output.ts";
import { type Begun, beginOffline } from "./begin.ts";
import { callFor } from "./call.ts";
import { type Failure, failureIn, type Overflow, overflowBehind } from "./failure.ts";
import type { OpenSessions } from "./open-sessions.ts";
import { recordReply, recordResent } from "./record.ts";
import { blindGuess, keepTrial, learnWindow, recoverFrom } from "./recovery.ts";
import { outgoing } from "./view.ts";

const MOST_RETRIES = 4;

/**
 * One model call, step by step, for a host that owns its loop. Send `messages`; if that fails, ask `recover` whether
 * to send them again; hand the reply to `finish`.
 *
 * @example
 * const turn = await engine.begin({ session, format, messages });
 * for (;;) {
 *   try {
 *     const reply = await callModel(turn.messages);
 *     if (await turn.recoverFromReply(reply)) continue;
 *     await turn.finish(reply);
 *     return reply;
 *   } catch (error) {
 *     if (!(await turn.recover(error))) throw error;
 *   }
 * }
 */
export class Turn<M = unknown> implements ModelRequest<M> {
  readonly #sessions: OpenSessions;
  #begun: Begun;
  /** How the session stood before this turn changed anything, where the host may ask what it changed. */
  readonly #before: { readonly state: State; readonly tokens: number } | undefined;
  #attempt: number;
  #isDelivered = false;
  #isFinished = false;
  #hasRepeated = false;
  #guess: number | undefined;

  constructor(sessions: OpenSessions, begun: Begun, { before, attempt = 0 }: TurnStart = {}) {
    this.#sessions = sessions;
    this.#begun = begun;
    this.#before = before;
    this.#attempt = attempt;
  }

  get messages(): M[] {
    return outgoing(this.#begun.view).messages as M[];
  }

  get changed(): boolean {
    return outgoing(this.#begun.view).changed;
  }

  get session(): string {
    return this.#begun.source.log.key.id;
  }

  get maxOutputTokens(): number | undefined {
    return outputCap(this.#begun.view);
  }

  get tokens(): number {
    return this.#begun.view.tokens;
  }

  get window(): number {
    return this.#begun.view.budget.window;
  }

  get recall(): Recall {
    const { state } = this.#begun.view;
    const head = { ...state.record.head, seq: lastSeq(state.context) };
    return recallAt(this.#sessions.store, { ...state.record, head });
  }

  /** What the view is made from, for a host that has to build it out of its own copies of the messages. */
  get context(): Context {
    return this.#begun.view.state.context;
  }

  /** What a turn that was begun on a `Session` has changed in its view, for a host that reports that itself. */
  get compaction(): CompactResult {
    const { state, tokens: tokensAfter } = this.#begun.view;
    if (!this.#before || this.#before.state.shapeId === state.shapeId) return { compacted: false };
    const { text: summary = "", through = 0 } = state.context.checkpoint ?? {};
    return { compacted: true, summary, through, tokensBefore: this.#before.tokens, tokensAfter };
  }

  readonly delivered = (): void => {
    this.#isDelivered = true;
  };

  /** Takes what the call threw. True if the request has been changed so that it is worth sending again. */
  async recover(error: unknown): Promise<boolean> {
    const failure = this.#isFinished ? undefined : failureIn(error, this.#begun.view);
    let isRecovered = false;
    try {
      isRecovered = failure !== undefined && (await this.#recoverFrom(failure));
      if (!isRecovered && failure?.kind === "overflow") await this.#learn(failure);
      return isRecovered;
    } finally {
      if (!isRecovered) this.#release();
    }
  }

  /** The same for a reply, since some servers answer an overflow with an empty one, or from a part of the prompt. */
  async recoverFromReply(reply: Reply): Promise<boolean> {
    const overflow = overflowBehind(reply, this.#read(reply), this.#begun.view);
    if (!overflow || !this.#mayRetry()) return false;
    if (overflow.doubtful && this.#attempt === 0 && !this.#hasRepeated) {
      // Models also give an empty reply by chance, while a full window answers the same request in the same way.
      this.#hasRepeated = true;
      return true;
    }
    // An empty reply is only a hint, so it is worth one recovery and no more.
    return (this.#attempt === 0 || overflow.guess !== undefined) && this.#recoverFrom(overflow);
  }

  /** Stores the reply with its usage, and starts the next summary in the background if it is due. */
  async finish(reply: Reply): Promise<void> {
    if (this.#isFinished) throw new ThroughlineError("invalid_input", "This turn is finished. Begin another.");
    this.#isFinished = true;
    try {
      await this.#keepTrial();
      const { view, session } = this.#begun;
      const written = this.#read(reply);
      const overflow = overflowBehind(reply, written, view);
      await this.#learn({ guess: overflow ? overflow.guess : this.#guess });
      if (reply.usage && !overflow)
        this.#begun.source.services.models.answered(view.request.model, reply.usage.input + reply.usage.output);
      if (!session) return;

      const said = (written ?? []).filter(({ parts }) => parts.length > 0);
      const first = lastSeq(view.state.context) + 1;
      const messages = said.map((message, index) => ({ ...message, seq: first + index }));
      const answer = { view, reply: messages, call: callFor(view, reply.usage, !overflow) };
      const { history } = view.request;
      if (!history) return await recordReply(session, answer);
      const home = await this.#withoutFailing(() => recordResent(this.#sessions, session, history, answer));
      if (home && home !== session) this.#begun = { ...this.#begun, source: home };
    } finally {
      this.#release();
    }
  }

  #read({ messages }: Reply): Message[] | undefined {
    const incoming = messages?.map((raw) => ({ raw }));
    return incoming && readIncoming(this.context.codec, incoming, 1);
  }

  #mayRetry(): boolean {
    return !this.#isDelivered && this.#attempt < MOST_RETRIES && !this.#begun.view.request.signal?.aborted;
  }

  async #recoverFrom(failure: Failure): Promise<boolean> {
    if (!this.#mayRetry()) return false;
    const sent = this.#begun.view;
    const attempt = this.#attempt++;
    const recovered = async (begun: Begun): Promise<Begun | undefined> => {
      const view = await recoverFrom(begun.source, begun.view, failure, attempt);
      return view && { ...begun, view };
    };
    const { request } = sent;
    const { history } = request;
    const next =
      history && this.#begun.session
        ? await this.#withoutFailing(
            () => recovered(this.#begun),
            async () => recovered(await beginOffline(this.#sessions, request, history)),
          )
        : await recovered(this.#begun);
    if (!next) return false;
    if (!next.session) this.#release();
    this.#begun = next;
    this.#guess = blindGuess(failure, sent) ?? this.#guess;
    return true;
  }

  async #keepTrial(): Promise<void> {
    const { source, view } = this.#begun;
    const kept = view.isTrial ? await this.#withoutFailing(() => keepTrial(source, view)) : undefined;
    if (kept) this.#begun = { ...this.#begun, view: kept };
  }

  async #learn(overflow: Partial<Overflow>): Promise<void> {
    const { source, view } = this.#begun;
    if (overflow.limit === undefined && overflow.guess === undefined) return;
    await this.#withoutFailing(() => learnWindow(source, view.request, overflow));
  }

  /**
   * Where the client holds the history, nothing that becomes of its session may fail the turn: not a store that is
   * down, another request that has overtaken it, or its being forgotten. The client sends it all again anyway.
   */
  async #withoutFailing<T>(work: () => Promise<T>, offline?: () => Promise<T>): Promise<T | undefined> {
    const { history } = this.#begun.view.request;
    if (!history || !this.#begun.session) return work();
    try {
      return await this.#sessions.outage.guard<T | undefined>(history, work, async () => offline?.());
    } catch (error) {
      if (hasCode(error, "conflict") || hasCode(error, "not_found")) return undefined;
      throw error;
    }
  }

  #release(): void {
    const { session, view } = this.#begun;
    if (!session) return;
    session.awaited.delete(view.request.history?.tip.hash ?? "");
    this.#sessions.weigh(session);
  }
}

export interface TurnStart {
  readonly before?: { readonly state: State; readonly tokens: number };
  /** How many recoveries the host has made already. */
  readonly attempt?: number;
}
