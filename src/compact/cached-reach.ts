import { narrativeBudget } from "../checkpoint/render.ts";
import { viewMessages, viewOf } from "../conversation/view.ts";
import { draftOf } from "../log/state.ts";
import { costAfter, costOf, sizeOf, textCost } from "../request/size.ts";
import { answerBudget, instructionsFor } from "../summary/job.ts";
import { ENGLISH } from "../summary/length.ts";
import { asAside } from "../summary/prompts.ts";
import { planCut } from "./cut.ts";
import type { Plan } from "./plan.ts";

/** Sizes are estimates, and a call that is one token over the window is refused. */
const MARGIN = 0.02;

/** The most that the instructions and the answer add to a cached request. */
function roomForSummary({ request, budget }: Plan): number {
  const tokens = narrativeBudget(budget.checkpoint);
  const brief = { settings: request.config.compaction, tokens, unit: ENGLISH, keepsMessages: true };
  const job = { brief, wantsNotes: true };
  return textCost(budget, asAside(instructionsFor(job))) + answerBudget(job) + MARGIN * budget.window;
}

/**
 * How far a summary on the cached request should read. A request that nearly fills the window has no room for one, and
 * flat text costs ten times as much. Its beginning is cached too, so the summary stops at the last unit that leaves room,
 * provided that this gets further than the summary at hand.
 */
export function cachedReach(plan: Plan): number {
  const { state, budget, through } = plan;
  const { context } = state;
  let excess = sizeOf(budget, viewOf(context)) + roomForSummary(plan) - budget.window;
  if (excess <= costAfter(budget, context, through)) return through;

  const firstLeftOut = viewMessages(context.codec, context.boundary, context.messages).findLast((message) => {
    excess -= costOf(budget, [message]);
    return excess <= 0;
  });
  const reach = firstLeftOut && planCut(context, budget, { keep: 0, notAfter: firstLeftOut.seq - 1 });
  const told = (draftOf(state) ?? context.checkpoint)?.narrative?.through ?? 0;
  return reach !== undefined && reach > told ? reach : through;
}
