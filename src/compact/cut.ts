import type { Message } from "../conversation/message.ts";
import { findUnits } from "../conversation/units.ts";
import { type Context, viewMessages } from "../conversation/view.ts";
import type { Budget } from "../request/budget.ts";
import { costOf } from "../request/size.ts";

interface CutLimits {
  /** The most tokens to keep. A last unit that is larger still stays, unless `hard` is set. */
  readonly keep: number;
  /** No model call follows, so nothing has to stay but calls that wait for their results. */
  readonly hard?: boolean;
  /** Cut no later than this message, because the narrative at hand ends there. */
  readonly notAfter?: number;
}

/** A cut moves forward to the start of a user's turn if the tail keeps this share of its budget. */
const TURN_START_SHARE = 0.8;

/**
 * The last message that a checkpoint should cover, or undefined when no message would leave the view. The tail is
 * made of whole units and holds none that an API would refuse.
 */
export function planCut(context: Context, budget: Budget, limits: CutLimits): number | undefined {
  const { keep, hard = false, notAfter } = limits;
  const { codec, boundary, messages } = context;
  const { starts, pending, soundFrom } = findUnits(messages, codec.closesAbandonedCalls, context.retained);
  const mayEmpty = (hard && !pending) || soundFrom === messages.length;
  const cuts = [...starts.filter((start) => start >= soundFrom), ...(mayEmpty ? [messages.length] : [])];
  const seqBefore = (index: number): number => messages[index - 1]?.seq ?? 0;

  const stripped = { ...boundary, stripThrough: Number.POSITIVE_INFINITY };
  let chosen: number | undefined;
  let turnStart: number | undefined;
  let kept = 0;
  let end = messages.length;
  for (const cut of cuts.toReversed()) {
    kept += costOf(budget, viewMessages(codec, stripped, messages.slice(cut, end)));
    end = cut;
    if (notAfter !== undefined && seqBefore(cut) > notAfter) continue;
    if (chosen !== undefined && kept > keep) break;
    chosen = cut;
    if (keep === 0) break;
    if (messages[cut]?.role === "user" && kept >= keep * TURN_START_SHARE) turnStart = cut;
  }

  const leaves = (cut: number): boolean => messages.slice(0, cut).some(isConversation);
  if (chosen === undefined || !leaves(chosen)) return undefined;
  return seqBefore(turnStart ?? chosen);
}

function isConversation(message: Message): boolean {
  return message.role !== "system" && message.role !== "foreign";
}
