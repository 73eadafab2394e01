import { clipTarget, clipToFit } from "../compact/clip.ts";
import { coveredCut } from "../compact/covered-cut.ts";
import { planCut } from "../compact/cut.ts";
import { cutToFit, manualCut, oversizedUnit } from "../compact/fitting-cut.ts";
import type { Plan } from "../compact/plan.ts";
import { prune, trimThrough } from "../compact/prune.ts";
import type { Reshaping } from "../compact/reshape.ts";
import { voidThinking } from "../compact/thinking.ts";
import { holdsProviderSummary, viewOf } from "../conversation/view.ts";
import { draftOf, droppedIn, type State } from "../log/state.ts";
import type { Budget } from "../request/budget.ts";
import type { Request } from "../request/request.ts";
import { sizeAfter, sizeOf } from "../request/size.ts";

/** What a decision rests on, besides the session and the budget. */
export interface Cause {
  /** A call is about to be made, was refused for its size or was answered, or the user asks for a compaction. */
  readonly event: "call" | "overflow" | "reply" | "manual";
  readonly request: Request;
  /** `none`: code writes the whole checkpoint. `resting`: it has failed, and isn't due to be asked again. */
  readonly summarizer: "none" | "ready" | "resting";
  /** The last message that the summary in progress reads, unless the one before it failed. */
  readonly writingThrough?: number;
  /** The request doesn't go on from a recorded reply. */
  readonly isOpening: boolean;
  /** The steps that were taken already. None is taken twice, so a turn always comes to an end. */
  readonly taken: ReadonlySet<string>;
}

export type Decision =
  | { readonly act: "send" }
  | ({ readonly act: "reshape"; readonly step: string } & Reshaping)
  | { readonly act: "compact"; readonly step: string; readonly plan: Plan }
  /** The plan needs a summary first. If the request `isFull`, it can't go on without the compaction. */
  | { readonly act: "wait"; readonly step: string; readonly plan: Plan; readonly isFull: boolean }
  /** Have the summary for the plan written in the background. */
  | { readonly act: "prepare"; readonly plan: Plan };

interface Situation extends Cause {
  readonly state: State;
  readonly budget: Budget;
  readonly size: number;
}

/** A compaction that frees less than this share would only be followed by another. */
const LEAST_GAIN = 0.03;

/** Whether the engine compacts by itself as the window fills. */
function isAutomatic({ request, state: { context } }: Situation): boolean {
  const providerCompacts =
    request.providerCompacts ?? [...context.retained, ...context.messages].some(holdsProviderSummary);
  return request.config.compaction.enabled && !providerCompacts;
}

/**
 * Whether a client's history may never fill the window, so that a summary would be billed for nothing: a first request
 * may be the only one, and a client that drops its oldest messages keeps its own size.
 */
function mayStayAsItIs({ request, state, isOpening }: Situation): boolean {
  if (!request.history || state.context.checkpoint) return false;
  return isOpening || droppedIn(state) > 0;
}

/**
 * Compacts at `through` with the summary at hand, or else as `need` says: `ready` doesn't, `wait` waits for the
 * summariser and goes on uncompacted if that fails, and `must` then uses the checkpoint that code writes alone.
 */
function compaction(
  situation: Situation,
  trigger: Plan["trigger"],
  through: number | undefined,
  need: "ready" | "wait" | "must",
): Decision | undefined {
  const { state, request, budget, summarizer, taken } = situation;
  const step = `${trigger} ${need}`;
  if (through === undefined || taken.has(step)) return undefined;
  // After a bridge the room has been freed already, and the checkpoint is what makes up for the trimmed results.
  const leastGain = trigger === "bytes" || state.shape.bridged ? undefined : LEAST_GAIN;
  const plan: Plan = { state, request, budget, trigger, through, leastGain };
  const isFull = need === "must";

  const covered = summarizer === "none" ? through : coveredCut(state, budget, through, isFull);
  if (covered !== undefined) return { act: "compact", step, plan: { ...plan, through: covered } };
  const wait = `wait for ${step}`;
  if (need !== "ready" && summarizer === "ready" && !taken.has(wait)) return { act: "wait", step: wait, plan, isFull };
  return isFull ? { act: "compact", step, plan: { ...plan, degraded: true } } : undefined;
}

/** Pruning changes the prefix, which costs nothing once the provider's cache of it has expired. */
function pruneIfCold({ state, request, budget, taken }: Situation): Decision | undefined {
  const settings = request.config.contextPruning;
  const last = state.latest.call;
  const isCached = last !== undefined && request.now - last.createdAt < settings.ttl;
  if (settings.mode === "off" || isCached || taken.has("prune")) return undefined;
  const context = prune(state.context, budget, settings);
  return context === state.context ? undefined : { act: "reshape", step: "prune", cause: "prune", context };
}

function guardBytes(situation: Situation): Decision | undefined {
  const { state, request, budget, size } = situation;
  const most = request.config.compaction.maxActiveTranscriptBytes;
  if (!most || state.bytes < most || state.shape.held) return undefined;
  const tail = Math.min(budget.tail, (size - budget.base) / 2);
  const halved = { ...situation, budget: { ...budget, tail } };
  return compaction(halved, "bytes", planCut(state.context, budget, { keep: tail }), "wait");
}

