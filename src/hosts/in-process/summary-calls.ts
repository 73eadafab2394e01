import type { Completion, CompletionLimits, Reply, RequestOptions, SummaryRequest } from "../../index.ts";
import { guardedAside, guardSummarizer, type Learned } from "../../models/guard-summarizer.ts";
import { remembered } from "../../remembered.ts";

/** The app's own model, as an adapter can call it unseen by the app. */
export interface SideModel<M> {
  readonly name?: string;
  /** Identifies it from call to call, for what is learned of its limits. */
  readonly key: object;
  /** Set where the adapter can't raise it. */
  readonly maxOutputTokens?: number;
  /** With the request's own system prompt and tools. Left out where repeating the request would act. */
  readonly aside?: (messages: M[], limits: CompletionLimits) => Promise<Completion>;
  readonly plain: (request: SummaryRequest) => Promise<Completion>;
}

const learnedOf = remembered<object, Learned>(() => ({}));

export function stopOf({ cutBy }: Reply, hasCalls: boolean): Completion["stop"] {
  if (cutBy) return cutBy === "cap" ? "length" : "other";
  return hasCalls ? "tool" : "end";
}

/** The two ways to get a summary from the app's model. */
export function summaryCalls<M>(model: SideModel<M>): Pick<RequestOptions<M>, "aside" | "summarizer"> {
  const { name = "the agent's model", key, maxOutputTokens, aside, plain } = model;
  const raw = { name, maxOutputTokens, learned: learnedOf(key) };
  return {
    summarizer: (window) => guardSummarizer({ ...raw, window, complete: plain }),
    aside:
      aside &&
      ((messages, limits) => guardedAside({ ...raw, complete: (request) => aside(messages, request) }, limits)),
  };
}
