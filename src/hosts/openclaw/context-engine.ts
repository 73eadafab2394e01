import { lastSeq } from "../../conversation/view.ts";
import { messageOf, ThroughlineError } from "../../error.ts";
import type { CompactResult, RequestOptions, Session } from "../../index.ts";
import {
  type AssembleParams,
  type CompactAnswer,
  type CompactParams,
  type EngineParams,
  type Host,
  type HostConfig,
  type Llm,
  PLUGIN_ID,
  type SessionRef,
} from "./api.ts";
import { engineFor } from "./engines.ts";
import { loggerOf, warnOnce } from "./log.ts";
import { project } from "./project.ts";
import {
  agentOf,
  closeOversized,
  type Followed,
  type Following,
  follow,
  isSideRun,
  originOf,
  timeOf,
} from "./sessions.ts";
import { type Settings, settingsOf } from "./settings.ts";
import { chooseModel, hostSummarizer, limitsOf } from "./summarizer.ts";

/** OpenClaw goes on with the turn only after a refusal in one of its own phrases. */
const NOT_YET = "already under target";
const NOTHING = "nothing to compact";

function answerOf(result: CompactResult, reason: string): CompactAnswer {
  if (!result.compacted) return { ok: true, compacted: false, reason };
  const { summary, tokensBefore, tokensAfter } = result;
  return { ok: true, compacted: true, result: { summary, tokensBefore, tokensAfter } };
}

/**
 * What OpenClaw builds for one turn, with its retries, or for one compaction. No callback throws, since OpenClaw would
 * then set the plugin aside until it restarts.
 */
export class ContextEngine {
  readonly info = {
    id: PLUGIN_ID,
    name: "Throughline",
    ownsCompaction: true,
    transcriptSemantics: {
      currentTurnFence: "before-current-turn-entry-v1",
      turnAdvancementIdempotency: "atomic-idempotent-v1",
    },
  };
  readonly #host: Host;
  readonly #config: HostConfig;
  readonly #settings: Settings;
  /** Each callback is told only some of these. */
  #known: { target?: SessionRef["sessionTarget"]; llm?: Llm; model?: string; window?: number; recall?: boolean } = {};
  #followed: Followed | undefined;
  #checked = false;
  #committed = false;

  constructor(host: Host, config: HostConfig) {
    this.#host = host;
    this.#config = config;
    this.#settings = settingsOf(config);
  }

  async bootstrap(params: EngineParams): Promise<{ bootstrapped: boolean }> {
    this.#learn(params, params.runtimeSettings?.limits.promptTokenBudget);
    return { bootstrapped: true };
  }

  async ingest(): Promise<{ ingested: boolean }> {
    return { ingested: false };
  }

