import { formatCount } from "../conversation/text.ts";
import { standingView, systemPrompt, viewOf } from "../conversation/view.ts";
import { ThroughlineError } from "../error.ts";
import { pinsOf, type State } from "../log/state.ts";
import { budgetsFor } from "../tokens/budgets.ts";
import { type Gauge, gaugeFromHistory, newGauge, rebase, unseen, withoutUnseen } from "../tokens/gauge.ts";
import { withEconomy } from "./economy.ts";
import { reservedOutput } from "./output.ts";
import type { Request } from "./request.ts";
import { sizeOf, textCost } from "./size.ts";

/** How one request's window is shared out, in tokens, and what measures them. */
export interface Budget extends ReturnType<typeof budgetsFor> {
  /** What no compaction can shrink: the system prompt, tools and standing context. */
  readonly base: number;
  /** The most that standing context may take. */
  readonly standing: number;
  readonly gauge: Gauge;
  /** The raw estimate of what is sent beside the view. */
  readonly fixed: number;
  /** A host's own limit on a checkpoint's text. */
  readonly characters?: number;
}

/** The least that a checkpoint and a clipped last message can be squeezed into. */
const LEAST_CHECKPOINT = 200;
const LEAST_CONVERSATION = 300;
/** A pin's number, date and quotation marks. */
const PIN_FRAME = 10;
/** Of what the system prompt and tools leave. */
const STANDING_SHARE = 0.4;
/** The tail's share of what is free. An automatic compaction that kept more would soon be followed by another. */
const AUTOMATIC_TAIL_SHARE = 0.4;
const MANUAL_TAIL_SHARE = 0.65;

/** The request's window, or the smaller one that an overflow has taught. */
export function windowOf({ latest }: State, request: Request): number {
  const learned = latest.window?.data;
  const applies = learned && learned.model === request.model && learned.assumed === request.window;
  return applies && (learned.expires ?? Infinity) > request.now ? learned.tokens : request.window;
}

/** What the usage on an imported log's replies teaches about the view. */
export function loggedGauge({ context, counted, shapedAt }: State, { family, fixed }: Request): Gauge {
  const { clips, prunes } = context.boundary;
  const after = clips.length + prunes.length > 0 ? shapedAt : counted.after;
  const { through = Infinity, gauge } = counted;
  const messages = viewOf(context).filter(({ seq }) => seq <= through);
  const since = messages.findLastIndex(({ seq }) => seq <= after) + 1;
  return gaugeFromHistory(family, { fixed, messages }, since, gauge && { ...gauge, family });
}

/** A log's system prompt and tools can't be what is sent to a window that they would take most of. */
export function crowds(logged: Gauge, window: number): boolean {
  return unseen(logged) > window / 2;
}

/** What usage has taught: that of the last call, or with none that which a log recorded on its replies. */
function gaugeOf(state: State, request: Request): Gauge {
  const last = state.latest.call?.data;
  if (last && last.model !== request.model) return newGauge(request.family);
  // Usage from before the latest boundary still calibrates the gauge, but no longer anchors it.
  if (last) return last.standing === state.shapeId ? last.gauge : rebase(last.gauge);
  const logged = loggedGauge(state, request);
  return crowds(logged, request.window) ? withoutUnseen(logged) : logged;
}

function pinsCost(budget: Budget, state: State): number {
  return pinsOf(state).reduce((sum, { text }) => sum + textCost(budget, text) + PIN_FRAME, 0);
}

/** `window` stands in for the request's own, after a refusal has shown that less fits. */
export function budgetFor(state: State, request: Request, window: number = windowOf(state, request)): Budget {
  const { context, latest } = state;
  const { config, fixed, prices, manual } = request;
  const settings = manual ? { ...config.compaction, keepRecentTokens: manual.keepRecentTokens } : config.compaction;
  const shares = budgetsFor(window, settings, reservedOutput(request));
  const gauge = gaugeOf(state, request);
  const bare = { gauge: rebase(gauge), fixed };
  const prompt = sizeOf(bare, systemPrompt(context.checkpoint ? context.retained : context.messages));
  const standing = Math.max(Math.floor(STANDING_SHARE * (shares.limit - prompt - LEAST_CONVERSATION)), 0);
  // More than that was kept for a larger window, and the next compaction cuts it down.
  const base = context.checkpoint ? Math.min(sizeOf(bare, standingView(context)), prompt + standing) : prompt;

  const isCrowded = base > shares.threshold / 2;
  const threshold = Math.floor(Math.max(shares.threshold, isCrowded ? base + 0.7 * (shares.limit - base) : 0));
  const free = Math.max(threshold - base, 0);
  const tail = Math.min(shares.tail, Math.floor(free * (manual ? MANUAL_TAIL_SHARE : AUTOMATIC_TAIL_SHARE)));
  const checkpoint = Math.min(shares.checkpoint, Math.max(Math.floor(free * 0.3), LEAST_CHECKPOINT));
  const budget = { ...shares, base, standing, gauge, fixed, threshold, tail, checkpoint };
  if (manual || !prices || !latest.call) return budget;
  // A workspace's sections are read only when a checkpoint is written, so they may need all the room.
  const exact = config.compaction.postCompactionSections?.length ? Infinity : pinsCost(budget, state);
  return withEconomy(budget, prices, latest.call.data, exact);
}

/**
 * What `pending` tokens, which a host will add and hasn't shown, leave to the history. If no checkpoint would fit
 * beside them the budget stays as it is: they have to overflow, and be stored, before they can be shortened.
 */
export function budgetBeside(budget: Budget, pending: number): Budget {
  const limit = budget.limit - pending;
  const spare = limit - budget.base - budget.checkpoint;
  if (spare < budget.tail / 4) return budget;
  const threshold = Math.min(budget.threshold, Math.floor(limit - 0.3 * spare));
  return { ...budget, limit, threshold, tail: Math.min(budget.tail, Math.floor(0.4 * spare)) };
}

/** Throws `no_room` if the request's own system prompt and tools leave no space for a conversation. */
export function assertRoom({ base, window, gauge }: Budget): void {
  const requested = Math.round(base - unseen(gauge));
  if (requested + LEAST_CONVERSATION <= window) return;
  throw new ThroughlineError(
    "no_room",
    `The system prompt and tools take about ${formatCount(requested)} tokens, and the window is ${formatCount(window)}. ` +
      "No compaction can make room: shorten the system prompt, offer fewer tools or use a larger window.",
    { details: { limit: window, requested } },
  );
}
