import { isCheckpoint } from "../checkpoint/parse.ts";
import { type Context, lastSeq } from "../conversation/view.ts";
import type { State } from "../log/state.ts";
import type { Budget } from "../request/budget.ts";
import { costAfter, sizeAfter } from "../request/size.ts";
import { clipToFit } from "./clip.ts";
import { coveredCut } from "./covered-cut.ts";
import { planCut } from "./cut.ts";
import { voidThinking } from "./thinking.ts";

/** Whether the view is within the limit after this cut, if need be with its texts clipped to nothing. */
function canFit(context: Context, budget: Budget, cut: number | undefined): boolean {
  const fits = (candidate: Context): boolean =>
    cut === undefined
      ? sizeAfter(budget, candidate) <= budget.limit
      : budget.base + budget.checkpoint + costAfter(budget, candidate, cut) <= budget.limit;
  return fits(context) || fits(clipToFit(voidThinking(context), budget, 0, (cut ?? 0) + 1));
}

/**
 * Like `planCut`, but for a last unit that is beyond clipping, such as a thousand small values or a signed block. The
 * conversation can still go on from a checkpoint that covers that too.
 */
export function cutToFit(context: Context, budget: Budget, limits: Parameters<typeof planCut>[2]): number | undefined {
  const cut = planCut(context, budget, limits);
  if (budget.base + budget.checkpoint >= budget.limit || canFit(context, budget, cut)) return cut;
  return planCut(context, budget, { keep: 0, hard: true }) ?? cut;
}

/** Another program's summary has lost the user's words, so it is worth rewriting even with no new cut. */
export function manualCut({ context, shapedAt }: State, budget: Budget): number | undefined {
  const { checkpoint } = context;
  const isForeign = checkpoint && !isCheckpoint(checkpoint.text) && lastSeq(context) > shapedAt;
  const cut = cutToFit(context, budget, { keep: budget.tail, hard: budget.tail === 0 });
  return cut ?? (isForeign ? checkpoint.through : undefined);
}

/** Where the last unit starts, if it has to be clipped in any case and what precedes it isn't worth a summary. */
export function oversizedUnit(state: State, budget: Budget, size: number): number | undefined {
  const through = planCut(state.context, budget, { keep: 0 });
  if (through === undefined || coveredCut(state, budget, through, true) !== undefined) return undefined;
  const last = costAfter(budget, state.context, through);
  const isOversized = budget.base + budget.checkpoint + last > budget.limit;
  return isOversized && size - last <= (budget.base + budget.threshold) / 2 ? through + 1 : undefined;
}