/**
 * A burst of large results can fill the window while the summary is still being written. The results that it covers
 * are leaving anyway, so trimming them now lets the turn go on at the price of one cache miss.
 */
function bridge({ state, request: { config }, budget, writingThrough, taken }: Situation): Decision | undefined {
  if (writingThrough === undefined || !config.compaction.background || taken.has("bridge")) return undefined;
  const cut = planCut(state.context, budget, { keep: budget.tail, notAfter: writingThrough });
  const context = trimThrough(state.context, cut ?? 0, config.contextPruning);
  if (context === state.context || sizeAfter(budget, context) > budget.limit) return undefined;
  return { act: "reshape", step: "bridge", cause: "prune", context, bridged: true };
}

function clip({ state, request, budget, taken }: Situation, from = 0): Decision | undefined {
  const step = from > 0 ? "clip the last unit" : "clip";
  if (taken.has(step)) return undefined;
  const context = clipToFit(voidThinking(state.context, request.model), budget, clipTarget(budget), from);
  const isSmaller = sizeAfter(budget, context) < sizeAfter(budget, state.context);
  return isSmaller ? { act: "reshape", step, cause: "clip", context } : undefined;
}

/** Brings the view under the limit by whatever it takes. Clipping comes first only if it spares a pointless wait. */
function makeRoom(situation: Situation, trigger: Plan["trigger"]): Decision | undefined {
  const { state, budget, summarizer } = situation;
  const oversized = summarizer === "none" ? undefined : oversizedUnit(state, budget, situation.size);
  return (
    (oversized === undefined ? undefined : clip(situation, oversized)) ??
    compaction(situation, trigger, cutToFit(state.context, budget, { keep: budget.tail }), "must") ??
    clip(situation)
  );
}

function compactIfDue(situation: Situation): Decision | undefined {
  const { state, request, budget, size } = situation;
  const last = state.latest.call?.data;
  // With no usage from the present view to go by, a host counts its own history, which we never shorten.
  const believesHost = state.shapeId === 0 || (last?.usage !== undefined && last.standing === state.shapeId);
  const isDue = Math.max(size, believesHost ? (request.hostTokens ?? 0) : 0) > budget.threshold || state.shape.bridged;
  if (!isDue || state.shape.held || mayStayAsItIs(situation)) return undefined;
  // Before a first reply there is no cached request to prepare a summary from.
  const need = request.config.compaction.background && last ? "ready" : "wait";
  return compaction(situation, "threshold", planCut(state.context, budget, { keep: budget.tail }), need);
}

function beforeCall(situation: Situation): Decision | undefined {
  const { request, budget, size } = situation;
  const routine = request.onlyIfFull ? undefined : (pruneIfCold(situation) ?? guardBytes(situation));
  if (routine || !isAutomatic(situation)) return routine;
  if (size > budget.limit) return bridge(situation) ?? makeRoom(situation, "threshold");
  return request.onlyIfFull ? undefined : compactIfDue(situation);
}

/**
 * The request is fresh in the provider's cache. The draft begins one tail short of the threshold, so that what arrives
 * while it is written is just the tail that the compaction keeps.
 */
function afterReply(situation: Situation): Decision | undefined {
  const { state, request, budget, size, summarizer } = situation;
  const { background, memoryFlush } = request.config.compaction;
  const lead = Math.max(budget.tail, Math.min(memoryFlush.softThresholdTokens, (budget.threshold - budget.base) * 0.4));
  const isNear = size >= budget.threshold - lead;
  const last = state.latest.call?.data;
  if (!last || !isNear || !background || summarizer !== "ready" || !isAutomatic(situation)) return undefined;
  if (mayStayAsItIs(situation)) return undefined;

  // A draft that read a message which the next request replaces would be lost with it.
  const through = last.rewrites ? planCut(state.context, budget, { keep: 0, notAfter: last.seq - 1 }) : last.seq;
  if (through === undefined) return undefined;
  // The draft at hand is judged as the compaction will judge it, or that one would be adopted and this one wasted.
  const cut = planCut(state.context, budget, { keep: budget.tail });
  if (draftOf(state) && (cut === undefined || coveredCut(state, budget, cut, false))) return undefined;
  return { act: "prepare", plan: { state, request, budget, trigger: "threshold", through } };
}

function onManual(situation: Situation): Decision | undefined {
  const { state, request, budget, size, taken } = situation;
  const through = taken.has("manual") ? undefined : manualCut(state, budget);
  if (through === undefined) return size > budget.limit ? clip(situation) : undefined;
  return { act: "compact", step: "manual", plan: { state, request, budget, trigger: "manual", through } };
}

function afterOverflow(situation: Situation): Decision | undefined {
  return situation.size > situation.budget.limit ? makeRoom(situation, "overflow") : undefined;
}

const RULES = { call: beforeCall, overflow: afterOverflow, reply: afterReply, manual: onManual };

/** The next thing to do to a session's view. It reads no store, clock or model, and changes nothing. */
export function decide(state: State, budget: Budget, cause: Cause): Decision {
  const size = sizeOf(budget, viewOf(state.context));
  return RULES[cause.event]({ ...cause, state, budget, size }) ?? { act: "send" };
}
