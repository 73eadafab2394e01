import { hasCode, ThroughlineError } from "../error.ts";
import { type Compaction, entry, type Proposal } from "../log/entries.ts";
import { type Change, holds } from "../log/log.ts";
import { draftOf, type State } from "../log/state.ts";
import { pause } from "../pace.ts";
import type { Lease, NewEntry } from "../store/store.ts";
import { hasWriter } from "../summary/has-writer.ts";
import { rebase } from "../tokens/gauge.ts";
import { announceEnd, announceStart } from "./announce.ts";
import { budgetToReplace, compose } from "./compose.ts";
import { newNotes, notesComeWithSummary, publishNotes } from "./notes.ts";
import { followPins, pinEntries, pinsBehind, pinsWith, withSections } from "./pins.ts";
import type { Plan, Source } from "./plan.ts";
import { spendEntry } from "./spend.ts";
import { voidThinking } from "./thinking.ts";

/** A compaction that is worked out, with entries that are worth storing beside it. */
export interface Proposed {
  readonly proposal: Proposal;
  readonly entries: readonly NewEntry[];
}

/**
 * Works a compaction out in full, and changes nothing that the model sees. A manual one has its summary written now,
 * and throws if that fails. Any other takes the draft that the session has, if it has one.
 */
export async function propose(given: Plan, source: Source): Promise<Proposed> {
  const { services, log } = source;
  const { state, request, through } = given;
  let draft = request.manual ? undefined : draftOf(state);
  // A draft keeps the room that it was promised.
  const budget = draft ? given.budget : budgetToReplace(given);
  const plan = { ...given, budget };
  if (request.manual && !plan.degraded && hasWriter(services, request)) {
    const signal = AbortSignal.any([services.closing, ...(request.signal ? [request.signal] : [])]);
    // A one-off compaction with no model is over sooner than this code loads.
    const { writeDraft } = await import("./draft.ts");
    ({ draft } = await writeDraft(plan, source, { signal, isCached: true }));
    source.drafter?.trust();
  }

  const { digest, entries } = await log.digest(state, through);
  const list = pinsWith(state, draft?.quotes);
  const pins = pinsBehind(list.pins, through);
  const narrative = draft?.narrative ?? state.context.checkpoint?.narrative;
  const contents = { digest, narrative, pins: await withSections(services, pins, budget), lifted: list.lifted };
  await pause();
  const { checkpoint, boundary } = await compose(plan, contents, services.now());
  const proposal: Proposal = {
    checkpoint: { ...checkpoint, spend: draft?.spend, pins: pins.map((pin) => pin.id) },
    boundary,
    notes: draft?.notes ?? [],
    quotes: draft?.quotes,
    tokens: draft?.tokens,
    standing: state.shapeId,
    tip: state.tip,
  };
  return { proposal, entries };
}

/** The write that puts a proposal in force. Messages that arrived since it was made stay in the tail. */
function changeFor(state: State, { request, budget }: Plan, { proposal, entries }: Proposed): Change {
  const { checkpoint, boundary, tokens: usedTokens } = proposal;
  const successor = request.config.compaction.truncateAfterCompaction;
  const { stripThrough } = voidThinking(state.context, request.model).boundary;
  const compaction: Compaction = {
    number: (state.latest.checkpoint?.data.number ?? 0) + 1,
    count: (state.compaction?.count ?? 0) + 1,
    removed: (state.compaction?.removed ?? 0) + checkpoint.tokensBefore - checkpoint.tokensAfter,
    checkpoint,
    boundary: { ...boundary, stripThrough: Math.max(stripThrough, boundary.stripThrough) },
    before: state.shape,
    ...(successor && { successor }),
    ...(!state.latest.call && { gauge: rebase(budget.gauge) }),
  };
  const spent = usedTokens ? [spendEntry(state, { usedTokens })] : [];
  const forkAt = successor ? state.record.head : undefined;
  return {
    entries: [...entries, ...spent, ...pinEntries(state, proposal.quotes), entry("checkpoint", compaction)],
    forkAt,
  };
}

/** Puts a proposal in force in one write, with its notes. Throws `conflict` if the session was reshaped meanwhile. */
export async function commit(plan: Plan, source: Source, proposed: Proposed, lease?: Lease): Promise<State> {
  const { services, log, flusher } = source;
  const { checkpoint, notes: texts, tokens, standing, tip } = proposed.proposal;
  const added = await newNotes(source, plan.state, { texts, through: checkpoint.narrative?.through ?? 0 });
  await log.write(async (state) => {
    const isCurrent = state.shapeId === standing && (await holds(log, state, tip));
    if (isCurrent) return { ...changeFor(state, plan, proposed), ...added, lease };
    throw new ThroughlineError("conflict", "The session changed while its checkpoint was being made. Compact again.");
  });
  await publishNotes(source, added.notes);

  if (!notesComeWithSummary(services)) {
    const flushing = flusher?.run(plan);
    if (plan.request.manual) await flushing;
  } else if (plan.degraded && !draftOf(plan.state)) {
    services.report({ type: "flush-failed", session: log.key, reason: "The summary call brought no notes." });
  }
  const after = await followPins(source);
  await announceEnd(source, plan.state, after);
  if (tokens) services.report({ type: "side-calls-used", session: log.key, tokens });
  return after;
}

/**
 * The one pipeline, for every trigger and for stored and one-off input alike. Returns the state after it, which is
 * unchanged if the compaction would gain too little or another turn got there first. `waitedSince` is when the turn
 * began to wait for the summary, at which point it announced the compaction.
 */
export function compact(
  plan: Plan,
  source: Source,
  { lease, waitedSince }: { readonly lease?: Lease; readonly waitedSince?: number } = {},
): Promise<State> {
  const { services, log } = source;
  const { request, trigger, leastGain } = plan;
  const isAnnounced = request.manual !== undefined || waitedSince !== undefined;
  const skip = (reason: string): Promise<State> => {
    services.report({ type: "compaction-skipped", session: log.key, reason });
    return log.read();
  };

  return services.traced(
    "compaction",
    { "session.id": log.key.id, "throughline.trigger": trigger },
    async (annotate) => {
      if (request.manual) await announceStart(plan, source, true);
      const waitedMilliseconds = waitedSince === undefined ? undefined : services.now() - waitedSince;
      const { proposal, entries } = await propose(plan, source);
      const checkpoint = { ...proposal.checkpoint, waitedMilliseconds };
      const { tokensBefore, tokensAfter, degraded } = checkpoint;
      if (leastGain !== undefined && tokensAfter >= tokensBefore * (1 - leastGain)) {
        return isAnnounced ? skip("It would free no room.") : plan.state;
      }
      annotate({
        "throughline.tokens_before": tokensBefore,
        "throughline.tokens_after": tokensAfter,
        "throughline.degraded": degraded,
      });
      if (!isAnnounced) await announceStart(plan, source, false);
      return commit(plan, source, { proposal: { ...proposal, checkpoint }, entries }, lease).catch((error: unknown) => {
        if (request.manual || !hasCode(error, "conflict")) throw error;
        return skip(error.message);
      });
    },
  );
}
