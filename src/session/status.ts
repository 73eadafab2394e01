import { sideCallsOf } from "../compact/spend.ts";
import type { Format } from "../conversation/codec.ts";
import type { Pin } from "../conversation/entry.ts";
import { type Call, type Compaction, readEntries, type SideCalls } from "../log/entries.ts";
import { draftOf, pinsOf, type State } from "../log/state.ts";
import { costOfSpend } from "../models/catalog.ts";
import { firstSendCost, resendCost } from "../request/economy.ts";
import type { RequestOptions } from "../request/options.ts";
import { requestLikeLast } from "../request/request.ts";
import type { OpenSession } from "../turn/open-sessions.ts";
import { buildView } from "../turn/view.ts";

export interface Status {
  readonly id: string;
  readonly format: Format;
  readonly model?: string;
  /** All that are stored, and those of them that the model still sees. */
  readonly messages: number;
  readonly messagesInContext: number;
  readonly tokens: number;
  readonly threshold: number;
  readonly window: number;
  readonly compactions: number;
  readonly degraded: boolean;
  /** The next summary: being written, or ready for the threshold. */
  readonly background: "idle" | "preparing" | "ready";
  readonly pins: readonly Pin[];
  /** The summary and flush calls so far, answered or not. */
  readonly sideCalls: SideCalls;
  /** Against sending the history whole up to a full window, less the summary calls. Dollars need known prices. */
  readonly saved: { readonly tokens: number; readonly dollars?: number };
}

/** One answered call of the session's model. */
export interface CallRecord
  extends Pick<Call, "model" | "seq" | "tokens" | "usage" | "window" | "threshold" | "removed"> {
  readonly createdAt: number;
}

export async function calls({ log }: OpenSession): Promise<CallRecord[]> {
  const found = await readEntries(log.store, (await log.read()).record.head, { kinds: ["call"] });
  return found.map(({ createdAt, data: { model, seq, tokens, usage, window, threshold, removed } }) => {
    return { createdAt, model, seq, tokens, usage, window, threshold, removed };
  });
}

async function savings(session: OpenSession, state: State, model: string | undefined): Promise<Status["saved"]> {
  const { models } = session.services;
  const found = await readEntries(session.log.store, state.record.head, { kinds: ["checkpoint"] });
  if (found.length === 0) return { tokens: 0 };
  const compactions: Compaction[] = found.map(({ data }) => data);
  const spared = (await calls(session)).map(({ tokens, removed, window }) =>
    Math.max(Math.min(removed, window - tokens), 0),
  );
  const spends = compactions.flatMap(({ checkpoint }) => checkpoint.spend ?? []);
  const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
  const tokens = sum(spared) - sum(spends.map(({ usage }) => usage.input + usage.output));

  const prices = await models.prices(model);
  if (!prices) return { tokens };
  const caches = state.latest.call?.data.caches ?? false;
  const rewrites = compactions.map(({ checkpoint: { trigger, tokensAfter } }) =>
    trigger === "imported" ? 0 : firstSendCost(prices, tokensAfter, caches) - resendCost(prices, tokensAfter, caches),
  );
  const summaries = await Promise.all(
    spends.map(async (spend) => costOfSpend((await models.prices(spend.model)) ?? prices, spend)),
  );
  return {
    tokens,
    dollars: sum(spared.map((count) => resendCost(prices, count, caches))) - sum(rewrites) - sum(summaries),
  };
}

export async function status(session: OpenSession, options: RequestOptions): Promise<Status> {
  const state = await session.log.read();
  const request = await requestLikeLast(session, state, options);
  const { budget, messages, tokens } = await buildView(session, state, request);
  const { threshold, window } = budget;
  const { record, context, compaction } = state;
  const isCustom = request.config.contextEngine !== undefined;
  return {
    id: record.id,
    format: record.format,
    model: request.model,
    messages: record.head.seq,
    messagesInContext: isCustom ? messages.length : context.retained.length + context.messages.length,
    tokens,
    threshold,
    window,
    compactions: compaction?.count ?? 0,
    degraded: compaction?.checkpoint.degraded ?? false,
    background: session.drafter.writingThrough !== undefined ? "preparing" : draftOf(state) ? "ready" : "idle",
    pins: pinsOf(state),
    sideCalls: sideCallsOf(state),
    saved: await savings(session, state, request.model),
  };
}
