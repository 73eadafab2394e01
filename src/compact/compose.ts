import type { Measure } from "../checkpoint/fit.ts";
import { isCheckpoint } from "../checkpoint/parse.ts";
import { type CheckpointInput, renderCheckpoint } from "../checkpoint/render.ts";
import { demandsAlternation } from "../conversation/alternation.ts";
import type { Boundary, Checkpoint } from "../conversation/entry.ts";
import { newHandle, withRecall } from "../conversation/handle.ts";
import { unfinishedSteps } from "../conversation/units.ts";
import { type Context, viewMessages, viewOf } from "../conversation/view.ts";
import { inSteps } from "../pace.ts";
import type { Budget } from "../request/budget.ts";
import type { Request } from "../request/request.ts";
import { costOf, sizeAfter, sizeOf, textCost } from "../request/size.ts";
import { withoutSecrets } from "../secrets/known.ts";
import { openAttachments } from "./attachments.ts";
import { clipTarget, clipToFit } from "./clip.ts";
import type { Plan } from "./plan.ts";
import { findRepeats } from "./repeats.ts";
import { type KeptStanding, keepStanding } from "./standing.ts";
import { voidThinking } from "./thinking.ts";

/** Characters that each text keeps in a step that stays only because a call in it is still running. */
const KEPT_OF_RUNNING = 400;

/** What a checkpoint is made of. */
type Contents = Pick<CheckpointInput, "digest" | "narrative" | "pins" | "lifted">;

/** A text's size in a checkpoint, which a host may limit in characters as well. */
export function measureFor(budget: Budget): Measure {
  const { checkpoint: tokens, characters = Infinity } = budget;
  return (text) => Math.max(textCost(budget, text), Math.ceil((text.length * tokens) / characters));
}

/** The text of a checkpoint that stands before `context.messages`. */
export function checkpointText(
  { codec, boundary, messages }: Context,
  { config }: Request,
  budget: Budget,
  contents: Contents & Pick<CheckpointInput, "focus" | "degraded" | "handle">,
): Promise<string> {
  const { digest, narrative, pins } = contents;
  const steps = renderCheckpoint({
    ...contents,
    ...withoutSecrets({ narrative, pins }, digest.secrets),
    tail: viewMessages(codec, boundary, messages),
    budget: budget.checkpoint,
    measure: measureFor(budget),
    identifiers: config.compaction.identifierPolicy !== "off",
    recentTurns: config.compaction.recentTurnsPreserve,
    recall: boundary.recall,
  });
  return inSteps(steps);
}

/** A checkpoint has more to say than another program's summary. It gives up to half of its room to be the smaller. */
export function budgetToReplace({ state: { context }, budget, through }: Plan): Budget {
  if (!context.checkpoint || isCheckpoint(context.checkpoint.text) || budget.characters) return budget;
  const leaving = context.messages.filter(({ seq }) => seq <= through);
  const smaller = Math.floor(0.95 * costOf(budget, viewOf({ ...context, retained: [], messages: leaving })));
  return smaller < budget.checkpoint && smaller > budget.checkpoint / 2 ? { ...budget, checkpoint: smaller } : budget;
}

/** The context once the messages up to the cut have left it, still without its new checkpoint. */
function afterCut({ state: { context }, request, through }: Plan, { retained, clips }: KeptStanding): Context {
  const stays = ({ seq }: { seq: number }): boolean => seq > through;
  const messages = context.messages.filter(stays);
  const repeats = request.config.compaction.truncateAfterCompaction ? findRepeats(messages) : [];
  const { plain = 0, ...before } = context.boundary;
  const boundary = {
    ...before,
    ...(plain > 1 && { plain: plain - 1 }),
    retained: retained.map((message) => message.seq),
    clips: [...clips, ...context.boundary.clips.filter(stays)],
    prunes: context.boundary.prunes.filter(stays),
    repeats: [...new Set([...context.boundary.repeats, ...repeats])].filter((seq) => seq > through),
    recall: request.recall ?? false,
  };
  return voidThinking({ codec: context.codec, boundary, retained, messages }, request.model);
}

/** Keeps the calls that are still running in view, and user turns apart for a model that demands it. */
function forProvider(cut: Context, { state: { context }, request, through }: Plan): Context {
  const covered = [...context.retained, ...context.messages.filter(({ seq }) => seq <= through)];
  const running = unfinishedSteps(covered.toSorted((a, b) => a.seq - b.seq));
  const retained = [...cut.retained.filter((message) => !running.includes(message)), ...running];
  const unclipped = running.filter(({ seq }) => !cut.boundary.clips.some((clip) => clip.seq === seq));
  const boundary = {
    ...cut.boundary,
    retained: retained.map(({ seq }) => seq),
    clips: [...cut.boundary.clips, ...unclipped.map(({ seq }) => ({ seq, keep: KEPT_OF_RUNNING, dropMedia: true }))],
    ...(demandsAlternation(request.model) && { alternates: true }),
  };
  return { ...cut, boundary, retained };
}

/** What a plan makes of the view, as a value. Nothing is stored and no model is called. */
export async function compose(
  plan: Plan,
  contents: Contents,
  now: number,
): Promise<{ checkpoint: Checkpoint; boundary: Boundary }> {
  const { state, request, budget, trigger, through, degraded = false } = plan;
  const focus = request.manual?.focus;
  const standing = keepStanding(plan, contents.digest.standing ?? [], openAttachments(plan, contents.digest.words));
  const cut = forProvider(afterCut(plan, standing), plan);
  const handle = newHandle(cut.boundary.recall);
  const checkpoint: Checkpoint = {
    text: await checkpointText(cut, request, budget, { ...contents, focus, degraded, handle }),
    standing: standing.text,
    through,
    narrative: contents.narrative,
    degraded,
    trigger,
    focus,
    pins: contents.pins.map((pin) => pin.id),
    createdAt: now,
    tokensBefore: sizeOf(budget, viewOf(state.context)),
    tokensAfter: 0,
    window: budget.window,
    budget: budget.checkpoint,
    ...(handle && { handle }),
  };
  const whole = { ...cut, checkpoint };
  const fitted = sizeAfter(budget, whole) > budget.limit ? clipToFit(whole, budget, clipTarget(budget)) : whole;
  const boundary = withRecall(fitted.boundary, request.recall);
  return { checkpoint: { ...checkpoint, tokensAfter: sizeAfter(budget, { ...fitted, boundary }) }, boundary };
}
