import type { Config } from "../config/schema.ts";
import type { Format } from "../conversation/codec.ts";
import type { Message } from "../conversation/message.ts";
import type { History } from "../log/history.ts";
import type { Log } from "../log/log.ts";
import type { State } from "../log/state.ts";
import type { Prices } from "../models/catalog.ts";
import type { Services } from "../services/services.ts";
import { estimateJson, estimateMessage } from "../tokens/estimate.ts";
import { type Family, familyFor } from "../tokens/family.ts";
import type { CompactOptions, RequestOptions } from "./options.ts";

/** A caller's options, with the defaults filled in and the model looked up. */
export interface Request extends RequestOptions {
  readonly config: Config;
  /** Before anything that the session has learned. */
  readonly window: number;
  /** The model as the caller named it. One that only a log or an earlier call names is never called. */
  readonly namedModel?: string;
  readonly family: Family;
  /** The raw estimate of the system prompt and tools. */
  readonly fixed: number;
  /** The most that the session's model may be sent for a summary, where that is not `window`. */
  readonly summarizerWindow?: number;
  /** Only under the economy strategy. */
  readonly prices?: Prices;
  /** Set when the client holds the history and has sent it. */
  readonly history?: History;
  /** Set when the user has asked for a compaction. */
  readonly manual?: { readonly keepRecentTokens: number; readonly focus?: string };
  readonly now: number;
}

const RECENT_MESSAGES = 16;

export async function requestFor(
  { config, models, now }: Services,
  format: Format,
  options: RequestOptions,
  history?: History,
): Promise<Request> {
  const model = options.model ?? config.model.primary;
  const family = familyFor(model, format);
  const opening = (history?.system ?? []).reduce((sum, message) => sum + estimateMessage(message, family), 0);
  const beside = [options.system, options.tools].map((part) => (part ? estimateJson(part, family) : 0));
  return {
    ...options,
    config,
    model,
    namedModel: options.model,
    window: options.window ?? (await models.window(model, options.server, options.clientWindow)),
    family,
    fixed: beside.reduce((sum, tokens) => sum + tokens, opening),
    prices: config.compaction.strategy === "economy" ? await models.prices(model) : undefined,
    history,
    now: now(),
  };
}

/** The model that an imported log last used, and the window that it records for that model. */
export function lastLogged(messages: readonly Message[]): Pick<Message, "model" | "window"> | undefined {
  const model = messages.findLast((message) => message.model)?.model;
  const window = messages.findLast((message) => message.window && message.model === model)?.window;
  return model === undefined ? undefined : { model, window };
}

/** A checkpoint may have left none of a log's replies in the context. */
async function loggedReply(log: Log, state: State): Promise<ReturnType<typeof lastLogged>> {
  const to = state.context.checkpoint?.through ?? 0;
  const inView = lastLogged(state.context.messages);
  if (inView || to === 0) return inView;
  return lastLogged(await log.originals(state, { from: Math.max(to - RECENT_MESSAGES, 1), to }));
}

/** For work outside a turn, such as a status or a manual compaction: what isn't given is as in the last call. */
export async function requestLikeLast(
  { services, log }: { readonly services: Services; readonly log: Log },
  state: State,
  options: RequestOptions = {},
  history?: History,
): Promise<Request> {
  const { config } = services;
  const last = state.latest.call?.data;
  const sameModel = (options.model ?? last?.model) === last?.model ? last : undefined;
  const isDescribed = history !== undefined || options.system !== undefined || options.tools !== undefined;
  const logged = last ? undefined : await loggedReply(log, state);
  const model = options.model ?? last?.model ?? config.model.primary ?? logged?.model;
  const filled: RequestOptions = {
    ...options,
    model,
    window:
      options.window ?? config.window ?? sameModel?.window ?? (model === logged?.model ? logged?.window : undefined),
    recall: options.recall ?? last?.recall ?? state.shape.boundary.recall,
    maxOutputTokens: options.maxOutputTokens ?? (isDescribed ? undefined : sameModel?.maxOutputTokens),
  };
  const request = await requestFor(services, state.record.format, filled, history);
  return { ...request, namedModel: options.model, fixed: isDescribed ? request.fixed : (last?.fixed ?? 0) };
}

/** The request as one for a manual compaction. */
export function asManual(request: Request, { keepRecentTokens, focus }: CompactOptions): Request {
  const keep = keepRecentTokens ?? request.config.compaction.keepRecentTokens ?? 0;
  return { ...request, manual: { keepRecentTokens: keep, focus: focus?.trim() || undefined } };
}
