import { draftOf, type State } from "../log/state.ts";
import type { Budget } from "../request/budget.ts";
import { costAfter } from "../request/size.ts";
import { planCut } from "./cut.ts";

/** A compaction is worth making when it leaves the view within this share of the room under the threshold. */
const WORTHWHILE_SHARE = 0.85;

/**
 * Where to cut with the summary that the session already has, if that will do for a cut at `through`. A draft that
 * ends earlier moves the cut back to its own end, so that no message leaves the view without having been summarised.
 * When the request `isFull`, any cut that makes it fit will do.
 */
export function coveredCut(state: State, budget: Budget, through: number, isFull: boolean): number | undefined {
  const { context } = state;
  const draft = draftOf(state);
  const narrative = draft?.narrative ?? context.checkpoint?.narrative;
  if (narrative && narrative.through >= through) return through;
  const cut = draft && planCut(context, budget, { keep: budget.tail, notAfter: draft.narrative.through });
  if (cut === undefined) return undefined;

  const free = budget.threshold - budget.base;
  const kept = costAfter(budget, context, cut);
  const isNearlyAsGood = kept - costAfter(budget, context, through) <= free * (1 - WORTHWHILE_SHARE);
  const fits = budget.checkpoint + kept <= (isFull ? budget.limit - budget.base : free * WORTHWHILE_SHARE);
  return fits || isNearlyAsGood ? cut : undefined;
}
