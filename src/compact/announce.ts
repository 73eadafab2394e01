import { type Context, viewOf } from "../conversation/view.ts";
import type { State } from "../log/state.ts";
import { sizeOf } from "../request/size.ts";
import type { Plan, Source } from "./plan.ts";

function countThrough({ messages }: Context, through: number): number {
  return messages.filter(({ seq, role }) => seq <= through && role !== "system").length;
}

/** Tells the log, the user and the hooks that a compaction begins. */
export async function announceStart(plan: Plan, { services, log }: Source, waiting: boolean): Promise<void> {
  const { state, budget, trigger, through } = plan;
  services.report({ type: "compaction-start", session: log.key, trigger, waiting });
  await services.extensions.run("before_compaction", () => {
    const view = viewOf(state.context);
    return {
      sessionId: log.key.id || undefined,
      trigger,
      messageCount: view.length,
      compactingCount: countThrough(state.context, through),
      tokenCount: sizeOf(budget, view),
      messages: structuredClone(view.map((message) => message.raw)),
    };
  });
}

export async function announceEnd({ services, log }: Source, before: State, after: State): Promise<void> {
  if (!after.compaction) return;
  const { checkpoint, count } = after.compaction;
  services.report({ type: "compaction-complete", session: log.key, checkpoint, count });
  await services.extensions.run("after_compaction", () => ({
    sessionId: log.key.id || undefined,
    trigger: checkpoint.trigger,
    messageCount: viewOf(after.context).length,
    compactedCount: countThrough(before.context, checkpoint.through),
    tokenCount: checkpoint.tokensAfter,
    summary: checkpoint.text,
    degraded: checkpoint.degraded,
  }));
}
