import { announceStart } from "../compact/announce.ts";
import { notesComeWithSummary } from "../compact/notes.ts";
import { compact } from "../compact/pipeline.ts";
import type { Plan, Source } from "../compact/plan.ts";
import { reshape } from "../compact/reshape.ts";
import { lastSeq } from "../conversation/view.ts";
import type { State } from "../log/state.ts";
import { type Budget, budgetFor } from "../request/budget.ts";
import type { Request } from "../request/request.ts";
import { sizeAfter } from "../request/size.ts";
import { hasWriter } from "../summary/has-writer.ts";
import { type Cause, decide } from "./decide.ts";

/** Whether the request doesn't go on from a recorded reply, so that it may not be part of a conversation at all. */
export function isOpening({ latest, context }: State): boolean {
  return lastSeq(context) <= (latest.call?.data.seq ?? Infinity) + 1;
}

/** Gathers what `decide` may not look up for itself. */
export function causeOf(
  { services, drafter }: Source,
  state: State,
  request: Request,
  budget: Budget,
): Omit<Cause, "event"> {
  const mayAsk = drafter !== undefined && (drafter.writingThrough !== undefined || drafter.mayAsk(state, budget));
  return {
    request,
    summarizer: !hasWriter(services, request) ? "none" : mayAsk ? "ready" : "resting",
    writingThrough: drafter?.hasFailed ? undefined : drafter?.writingThrough,
    isOpening: isOpening(state),
    taken: new Set(),
  };
}

/** Notes that don't come with the summary are asked for beside it. */
export function flushBeside(plan: Plan, { services, flusher }: Source): void {
  if (!notesComeWithSummary(services)) void flusher?.run(plan);
}

/**
 * Does what `decide` says until it says to send, and returns the state then. `budgetOf` is asked again after each
 * step, since a step may change what the gauge knows.
 */
export async function fit(
  source: Source,
  start: State,
  { event, request }: Pick<Cause, "event" | "request">,
  budgetOf: (state: State) => Budget = (state) => budgetFor(state, request),
): Promise<State> {
  const { services, log, drafter } = source;
  const taken = new Set<string>();
  let state = start;
  let waitedSince: number | undefined;
  for (;;) {
    const budget = budgetOf(state);
    const decision = decide(state, budget, { ...causeOf(source, state, request, budget), event, taken });
    if (decision.act === "send" || decision.act === "prepare") break;
    taken.add(decision.step);

    if (decision.act === "reshape") {
      state = await reshape(log, state, request, decision);
      if (decision.bridged)
        services.report({ type: "bridged", session: log.key, tokens: sizeAfter(budget, state.context) });
    } else if (decision.act === "wait") {
      if (waitedSince === undefined) await announceStart(decision.plan, source, drafter?.isTrusted ?? false);
      waitedSince ??= services.now();
      flushBeside(decision.plan, source);
      await drafter?.waitFor(decision.plan, source, decision.isFull);
      state = await log.read();
    } else {
      state = await compact(decision.plan, source, { waitedSince });
      waitedSince = undefined;
    }
  }
  if (waitedSince !== undefined) {
    const reason = drafter?.hasFailed
      ? "The summariser failed, and there is room to go on."
      : "Another turn made room first.";
    services.report({ type: "compaction-skipped", session: log.key, reason });
  }
  return state;
}

/** What a manual compaction would do, or undefined if no message would leave the view. */
export function manualPlan(source: Source, state: State, request: Request): Plan | undefined {
  const budget = budgetFor(state, request);
  const decision = decide(state, budget, { ...causeOf(source, state, request, budget), event: "manual" });
  return decision.act === "compact" ? decision.plan : undefined;
}
