import type { Config } from "../config/schema.ts";
import type { Prune } from "../conversation/entry.ts";
import { hasMedia, partsOf } from "../conversation/message.ts";
import { callsByResult } from "../conversation/units.ts";
import { type Context, viewMessages } from "../conversation/view.ts";
import type { Budget } from "../request/budget.ts";
import { sizeAfter, textCost } from "../request/size.ts";

type Settings = Config["contextPruning"];

interface Candidate {
  readonly seq: number;
  readonly callId: string;
  /** As it is in the view now. */
  readonly text: string;
  readonly pruned: boolean;
}

function matchesAny(name: string, patterns: readonly string[]): boolean {
  const literal = (part: string): string => part.replace(/\W/g, "\\$&");
  return patterns.some((pattern) => new RegExp(`^${pattern.split("*").map(literal).join(".*")}$`, "i").test(name));
}

/** Old results of the allowed tools, oldest first. One with an attachment is left whole. */
function candidatesIn({ codec, boundary, messages }: Context, settings: Settings): Candidate[] {
  const { keepLastAssistants, tools } = settings;
  const view = viewMessages(codec, boundary, messages);
  const replies = view.filter(
    (message, index) => message.role === "assistant" && view[index - 1]?.role !== "assistant",
  );
  const end = keepLastAssistants === 0 ? Number.POSITIVE_INFINITY : (replies.at(-keepLastAssistants)?.seq ?? 0);
  const calls = callsByResult(view);
  return view.flatMap((message) => {
    if (message.seq >= end || hasMedia(message)) return [];
    return partsOf(message, "result").flatMap((result) => {
      const { callId, text } = result;
      const tool = calls.get(result)?.name ?? "";
      const earlier = boundary.prunes.find((prune) => prune.seq === message.seq && prune.callId === callId);
      const allowed = (tools.allow.length === 0 || matchesAny(tool, tools.allow)) && !matchesAny(tool, tools.deny);
      const cleared = earlier !== undefined && "placeholder" in earlier.to;
      return allowed && !cleared ? { seq: message.seq, callId, text, pruned: earlier !== undefined } : [];
    });
  });
}

function withPrunes(context: Context, added: readonly Prune[]): Context {
  const all = [...context.boundary.prunes, ...added];
  const prunes = [...new Map(all.map((prune) => [`${prune.seq} ${prune.callId}`, prune])).values()];
  return added.length === 0 ? context : { ...context, boundary: { ...context.boundary, prunes } };
}

/**
 * One round of pruning: trims long old results, then clears the oldest while the view is still too full. Earlier
 * rounds are never taken back. Returns the same context when there is nothing to do.
 */
export function prune(context: Context, budget: Budget, settings: Settings): Context {
  const { window } = budget;
  const { softTrim, hardClear, softTrimRatio, hardClearRatio, minPrunableToolChars } = settings;
  if (sizeAfter(budget, context) < window * softTrimRatio) return context;

  const to = { head: softTrim.headChars, tail: softTrim.tailChars };
  const long = candidatesIn(context, settings).filter(({ text, pruned }) => !pruned && text.length > softTrim.maxChars);
  const trimmed = withPrunes(
    context,
    long.map(({ seq, callId }) => ({ seq, callId, to })),
  );

  const remaining = candidatesIn(trimmed, settings);
  const characters = remaining.reduce((sum, { text }) => sum + text.length, 0);
  if (!hardClear.enabled || characters < minPrunableToolChars) return trimmed;
  const { placeholder } = hardClear;
  const cleared: Prune[] = [];
  let excess = sizeAfter(budget, trimmed) - window * hardClearRatio;
  for (const { seq, callId, text } of remaining) {
    if (excess <= 0) break;
    if (text.length <= placeholder.length * 3) continue;
    cleared.push({ seq, callId, to: { placeholder } });
    excess -= textCost(budget, text) - textCost(budget, placeholder);
  }
  return withPrunes(trimmed, cleared);
}

const ENDS_OF_LEAVING = { head: 400, tail: 200 };

/** Trims the tool results up to `through`, which a compaction is about to remove in any case. */
export function trimThrough(context: Context, through: number, settings: Settings): Context {
  const leaving = candidatesIn(context, { ...settings, keepLastAssistants: 0 }).filter(({ seq }) => seq <= through);
  return withPrunes(
    context,
    leaving.map(({ seq, callId }) => ({ seq, callId, to: ENDS_OF_LEAVING })),
  );
}
