import { announceStart } from "../compact/announce.ts";
import { commit, compact, propose } from "../compact/pipeline.ts";
import type { Plan, Source } from "../compact/plan.ts";
import type { Checkpoint } from "../conversation/entry.ts";
import { ThroughlineError } from "../error.ts";
import { entry, lastEntry } from "../log/entries.ts";
import type { History } from "../log/history.ts";
import { writeIfHeld } from "../log/log.ts";
import { budgetFor } from "../request/budget.ts";
import type { CompactOptions, CompactResult, RequestOptions } from "../request/options.ts";
import { asManual, requestLikeLast } from "../request/request.ts";
import type { Lease } from "../store/store.ts";
import { sourceFor } from "../turn/begin.ts";
import { manualPlan } from "../turn/fit.ts";
import type { OpenSession } from "../turn/open-sessions.ts";
import { buildView } from "../turn/view.ts";
import { checkNumbers } from "./arguments.ts";

function resultOf(checkpoint: Checkpoint | undefined): CompactResult {
  if (!checkpoint) return { compacted: false };
  const { text, through, tokensBefore, tokensAfter } = checkpoint;
  return { compacted: true, summary: text, through, tokensBefore, tokensAfter };
}

/**
 * Plans under the session's lease and hands the plan to `act`, unless there is nothing to compact. A draft in progress
 * is cancelled, unless `sparesDraft`: then it keeps the lease, and this goes on beside it.
 */
async function withPlan(
  session: OpenSession,
  options: CompactOptions & { readonly history?: History; readonly sparesDraft?: boolean },
  act: (plan: Plan, source: Source, lease?: Lease) => Promise<Checkpoint | undefined>,
): Promise<CompactResult> {
  const { services, log, drafter } = session;
  const { history, signal } = options;
  checkNumbers(options);
  await log.record();
  const run = async (lease?: Lease): Promise<CompactResult> => {
    const source = history ? sourceFor(session, history) : session;
    const state = await source.log.read();
    const plan = manualPlan(source, state, asManual(await requestLikeLast(source, state, options, history), options));
    return resultOf(plan && (await act(plan, source, lease)));
  };
  if (options.sparesDraft && drafter.writingThrough !== undefined) return run();
  await drafter.cancel();
  return drafter.exclusively(AbortSignal.any([services.closing, ...(signal ? [signal] : [])]), run);
}

/** A replacement context engine has no checkpoint to show, so only the sizes tell what it did. */
async function compactCustom(session: OpenSession, options: CompactOptions): Promise<CompactResult> {
  const state = await session.log.read();
  const request = await requestLikeLast(session, state, options);
  const { tokens: tokensBefore } = await buildView(session, state, request);
  const { tokens: tokensAfter } = await buildView(session, state, request, { trigger: "manual", focus: options.focus });
  if (tokensAfter >= tokensBefore) return { compacted: false };
  return { compacted: true, summary: "", through: 0, tokensBefore, tokensAfter };
}

/** Compacts now, whatever the size. If the model fails, this throws and nothing has changed. */
export async function compactNow(
  session: OpenSession,
  options: CompactOptions,
  history?: History,
): Promise<CompactResult> {
  if (session.services.extensions.contextEngine()) return compactCustom(session, options);
  return withPlan(session, { ...options, history }, async (plan, source, lease) => {
    return (await compact(plan, source, { lease })).compaction?.checkpoint;
  });
}

/** Works a manual compaction out and records it, so that any process can then commit that very text. */
export function preview(session: OpenSession, options: CompactOptions): Promise<CompactResult> {
  const { log } = session;
  // A preview may never be committed, and the draft has been paid for.
  return withPlan(session, { ...options, sparesDraft: true }, async (plan, source, lease) => {
    const { proposal, entries } = await propose(plan, source);
    const change = { entries: [...entries, entry("preview", proposal)], lease };
    if (await writeIfHeld(log, plan.state, proposal.tip.seq, change)) return proposal.checkpoint;
    throw new ThroughlineError("conflict", "The session was edited while its preview was being made. Make a new one.");
  });
}

export async function commitPreview(session: OpenSession, options: RequestOptions): Promise<CompactResult> {
  const { log } = session;
  const state = await log.read();
  const found = await lastEntry(log.store, state.record.head, "preview");
  if (!found) throw new ThroughlineError("not_found", "There is no preview to commit. Make one first.");
  const proposal = found.data;
  if (proposal.standing !== state.shapeId || (state.latest.pins?.id ?? 0) > found.id) {
    const message = "The checkpoint or the pins have changed since that preview. Make a new one.";
    throw new ThroughlineError("conflict", message);
  }
  const request = asManual(await requestLikeLast(session, state, options), {});
  const { through } = proposal.checkpoint;
  const plan: Plan = { state, request, budget: budgetFor(state, request), trigger: "manual", through };
  await announceStart(plan, session, false);
  await commit(plan, session, { proposal, entries: [] });
  return resultOf(proposal.checkpoint);
}
