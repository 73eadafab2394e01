import type { Message } from "../conversation/message.ts";
import { type Context, viewMessages, viewOf } from "../conversation/view.ts";
import { estimateMessage, estimateText } from "../tokens/estimate.ts";
import { measure, rebase, scaleOf } from "../tokens/gauge.ts";
import type { Budget } from "./budget.ts";

/** The size of a request with this view, in the provider's tokens. */
export function sizeOf({ gauge, fixed }: Pick<Budget, "gauge" | "fixed">, view: readonly Message[]): number {
  return Math.ceil(measure(gauge, { fixed, messages: view }));
}

/** The size of a context whose prefix has changed, so that the last reported usage no longer describes it. */
export function sizeAfter({ gauge, fixed }: Budget, context: Context): number {
  return sizeOf({ gauge: rebase(gauge), fixed }, viewOf(context));
}

/** What these messages add to a request. */
export function costOf({ gauge }: Budget, messages: readonly Message[]): number {
  return scaleOf(gauge) * messages.reduce((sum, message) => sum + estimateMessage(message, gauge.family), 0);
}

/** What the messages after `seq` add to a request, as they are in view. */
export function costAfter(budget: Budget, { codec, boundary, messages }: Context, seq: number): number {
  const later = messages.filter((message) => message.seq > seq);
  return costOf(budget, viewMessages(codec, boundary, later));
}

/** Never under the plain estimate: a scale that was learned from tool output needn't hold for a checkpoint. */
export function textCost({ gauge }: Budget, text: string): number {
  return Math.ceil(Math.max(scaleOf(gauge), 1) * estimateText(text, gauge.family));
}
