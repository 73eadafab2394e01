import type { Room } from "../checkpoint/fit.ts";
import { withQuotes } from "../checkpoint/kept/list.ts";
import { renderKept } from "../checkpoint/kept/section.ts";
import { sectionsOf } from "../checkpoint/sections.ts";
import { HEADING } from "../checkpoint/words/section.ts";
import type { Quote } from "../conversation/entry.ts";
import { hasCode, ThroughlineError } from "../error.ts";
import type { Summarizer } from "../models/summarizer.ts";
import { mapInSlices } from "../pace.ts";
import {
  type Ask,
  answerBudget,
  askReviewed,
  instructionsFor,
  type SummaryJob,
  type Written,
  wantsQuotes,
} from "./job.ts";
import { capacityOf, mapPieces, packPieces, tokensFor, transcriptBlocks } from "./pieces.ts";
import { mergePrompt, quotationsPrompt, SUMMARY_SYSTEM, transcriptPrompt } from "./prompts.ts";

/** The system prompt, the framing of the material and a correction. */
const FRAME_TOKENS = 180;
const MOST_RESIZES = 5;

/** A small summariser is asked for less, so that two answers always fit into one call that merges them. */
function sizedFor(job: SummaryJob, { window }: Summarizer): SummaryJob {
  return { ...job, brief: { ...job.brief, tokens: Math.min(job.brief.tokens, Math.floor(window / 10)) } };
}

function askAbout(job: SummaryJob, summarizer: Summarizer, material: string): Promise<Written> {
  const ask: Ask = (instructions, limits) =>
    summarizer.complete({ system: SUMMARY_SYSTEM, prompt: `${material}\n\n${instructions}`, ...limits });
  return askReviewed(job, ask, material);
}

/** What the cached call sees in the checkpoint: the kept words, and the messages that the next one may have no room for. */
function quotedSoFar(job: SummaryJob, found: readonly Quote[], room: Room): string {
  const kept = renderKept(withQuotes({ pins: job.kept, nextId: 0 }, found).pins, room).text;
  const section = sectionsOf(job.checkpoint ?? "").find(({ heading }) => heading.startsWith(HEADING));
  const messages = section && !job.brief.keepsMessages ? [section.heading, ...section.lines].join("\n").trim() : "";
  return quotationsPrompt([kept, room.measure(kept + messages) <= room.budget ? messages : ""].filter(Boolean));
}

async function summarizeWithin(
  job: SummaryJob,
  summarizer: Summarizer,
  blocks: string[],
  capacity: number,
): Promise<Written> {
  const size = (text: string): number => tokensFor(summarizer, text);
  const pieces = (await packPieces(blocks, capacity, size)).map((piece) => piece.join("\n\n"));
  const [only = ""] = pieces;
  const room = { budget: wantsQuotes(job.brief) ? capacity / 4 : 0, measure: size };
  const quoted = quotedSoFar(job, [], room);
  if (pieces.length <= 1 && size(quoted) + size(only) + size(job.earlier ?? "") <= capacity) {
    return askAbout(job, summarizer, quoted + transcriptPrompt(only, job.earlier));
  }

  const parts = await mapPieces(pieces, job.signal, (piece, signal) =>
    askAbout({ ...job, signal }, summarizer, transcriptPrompt(piece)),
  );
  const notes = [...new Set(parts.flatMap((part) => part.notes))];
  let summaries = [...(job.earlier ? [job.earlier] : []), ...parts.map((part) => part.text)];
  const quotes = parts.flatMap((part) => part.quotes);
  for (let round = 0; summaries.length > 1; round++) {
    // A piece can't see what it corrects in another, so the merge is shown the words of all of them.
    const allQuoted = quotedSoFar(job, quotes, room);
    const groups = await packPieces(summaries, capacity - size(allQuoted), size);
    // The first round may have to split an earlier narrative that a larger model wrote. Later ones must converge.
    if (round > 0 && groups.length >= summaries.length) {
      throw new ThroughlineError("summary_failed", `The summaries of ${summarizer.name} are too long to be merged.`);
    }
    summaries = await mapPieces(groups, job.signal, async (group, signal) => {
      const merged = await askAbout({ ...job, wantsNotes: false, signal }, summarizer, allQuoted + mergePrompt(group));
      quotes.push(...merged.quotes);
      return merged.text;
    });
  }
  return { text: summaries.join(""), notes, quotes };
}

/**
 * Runs `work` with the tokens of material that one call can take, and again with fewer each time that the model
 * refuses a call for its size.
 */
export async function withinWindow<T>(
  summarizer: Summarizer,
  total: number,
  overhead: () => number,
  work: (capacity: number) => Promise<T>,
): Promise<T> {
  let ceiling = Number.POSITIVE_INFINITY;
  for (let resizes = 0; ; resizes++) {
    const { window } = summarizer;
    const capacity = Math.min(capacityOf(summarizer, FRAME_TOKENS + overhead()), ceiling);
    try {
      return await work(capacity);
    } catch (error) {
      if (!hasCode(error, "overflow") || resizes >= MOST_RESIZES) throw error;
      // If the error didn't reveal a smaller window, it was the estimate that was wrong.
      if (summarizer.window >= window) ceiling = Math.ceil(Math.min(capacity, total) * 0.6);
    }
  }
}

/** Summarises the span as plain text, in as many parallel pieces as the summariser's window requires. */
export async function summarizeFlat(job: SummaryJob, summarizer: Summarizer): Promise<Written> {
  const blocks = await transcriptBlocks(job.span);
  const sizes = await mapInSlices([job.earlier ?? "", ...blocks], (block) => tokensFor(summarizer, block));
  const total = sizes.reduce((sum, tokens) => sum + tokens, 0);
  const overhead = (): number => {
    const sized = sizedFor(job, summarizer);
    return tokensFor(summarizer, instructionsFor(sized)) + answerBudget(sized);
  };
  return withinWindow(summarizer, total, overhead, (capacity) =>
    summarizeWithin(sizedFor(job, summarizer), summarizer, blocks, capacity),
  );
}
