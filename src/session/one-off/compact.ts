import { compact } from "../../compact/pipeline.ts";
import type { Source } from "../../compact/plan.ts";
import type { Config } from "../../config/schema.ts";
import type { Format } from "../../conversation/codec.ts";
import type { Spend } from "../../conversation/entry.ts";
import { formatCount } from "../../conversation/text.ts";
import { viewOf } from "../../conversation/view.ts";
import { ThroughlineError } from "../../error.ts";
import type { State } from "../../log/state.ts";
import { assertRoom, budgetFor, crowds, loggedGauge } from "../../request/budget.ts";
import { asManual, type Request, requestFor } from "../../request/request.ts";
import { sizeAfter, sizeOf } from "../../request/size.ts";
import type { Services } from "../../services/services.ts";
import { scaleOf, unseen } from "../../tokens/gauge.ts";
import type { Transcript } from "../../transcripts/transcript.ts";
import { fit, manualPlan } from "../../turn/fit.ts";
import { rememberSecrets } from "./known-secrets.ts";
import { oneOffServices } from "./services.ts";
import { openInput } from "./source.ts";

export type Progress =
  | { readonly type: "summarizing"; readonly messages: number; readonly calls: number }
  | { readonly type: "warning"; readonly text: string };

export interface OneOffOptions {
  /** The window to fit. It defaults to that of the conversation's model, where that is known. */
  readonly window?: number;
  /** Unless this or the config sets it, no message stays: the work goes on from the checkpoint alone. */
  readonly keepRecentTokens?: number;
  /** What the checkpoint should dwell on. */
  readonly focus?: string;
  /** The summariser. With none here or in the config, code writes the whole checkpoint. */
  readonly model?: string;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

export interface OneOffResult<T = unknown> {
  readonly format: Format;
  /** False when nothing was changed. */
  readonly compacted: boolean;
  /** Always false here: if a model was named and fails, the call throws instead. */
  readonly degraded: boolean;
  readonly window: number;
  readonly tokensBefore: number;
  readonly tokensAfter: number;
  /** The checkpoint's whole text, or "" if there is none. */
  readonly summary: string;
  /** The message ahead of the checkpoint that holds the project's rules and other standing context, if there is one. */
  readonly standing?: string;
  /** How many of the input's messages the checkpoint stands for, counted from the first. */
  readonly through: number;
  /** The new context, in the input's format. */
  readonly messages: T[];
  /** Positions in the input of the kept messages that had to be shortened. */
  readonly clipped: number[];
  readonly spend?: Spend;
}

type Input = Pick<Transcript, "format" | "items" | "model" | "request">;

function namesWriter({ compaction, model }: Config): boolean {
  return (compaction.model ?? compaction.provider ?? model.primary) !== undefined;
}

async function requestOf(
  services: Services,
  state: State,
  input: Omit<Input, "items"> & { readonly window?: number },
  options: OneOffOptions,
): Promise<Request> {
  const { config, models } = services;
  const model = input.model ?? state.context.messages.findLast((message) => message.model)?.model;
  const reader = config.model.primary ?? model ?? options.model;
  const logged = reader === model ? input.window : undefined;
  const window = options.window ?? config.window ?? logged ?? (await models.window(reader));
  const { system, tools, maxOutputTokens } = input.request ?? {};
  const given = { system, tools, maxOutputTokens, model, window, signal: options.signal };
  const request = asManual(await requestFor(services, input.format, given), options);

  const gauge = loggedGauge(state, request);
  if (crowds(gauge, window)) {
    const text =
      `The log's usage shows about ${formatCount(unseen(gauge))} tokens of system prompt and tools that aren't in it. ` +
      "They would crowd this window, so only the messages are counted.";
    options.onProgress?.({ type: "warning", text });
  }
  // The window is that of whoever goes on with the result, and a model that only the log names is never called.
  return { ...request, namedModel: undefined, summarizerWindow: Infinity };
}

async function compactOnce(source: Source, state: State, request: Request): Promise<State> {
  const { checkpoint, messages } = state.context;
  const plan = manualPlan(source, state, request);
  if (!plan) return fit(source, state, { event: "manual", request });
  const isLoneExchange = !checkpoint && messages.filter(({ role }) => role === "assistant").length <= 1;
  const fits = sizeOf(plan.budget, viewOf(state.context)) <= plan.budget.limit;
  return compact({ ...plan, leastGain: isLoneExchange && fits ? 0 : undefined }, source);
}

/** A manual compaction of a whole conversation, with no store. Its input is never modified. */
export async function compactTranscript(input: Input, given: Config, options: OneOffOptions): Promise<OneOffResult> {
  const { onProgress } = options;
  const config = { ...given, compaction: { ...given.compaction, model: options.model ?? given.compaction.model } };
  const services = await oneOffServices(config, (text) => onProgress?.({ type: "warning", text }));
  const tail = options.keepRecentTokens ?? config.compaction.keepRecentTokens ?? 0;
  // A plugin's hooks are shown the messages that leave the view.
  const holding = { untold: namesWriter(config), tail: config.plugins.length > 0 ? undefined : tail };
  const { log, offset, window, unheld } = await openInput(input, holding);
  const source: Source = {
    services,
    log,
    onSummarizing: (messages, calls) => onProgress?.({ type: "summarizing", messages, calls }),
  };
  const before = await log.read();
  const request = await requestOf(services, before, { ...input, window }, options);
  const budget = budgetFor(before, request);
  assertRoom(budget);

  const { context, shapeId } = await compactOnce(source, before, request);
  const compacted = shapeId !== before.shapeId;
  const tokensBefore = sizeOf(budget, viewOf(before.context)) + Math.round(scaleOf(budget.gauge) * unheld);
  const tokensAfter = compacted ? sizeAfter(budget, context) : tokensBefore;
  if (tokensAfter > budget.window) {
    const sizes = `Even compacted and clipped, the context takes about ${formatCount(tokensAfter)} tokens of ${formatCount(budget.window)}.`;
    const details = { limit: budget.window, requested: tokensAfter };
    throw new ThroughlineError("no_room", `${sizes} Use a larger window.`, { details });
  }
  if (context.checkpoint) rememberSecrets(context.checkpoint.text, log.lastDigest?.secrets);
  return {
    format: input.format,
    compacted,
    degraded: false,
    window: budget.window,
    tokensBefore,
    tokensAfter,
    summary: context.checkpoint?.text ?? "",
    standing: context.checkpoint?.standing,
    through: context.checkpoint ? context.checkpoint.through - offset : 0,
    messages: viewOf(context).map((message) => message.raw),
    clipped: context.boundary.clips.flatMap(({ seq }) => (context.boundary.retained.includes(seq) ? [] : seq - offset)),
    spend: context.checkpoint?.spend,
  };
}