  /** Called as a turn begins, and again before each of its model calls. It is never shown the turn in progress. */
  async assemble(params: AssembleParams): Promise<{ messages: unknown[]; estimatedTokens: number }> {
    const { messages, tokenBudget, runtimeSettings, availableTools } = params;
    const { promptTokenBudget, maxOutputTokens } = runtimeSettings?.limits ?? {};
    // Only a budget that has no reserve taken out of it tells the window, and so the size of the turn in progress.
    const window = maxOutputTokens ? undefined : promptTokenBudget;
    const pending = window && tokenBudget ? window - tokenBudget : 0;
    this.#learn(params, window);
    if (availableTools) this.#known.recall = availableTools.has("recall_search") && availableTools.has("recall_read");

    const assembled = await this.#safely("assemble", async () => {
      const session = await (isSideRun(params) ? this.#origin(params) : this.#prepared(params, pending));
      if (!session) return undefined;
      const size = this.#known.window ?? (tokenBudget ?? 0) + (maxOutputTokens ?? 0);
      const { context, tokens } = await session.rejoin({ ...this.#options(params), window: size });
      const newest = await timeOf(session, lastSeq(context));
      return { messages: project(context, messages, { window: size, newest }), estimatedTokens: tokens };
    });
    return assembled ?? { messages, estimatedTokens: 0 };
  }

  /** The transcript is the record, so a turn that is offered twice, or missed, is still stored once. */
  async commitTurn(params: EngineParams): Promise<{ status: "committed" }> {
    this.#learn(params, params.runtimeContext?.tokenBudget);
    if (!isSideRun(params)) await this.#safely("commit", () => this.#follow(params, { settled: true }));
    this.#committed = true;
    return { status: "committed" };
  }

  /** The summary starts here and not in `commitTurn`, which is given no way to call the agent's model. */
  async maintain(params: EngineParams): Promise<{ changed: boolean; bytesFreed: number; rewrittenEntries: number }> {
    if (this.#committed && !isSideRun(params)) {
      this.#committed = false;
      this.#learn(params);
      await this.#safely("record", async () => this.#followed?.session.finishLastTurn(this.#options(params)));
    }
    return { changed: false, bytesFreed: 0, rewrittenEntries: 0 };
  }

  async compact(params: CompactParams): Promise<CompactAnswer> {
    const { trigger, attempt, llm } = params.runtimeContext ?? {};
    const manual = params.compactionTarget === "threshold";
    // Only a recovery within a turn counts its attempts.
    const recovery = attempt !== undefined || trigger === "overflow";
    this.#known = { ...this.#known, target: params.sessionTarget, llm };
    try {
      const session = isSideRun(params) ? undefined : await this.#follow(params, { settled: !recovery });
      if (!session) return answerOf({ compacted: false }, NOTHING);
      // With `compaction.model`, the model and the budget that come with this call are the summariser's.
      if (this.#settings.model !== undefined) this.#known.window ??= (await session.calls()).at(-1)?.window;
      this.#known.window ??= params.tokenBudget;
      const options = { ...this.#options(params), signal: params.abortSignal };
      const hostTokens = params.currentTokenCount;
      if (manual) return answerOf(await session.compact({ ...options, focus: params.customInstructions }), NOTHING);
      if (!recovery)
        return answerOf((await session.begin({ ...options, hostTokens, likeLast: true })).compaction, NOT_YET);
      const turn = await session.rejoin({ ...options, attempt: (attempt ?? 1) - 1 });
      await turn.recover(
        new ThroughlineError("overflow", "The request was too large.", { details: { requested: hostTokens } }),
      );
      await closeOversized(this.#host, params, turn.context);
      return answerOf(turn.compaction, NOTHING);
    } catch (error) {
      this.#report("compact", error);
      // At the threshold there is still room, so the turn may as well be tried.
      if (!manual && !recovery) return answerOf({ compacted: false }, NOT_YET);
      return { ok: false, compacted: false, reason: messageOf(error) };
    }
  }

  #learn({ sessionTarget, runtimeContext, runtimeSettings }: EngineParams, window?: number | null): void {
    const { provider, resolved } = runtimeSettings?.model ?? {};
    const known = this.#known;
    known.target = sessionTarget ?? known.target;
    known.llm = runtimeContext?.llm ?? known.llm;
    known.model = provider && resolved ? `${provider}/${resolved}` : known.model;
    known.window = window ?? known.window;
  }

  #options(ref: SessionRef): RequestOptions {
    const { llm, window, recall, model = this.#followed?.model } = this.#known;
    const { api } = this.#host;
    const chat = { agentId: agentOf(ref), model };
    const { name, named, warning } = chooseModel({ api, config: this.#config }, this.#settings, chat);
    warnOnce(api, warning);
    if (name === undefined) return { model, window, recall, summarizer: false };
    const summarizer: RequestOptions["summarizer"] = async (own) => {
      const limits = { ...(await limitsOf(this.#config, name)), ...(name === model && { window: own }) };
      return hostSummarizer(llm ?? api.runtime.llm, this.#settings, { name, named, ...limits });
    };
    return { model, window, recall, summarizer };
  }

  async #follow(ref: SessionRef, options?: Following): Promise<Session | undefined> {
    const engine = await engineFor(this.#host.api, this.#settings, ref);
    this.#followed = await follow(this.#host, engine, { ...ref, sessionTarget: this.#known.target }, options);
    return this.#followed?.session;
  }

  /** A retry reads no transcript: OpenClaw would show less of it than the overflow has already stored. */
  async #prepared(ref: SessionRef, pending: number): Promise<Session | undefined> {
    const session = this.#followed?.session ?? (await this.#follow(ref, { settled: true }));
    if (!session || this.#known.window === undefined) return session;
    const options = { ...this.#options(ref), pendingTokens: pending, onlyIfFull: this.#checked, likeLast: true };
    await this.#safely("check", () => session.begin(options));
    this.#checked = true;
    return session;
  }

  async #origin(params: AssembleParams): Promise<Session | undefined> {
    if (this.#followed) return this.#followed.session;
    const session = await originOf(await engineFor(this.#host.api, this.#settings, params), params, params.messages);
    this.#followed = session && { session };
    return session;
  }

  async #safely<T>(step: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.#report(step, error);
      return undefined;
    }
  }

  #report(step: string, error: unknown): void {
    loggerOf(this.#host.api).warn({ reason: messageOf(error) }, `${step} failed`);
  }
}
