import type { Message } from "../conversation/message.ts";
import { viewOf } from "../conversation/view.ts";
import { messageOf } from "../error.ts";
import { attribute } from "../harnesses/attribute.ts";
import type { Draft } from "../log/entries.ts";
import { draftOf } from "../log/state.ts";
import { atOnce, inSteps, pause } from "../pace.ts";
import { costOf, textCost } from "../request/size.ts";
import { withoutRecurring, withoutSecrets } from "../secrets/known.ts";
import { redact } from "../secrets/redact.ts";
import type { NewEntry } from "../store/store.ts";
import { Bill } from "../summary/bill.ts";
import { answerBudget, instructionsFor, type SummaryJob } from "../summary/job.ts";
import { asAside } from "../summary/prompts.ts";
import { type Credential, type SharedRequest, type Writers, writeNarrative } from "../summary/write.ts";
import { openWriter, sharedRequest, showsAll } from "../summary/writers.ts";
import { briefFor, evidenceIn } from "./brief.ts";
import { planCut } from "./cut.ts";
import { notesComeWithSummary } from "./notes.ts";
import { pinsWith } from "./pins.ts";
import type { Plan, Source } from "./plan.ts";
import { recordSpend } from "./spend.ts";

/** More messages than fill a window, unless they are tiny. */
const MOST_REREAD = 4_000;
const MANY_MESSAGES = 200;

/**
 * The messages after `told` that a summary has to read. After a failing summariser, a retry reads at most a window of
 * what lies behind the checkpoint. Where originals are left out or gone, the checkpoint stands in for them.
 */
async function spanAfter(told: number, { state, request, budget, through }: Plan, { log }: Source): Promise<Message[]> {
  const { checkpoint, messages } = state.context;
  const inView = messages.filter(({ seq }) => seq > told && seq <= through);
  if (!checkpoint || told >= checkpoint.through) return inView;

  const isRetry = checkpoint.degraded && !request.manual;
  const from = Math.max(told + 1, isRetry ? checkpoint.through - MOST_REREAD : 0);
  const behind = await log.originals(state, { from, to: checkpoint.through });
  let room = isRetry ? budget.window : Infinity;
  const lastLeftOut = behind.findLastIndex((message) => {
    room -= costOf(budget, [message]);
    return room < 0;
  });
  const reread = behind.slice(lastLeftOut + 1);
  const standIn = reread[0]?.seq === told + 1 ? [] : viewOf({ ...state.context, retained: [], messages: [] });
  return [...standIn, ...reread, ...inView];
}

/** Kept for as long as a session is open. */
const credentials = new WeakMap<Source["log"]["key"], Credential>();

function writersFor(job: SummaryJob, plan: Plan, { services, log }: Source, bill: Bill, isCached: boolean): Writers {
  const { state, request, budget, through } = plan;
  const provider = request.summarizer === false ? undefined : services.extensions.provider();
  const needed = textCost(budget, asAside(instructionsFor(job))) + answerBudget(job);
  const ownRequest = (): SharedRequest | undefined => {
    const shared = sharedRequest(state, request, through);
    return shared && shared.spare >= needed ? bill.shared(shared) : undefined;
  };
  const credential = credentials.get(log.key) ?? { refusesFlat: false };
  credentials.set(log.key, credential);
  const sharesCredential = request.aside && request.summarizer && request.config.compaction.model === undefined;
  return {
    provider: provider && bill.provider(provider),
    shared: isCached && showsAll(state) ? ownRequest() : undefined,
    lastResort: ownRequest,
    credential: sharesCredential ? credential : undefined,
    open: (othersOnly) => openWriter(state, request, othersOnly).then((opened) => opened && bill.summarizer(opened)),
  };
}

/**
 * Has a model summarise up to `plan.through`, and returns that with entries worth storing beside it. It records what
 * the calls took, and changes nothing else. Without `isCached` the request is no use as a prefix, and the span goes as
 * flat text. Throws `summary_failed` if no model writes one.
 */
export async function writeDraft(
  plan: Plan,
  source: Source,
  { signal, isCached }: { readonly signal: AbortSignal; readonly isCached: boolean },
): Promise<{ draft: Draft; entries: NewEntry[] }> {
  const { services, log } = source;
  const { state, request, budget, through } = plan;
  const { checkpoint } = state.context;
  // A manual compaction builds on the checkpoint alone, so that its focus bears on everything since.
  const prepared = request.manual ? undefined : draftOf(state);
  const earlier = prepared?.narrative ?? checkpoint?.narrative;
  // The cached request shows the model the checkpoint's whole tail again, so the span may as well include it.
  const told = Math.min(earlier?.through ?? 0, prepared ? through : (checkpoint?.through ?? 0));
  const originals = await spanAfter(told, plan, source);
  if (earlier && originals.length === 0) return { draft: prepared ?? { narrative: earlier, notes: [] }, entries: [] };

  // Digesting up to where the cut would fall today leaves the turn that adopts the draft little to read.
  const cut = request.manual ? through : planCut(state.context, budget, { keep: budget.tail, notAfter: through });
  const { digest, entries } = await log.digest(state, Math.max(cut ?? 0, told));
  // A short conversation's summary is asked for at once, before quick turns can use up its head start.
  const isLong = originals.length + digest.words.messages.length > MANY_MESSAGES;
  const run = isLong ? inSteps : atOnce;
  if (isLong) await pause();
  const { messages: span, secrets } = await withoutRecurring(
    attribute(digest.attribution, originals).messages,
    digest.secrets,
  );
  const pins = withoutSecrets(pinsWith(state, prepared?.quotes).pins, secrets);
  const material = { digest, span, pins };
  const session = log.key.id;
  const job: SummaryJob = {
    // A narrative that came with an imported log has been through no audit.
    earlier: earlier && withoutSecrets(redact(earlier.text), secrets),
    checkpoint: checkpoint && withoutSecrets(redact(checkpoint.text), secrets),
    span,
    brief: await run(briefFor(plan, material)),
    evidence: await run(evidenceIn(material)),
    kept: pins.filter((pin) => pin.kept),
    wantsNotes: notesComeWithSummary(services),
    signal,
    onSetback: (what, error) =>
      services.logger.warn({ session, what, reason: messageOf(error) }, `${what} call failed`),
  };
  const bill: Bill = new Bill((call) => {
    services.report({ type: "side-call", session: log.key, purpose: "summary", ...call });
    source.onSummarizing?.(span.length, bill.calls);
  });

  return services.traced("summary", { "session.id": session, "throughline.through": through }, async (annotate) => {
    const started = services.now();
    source.onSummarizing?.(span.length, 0);
    const writing = writeNarrative(job, writersFor(job, plan, source, bill, isCached));
    const written = await writing.finally(() => recordSpend(source, state, bill));
    const { text, notes, quotes } = withoutSecrets(written, secrets);
    const spend = bill.spend && { ...bill.spend, milliseconds: services.now() - started };
    annotate({
      "gen_ai.request.model": spend?.model,
      "gen_ai.usage.input_tokens": spend?.usage.input,
      "gen_ai.usage.output_tokens": spend?.usage.output,
      "throughline.calls": spend?.calls,
    });
    const narrative = { text, through: Math.max(through, earlier?.through ?? 0) };
    const allNotes = [...new Set([...(prepared?.notes ?? []), ...notes])];
    const allQuotes = [...(prepared?.quotes ?? []), ...quotes];
    return { draft: { narrative, notes: allNotes, quotes: allQuotes, spend, tokens: bill.tokens }, entries };
  });
}
