import { dropMediaBefore } from "../compact/clip.ts";
import { planCut } from "../compact/cut.ts";
import type { Source } from "../compact/plan.ts";
import { reshape } from "../compact/reshape.ts";
import { withRecall } from "../conversation/handle.ts";
import { lastSeq } from "../conversation/view.ts";
import { entry } from "../log/entries.ts";
import type { State } from "../log/state.ts";
import { lowerCap } from "../models/diagnose.ts";
import { assertRoom, budgetFor, windowOf } from "../request/budget.ts";
import { outputCap } from "../request/output.ts";
import type { Request } from "../request/request.ts";
import { sizeAfter } from "../request/size.ts";
import { adapt } from "./adapt.ts";
import { acceptedBefore, type Failure, type Overflow, type Rejection } from "./failure.ts";
import { fit } from "./fit.ts";
import { buildView, type View } from "./view.ts";

const GUESS_MILLISECONDS = 60 * 60_000;
/** A refusal with no numbers may be a passing fault, so it never teaches a window smaller than this. */
const LEAST_BLIND_GUESS = 4_096;

/** Remembers a window that is smaller than the one in use. */
export function learnWindow({ log }: Source, request: Request, { limit, guess }: Partial<Overflow>): Promise<State> {
  const tokens = limit ?? guess ?? Infinity;
  const expires = limit === undefined ? request.now + GUESS_MILLISECONDS : undefined;
  const learned = entry("window", { model: request.model, assumed: request.window, tokens, expires });
  return log.write((latest) => (tokens < windowOf(latest, request) ? { entries: [learned] } : undefined));
}

/** The window that a refusal with no numbers points to. It is believed once a smaller request has gone through. */
export function blindGuess(failure: Failure, view: View): number | undefined {
  if (failure.kind !== "overflow" || failure.limit || failure.guess || failure.bytes) return undefined;
  if (view.tokens >= view.budget.threshold) return undefined;
  return Math.max(Math.floor(view.tokens * 0.95), acceptedBefore(view), LEAST_BLIND_GUESS);
}

/** Leaves out old attachments, or failing that the newest ones, if that makes the request any smaller. */
async function shedMedia({ log }: Source, state: State, request: Request): Promise<State | undefined> {
  const budget = budgetFor(state, request);
  const size = sizeAfter(budget, state.context);
  const lastUnit = (planCut(state.context, budget, { keep: 0 }) ?? 0) + 1;
  const context = [lastUnit, lastSeq(state.context) + 1]
    .map((from) => dropMediaBefore(state.context, from))
    .find((candidate) => sizeAfter(budget, candidate) !== size);
  return context && reshape(log, state, request, { cause: "clip", context });
}

async function shrink(source: Source, sent: View, overflow: Overflow, attempt: number): Promise<View | undefined> {
  const { services, log } = source;
  const { request, tokens } = sent;
  const state = await learnWindow(source, request, overflow);
  if (services.extensions.contextEngine()) {
    const view = await buildView(source, state, request, { trigger: "overflow" });
    return view.tokens < tokens ? view : undefined;
  }
  const known = budgetFor(state, request);
  services.report({ type: "overflow", session: log.key, window: known.window });
  if (overflow.limit !== undefined) assertRoom(known);
  const shed = overflow.bytes ? await shedMedia(source, state, request) : undefined;
  if (shed) return buildView(source, shed, request);

  // In our own measure the window is smaller by as much as that ran low, and in any case smaller than what failed.
  const scaled = known.window * Math.min(1, tokens / (overflow.requested ?? tokens));
  const below = known.base + (tokens - known.base) * (attempt === 0 ? 1 : 0.6);
  const window = Math.floor(Math.min(scaled, below));
  const after = await fit(source, state, { event: "overflow", request }, (latest) => ({
    ...budgetFor(latest, request, window),
    window: known.window,
  }));
  const view = await buildView(source, after, request);
  return view.tokens < tokens && after.shapeId !== state.shapeId ? view : undefined;
}

async function stripThinking(source: Source, { state, request }: View): Promise<View | undefined> {
  const { boundary } = state.context;
  const stripThrough = lastSeq(state.context);
  // A history that went as its client sent it is the client's to mend. A stored one has nobody else.
  const isOurs = !source.services.extensions.contextEngine() && (!request.history || state.shapeId > 0);
  if (!isOurs || (boundary.stripThrough >= stripThrough && !boundary.keepsThinking)) return undefined;
  const stripped = { ...boundary, stripThrough, ...(boundary.keepsThinking && { keepsThinking: false }) };
  const context = { ...state.context, boundary: stripped };
  return buildView(source, await reshape(source.log, state, request, { cause: "thinking", context }), request);
}

/** The fault may be none of ours, so nothing is recorded before the provider has answered. */
async function tryAdapted(
  source: Source,
  sent: View,
  rejection: Rejection,
  attempt: number,
): Promise<View | undefined> {
  const { state, request } = sent;
  const adapted = source.services.extensions.contextEngine() ? undefined : adapt(sent, rejection, attempt);
  if (!adapted) return undefined;
  const context = { ...adapted, boundary: withRecall(adapted.boundary, request.recall) };
  return { ...(await buildView(source, { ...state, context }, request)), isTrial: true };
}

/** Records a trial that worked, so that later requests have its form from the start. */
export async function keepTrial({ services, log }: Source, view: View): Promise<View> {
  const { state, request } = view;
  const { alternates, keepsThinking, plain } = state.context.boundary;
  const { shape, shapeId, shapedAt } = await reshape(log, state, request, {
    cause: "rejection",
    context: state.context,
  });
  services.logger.info({ session: log.key.id, alternates, keepsThinking, plain }, "view adapted to the provider");
  return { ...view, state: { ...state, shape, shapeId, shapedAt }, isTrial: false };
}

/**
 * The view to try after a failure, or undefined if nothing measurably changed and so the call isn't worth repeating.
 * `attempt` counts from 0; each later one cuts deeper.
 */
export async function recoverFrom(
  source: Source,
  sent: View,
  failure: Failure,
  attempt: number,
): Promise<View | undefined> {
  if (failure.kind === "overflow") return shrink(source, sent, failure, attempt);
  if (failure.kind === "thinking") return stripThinking(source, sent);
  if (failure.kind === "rejection") return tryAdapted(source, sent, failure, attempt);
  const maxOutputTokens = lowerCap(outputCap(sent), failure.room, attempt + 1);
  if (maxOutputTokens === undefined) return undefined;
  return { ...(await buildView(source, sent.state, { ...sent.request, maxOutputTokens })), isTrial: sent.isTrial };
}
