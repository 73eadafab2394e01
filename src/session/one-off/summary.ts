import { isCheckpoint, withoutAppendix } from "../../checkpoint/parse.ts";
import { propose } from "../../compact/pipeline.ts";
import type { Plan } from "../../compact/plan.ts";
import { keepStanding } from "../../compact/standing.ts";
import type { Config } from "../../config/schema.ts";
import type { Format } from "../../conversation/codec.ts";
import { lastSeq } from "../../conversation/view.ts";
import { codecFor } from "../../formats/codecs.ts";
import { isStandingText, withStanding } from "../../harnesses/standing-text.ts";
import type { Summarizer } from "../../models/summarizer.ts";
import { budgetFor } from "../../request/budget.ts";
import { asManual, requestFor } from "../../request/request.ts";
import { newGauge } from "../../tokens/gauge.ts";
import type { TranscriptItem } from "../../transcripts/transcript.ts";
import { rememberSecrets } from "./known-secrets.ts";
import { oneOffServices } from "./services.ts";
import { openInput } from "./source.ts";

export interface SummaryOrder {
  readonly format: Format;
  readonly harness?: string;
  /** What the host is about to drop. */
  readonly messages: readonly unknown[];
  /** What stands for everything before them: a checkpoint, or another program's summary. */
  readonly previous?: string;
  readonly window: number;
  readonly maxCharacters: number;
  readonly focus?: string;
  /** Without one, code writes the whole checkpoint. */
  readonly summarizer?: Summarizer;
  /** Ends the wait for the summariser, which then counts as failed. */
  readonly signal: AbortSignal;
  /** Told of a summariser's failure, after which the checkpoint is written without it. */
  readonly onFailure: (error: unknown) => void;
}

/** About what a checkpoint's text packs into a token. It only turns a limit into a budget; the limit holds exactly. */
const CHARACTERS_A_TOKEN = 3.5;
/** The host takes one text, so standing context has to share its limit. */
const STANDING_SHARE = 0.25;

async function* itemsOf({ format, harness, messages, previous }: SummaryOrder): AsyncGenerator<TranscriptItem> {
  const message = (raw: unknown): TranscriptItem => ({ type: "message", raw, envelope: { harness } });
  if (previous) {
    const own = isCheckpoint(previous);
    const raw = codecFor(format).write("user", own ? withoutAppendix(previous) : "", 0);
    const appendix = own ? previous.slice(withoutAppendix(previous).length).trimStart() : "";
    if (isStandingText(appendix)) yield message(codecFor(format).write("user", appendix, 0));
    yield message(raw);
    if (!own) yield { type: "compaction", summary: previous, through: 1 };
  }
  yield* messages.map(message);
}

/** A checkpoint's text, for a host that chooses the cut and keeps the result itself. */
export async function summarizeForHost(order: SummaryOrder, given: Config): Promise<string> {
  const { format, window, maxCharacters, focus, summarizer, signal } = order;
  // The host has chosen the summariser, and quotes the last turns itself.
  const compaction = {
    ...given.compaction,
    model: undefined,
    provider: undefined,
    postCompactionSections: [],
    recentTurnsPreserve: 0,
  };
  const services = await oneOffServices({ ...given, compaction, model: { fallbacks: [] }, plugins: [] }, () => {});
  const { log } = await openInput({ format, items: itemsOf(order) }, { untold: summarizer !== undefined });
  const state = await log.read();
  const options = {
    model: summarizer?.name,
    window,
    signal,
    summarizer: summarizer ? () => summarizer : (false as const),
  };
  const asked = asManual(await requestFor(services, format, options), { focus });
  const request = { ...asked, gauge: newGauge(asked.family) };
  const whole = budgetFor(state, request);
  const through = lastSeq(state.context);
  const share = Math.floor((STANDING_SHARE * maxCharacters) / CHARACTERS_A_TOKEN);
  const outline: Plan = { state, request, budget: { ...whole, standing: share }, trigger: "manual", through };
  const { text: standing } = keepStanding(outline, (await log.digest(state, through)).digest.standing ?? [], []);
  const characters = maxCharacters - withStanding("", standing).length;
  const checkpoint = Math.min(whole.checkpoint, Math.floor(characters / CHARACTERS_A_TOKEN));
  const plan = { ...outline, budget: { ...whole, checkpoint, characters } };

  const { proposal } = await propose(plan, { services, log }).catch((error: unknown) => {
    order.onFailure(error);
    return propose({ ...plan, degraded: true }, { services, log });
  });
  rememberSecrets(proposal.checkpoint.text, log.lastDigest?.secrets);
  return withStanding(proposal.checkpoint.text, standing);
}
