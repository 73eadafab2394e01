import { formatCount } from "../conversation/text.ts";
import type { Status } from "./status.ts";

/** A status as the lines that `/status` shows in every host. */
export function describeStatus(status: Status): string {
  const { id, model, messages, messagesInContext, tokens, threshold, window, compactions, degraded, pins, saved } =
    status;
  const { calls, tokens: spent, usedTokens } = status.sideCalls;
  const money =
    saved.dollars === undefined ? "" : `, ${saved.dollars < 0 ? "-" : ""}$${Math.abs(saved.dollars).toFixed(2)}`;
  const next = { idle: "", preparing: "; the next summary is being written", ready: "; the next summary is ready" };
  return [
    `Session: ${id}${model ? ` (${model})` : ""}`,
    `Context: ${formatCount(tokens)} of ${formatCount(window)} tokens (${Math.round((tokens / window) * 100)}%), compacts at ${formatCount(threshold)}${next[status.background]}`,
    `Messages: ${formatCount(messages)} stored, ${formatCount(messagesInContext)} in context`,
    ...(calls > 0
      ? [
          `Summary and flush calls: ${formatCount(calls)}, ${formatCount(spent)} tokens, of which ${formatCount(usedTokens)} were used`,
        ]
      : []),
    `🧹 Compactions: ${compactions}${degraded ? " (the last one is degraded: the model wrote no summary)" : ""}`,
    ...(saved.tokens !== 0 ? [`Saved: ${formatCount(saved.tokens)} input tokens${money}, net of summary calls`] : []),
    ...(pins.length > 0 ? [`Pins: ${pins.length}`] : []),
  ].join("\n");
}
