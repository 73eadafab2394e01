import type { Usage } from "../conversation/message.ts";
import { lastSeq } from "../conversation/view.ts";
import type { Call } from "../log/entries.ts";
import { reservedOutput } from "../request/output.ts";
import { newGauge, observe } from "../tokens/gauge.ts";
import { isPlaceholder } from "./failure.ts";
import type { View } from "./view.ts";

/** The weight of one call in the running mean of a prompt's growth. */
const GROWTH_WEIGHT = 0.04;

/** The record of an answered call. `isWhole` is false when the usage describes a prompt that the server cut. */
export function callFor(view: View, usage: Usage | undefined, isWhole: boolean): Call {
  const { state, request, budget, messages } = view;
  const { fixed } = budget;
  const real = usage && !isPlaceholder(usage, view) ? usage : undefined;
  // What the gauge learned from the same figure earlier is wrong too.
  const before = real === usage ? budget.gauge : newGauge(request.family);
  const gauge = real && isWhole ? observe(before, { fixed, messages }, real) : before;
  const tokens = real && (gauge !== before || !isWhole) ? real.input : view.tokens;

  const last = state.latest.call?.data;
  const added = last?.standing === state.shapeId ? Math.max(tokens - last.tokens, 0) : undefined;
  const mean = last?.growth ?? added;
  return {
    model: request.model,
    seq: lastSeq(state.context),
    standing: state.shapeId,
    tokens,
    usage,
    window: request.window,
    threshold: budget.threshold,
    removed: state.compaction?.removed ?? 0,
    gauge,
    fixed,
    growth: mean === undefined ? undefined : Math.round(mean + ((added ?? mean) - mean) * GROWTH_WEIGHT),
    caches: (last?.caches ?? false) || (usage?.cacheRead ?? 0) > 0,
    recall: request.recall,
    maxOutputTokens: reservedOutput(request),
    rewrites: last?.rewrites,
  };
}
