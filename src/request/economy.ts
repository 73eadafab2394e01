import { KEPT_SHARE, narrativeBudget } from "../checkpoint/render.ts";
import type { Call } from "../log/entries.ts";
import { costOf, type Prices } from "../models/catalog.ts";
import { budgetsFor } from "../tokens/budgets.ts";
import type { Budget } from "./budget.ts";

type Shares = Pick<Budget, "base" | "checkpoint" | "tail" | "threshold">;

/** Economy keeps a context at about this size, whatever the window, and a checkpoint is read again with every call. */
const USUAL_CONTEXT = 65_536;

/** What it costs to send `tokens` that were sent before, and to send them for the first time. */
export function resendCost(prices: Prices, tokens: number, caches: boolean): number {
  return costOf(prices, { input: tokens, output: 0, cacheRead: caches ? tokens : 0 });
}

export function firstSendCost(prices: Prices, tokens: number, caches: boolean): number {
  return costOf(prices, { input: tokens, output: 0, cacheWrite: caches ? tokens : 0 });
}

/** The most that a summary call writes. */
export const summaryTokens = (budget: Pick<Budget, "checkpoint">): number => narrativeBudget(budget.checkpoint);

/**
 * The size at which compacting makes the cost of a call lowest. Letting the prompt grow by `span` tokens between
 * compactions costs, per call, `resend × span / 2` in rereading and `compaction × growth / span` in compactions. The
 * sum is least where the two are equal.
 */
function cheapestThreshold(
  budget: Shares,
  prices: Prices,
  { growth, caches }: Pick<Call, "growth" | "caches">,
): number {
  const kept = budget.checkpoint + budget.tail;
  const resend = resendCost(prices, kept, caches) / kept;
  if (!growth || !(resend > 0)) return budget.threshold;
  const rewrite = firstSendCost(prices, kept, caches) - resend * kept;
  const summary = resend * (budget.base + kept) + costOf(prices, { input: 0, output: summaryTokens(budget) });
  const span = Math.sqrt((2 * (rewrite + summary) * growth) / resend);
  // A shorter span would leave no time to prepare a summary, and little to summarise.
  return Math.floor(budget.base + kept + Math.max(span, budget.tail, budget.checkpoint));
}

/**
 * The budget under the economy strategy. It is unchanged where compacting early would save nothing. The checkpoint
 * grows with the `exact` tokens that it has to hold, so that they lose no room.
 */
export function withEconomy<B extends Shares>(
  budget: B,
  prices: Prices,
  call: Pick<Call, "growth" | "caches">,
  exact = 0,
): B {
  const checkpoint = Math.min(budget.checkpoint, budgetsFor(USUAL_CONTEXT).checkpoint + Math.ceil(exact / KEPT_SHARE));
  const lean = { ...budget, checkpoint };
  const threshold = cheapestThreshold(lean, prices, call);
  return threshold < budget.threshold ? { ...lean, threshold } : budget;
}
