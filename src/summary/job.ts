import { textOf } from "../checkpoint/words/pieces.ts";
import type { Pin, Quote } from "../conversation/entry.ts";
import { type Message, proseOf } from "../conversation/message.ts";
import { withDeadline } from "../deadline.ts";
import { ThroughlineError } from "../error.ts";
import type { Completion, CompletionLimits } from "../models/summarizer.ts";
import { pause } from "../pace.ts";
import { remembered } from "../remembered.ts";
import { redact } from "../secrets/redact.ts";
import { auditNarrative, type Problem } from "./audit/audit.ts";
import { notesBudget, splitNotes } from "./notes.ts";
import {
  type Brief,
  LEAST_FOR_SECTIONS,
  notesAfterSummary,
  QUOTES_AFTER_SUMMARY,
  summaryInstructions,
} from "./prompts.ts";
import { type Evidence, quotesBudget, splitClaims, verifyClaims } from "./quotes.ts";

/** One narrative to be written. */
export interface SummaryJob {
  /** The narrative of everything before `span`. */
  readonly earlier?: string;
  /** What else a model that is shown the real request can draw on. */
  readonly checkpoint?: string;
  readonly span: readonly Message[];
  readonly brief: Brief;
  /** What the user typed, in the span and before it, for checking quotes. */
  readonly evidence: readonly Evidence[];
  /** The kept words so far. */
  readonly kept: readonly Pin[];
  readonly wantsNotes: boolean;
  readonly signal: AbortSignal;
  /** Told of each failure that another way of writing then makes up for. */
  readonly onSetback: (what: string, error: unknown) => void;
}

export interface Written {
  readonly text: string;
  readonly notes: readonly string[];
  readonly quotes: readonly Quote[];
}

/** One way to put instructions to a model, with the material that they refer to already in place. */
export type Ask = (instructions: string, limits: CompletionLimits) => Promise<Completion>;

/** With this much, the whole answer at a 200k window stays under 8,192 tokens, the most that many models write. */
const MOST_OVERSHOOT = 700;

export const wantsQuotes = ({ tokens }: Brief): boolean => tokens >= LEAST_FOR_SECTIONS;

export function instructionsFor({ brief, wantsNotes }: Pick<SummaryJob, "brief" | "wantsNotes">): string {
  const extras = [wantsQuotes(brief) && QUOTES_AFTER_SUMMARY, wantsNotes && notesAfterSummary(brief.settings)];
  return [summaryInstructions(brief), ...extras].filter(Boolean).join("\n\n");
}

/** Models overshoot a length, and a narrative that is too long can be shortened while one cut off is wasted. */
export function answerBudget({ brief, wantsNotes }: Pick<SummaryJob, "brief" | "wantsNotes">): number {
  const { tokens } = brief;
  const extras = (wantsQuotes(brief) ? quotesBudget(tokens) : 0) + (wantsNotes ? notesBudget(tokens) : 0);
  return tokens + Math.min(MOST_OVERSHOOT, Math.ceil(0.6 * tokens)) + extras;
}

// Each piece of a long span is reviewed against all of it.
const typedIn = remembered((evidence: SummaryJob["evidence"]) => evidence.map(({ said }) => textOf(said)));
const joined = remembered((texts: readonly string[]) => texts.join("\n"));
const proseIn = remembered((span: SummaryJob["span"]) => span.map(proseOf).join("\n"));

/** The text as it will be stored, and the faults that code couldn't repair. */
export function review(job: SummaryJob, answer: Completion, source: string): { text: string; problems: Problem[] } {
  const { mode, provider, qualityGuard } = job.brief.settings;
  if ((mode === "safeguard" || provider !== undefined) && qualityGuard.enabled) {
    const typed = typedIn(job.evidence);
    return auditNarrative({
      text: answer.text,
      stop: answer.stop,
      source,
      typed,
      spoken: `${job.earlier ?? ""}\n${joined(typed)}\n${proseIn(job.span)}`,
      instructions: summaryInstructions({ ...job.brief, focus: undefined, sample: undefined }),
    });
  }
  const text = redact(answer.text).trim();
  return { text, problems: text ? [] : [{ kind: "empty", advice: "The summary was empty." }] };
}

export function refusal(problems: readonly Problem[]): ThroughlineError {
  const faults = problems.map(({ kind }) => kind).join(", ");
  return new ThroughlineError("summary_failed", `The audit refused the summary (${faults}).`);
}

/** Asks until an answer passes review or the retries run out. `source` is the text being summarised. */
export async function askReviewed(job: SummaryJob, ask: Ask, source: string): Promise<Written> {
  const { qualityGuard, timeoutSeconds } = job.brief.settings;
  const deadline = { milliseconds: timeoutSeconds * 1000, signal: job.signal };
  const maxOutputTokens = answerBudget(job);
  let correction = "";
  for (let attempt = 0; ; attempt++) {
    const instructions = instructionsFor(job) + correction;
    const answer = await withDeadline(deadline, (signal) => ask(instructions, { maxOutputTokens, signal }));
    await pause();
    const { summary: withClaims, notes } = splitNotes(answer);
    const { summary, claims } = splitClaims(withClaims);
    const { text, problems } = review(job, summary, source);
    if (problems.length === 0)
      return { text, notes: job.wantsNotes ? notes : [], quotes: verifyClaims(claims, job.evidence) };
    if (attempt >= qualityGuard.maxRetries) throw refusal(problems);
    correction = `\n\nAn earlier attempt was refused. ${problems.map(({ advice }) => advice).join(" ")}`;
  }
}
