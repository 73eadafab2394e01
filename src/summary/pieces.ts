import { dayOf, writeDay, writeSender } from "../checkpoint/quotations.ts";
import { flatText } from "../conversation/flat-text.ts";
import type { Message } from "../conversation/message.ts";
import { characterBoundary } from "../conversation/text.ts";
import { ThroughlineError } from "../error.ts";
import type { Summarizer } from "../models/summarizer.ts";
import { mapInSlices, pause } from "../pace.ts";
import { redact } from "../secrets/redact.ts";
import { estimateText } from "../tokens/estimate.ts";
import { familyOf } from "../tokens/family.ts";

/** How many calls are in flight at once. More would only queue at a local server, or trip a rate limit. */
const PARALLEL_CALLS = 4;

/** Estimates can run a tenth under. */
const USABLE_SHARE = 0.88;
const LEAST_PIECE = 200;

function speakerOf({ role, injected, sender, timestamp }: Message): string {
  if (injected) return "harness";
  const day = dayOf(timestamp);
  const details = role === "user" ? [writeSender(sender), day && `${writeDay(day)} UTC`].filter(Boolean) : [];
  return details.length > 0 ? `${role} (${details.join(", ")})` : role;
}

/** Each message whole and labelled, less its credentials. System messages stay in view, so they need no summary. */
export async function transcriptBlocks(messages: readonly Message[]): Promise<string[]> {
  const blocks = await mapInSlices(messages, (message) => {
    const text = message.role === "system" || message.role === "foreign" ? "" : flatText(message);
    return text ? redact(`[${message.seq}] ${speakerOf(message)}:\n${text}`).toWellFormed() : [];
  });
  return blocks.flat();
}

export function tokensFor(summarizer: Summarizer, text: string): number {
  return estimateText(text, familyOf(summarizer.name));
}

/** The tokens of material that one call can take beside `overhead` for its instructions and answer. */
export function capacityOf(summarizer: Summarizer, overhead: number): number {
  const capacity = Math.floor(summarizer.window * USABLE_SHARE) - overhead;
  if (capacity >= LEAST_PIECE) return capacity;
  throw new ThroughlineError(
    "summary_failed",
    `The window of ${summarizer.name}, ${summarizer.window} tokens, is too small to summarise in. Name a larger model.`,
  );
}

function split(text: string, capacity: number, size: (text: string) => number): { text: string; tokens: number }[] {
  const tokens = size(text) + 1;
  if (tokens <= capacity || text.length < 8) return [{ text, tokens }];
  const count = Math.ceil((tokens * 1.1) / capacity);
  const edges = Array.from({ length: count + 1 }, (_, index) => {
    const edge = Math.round((text.length * index) / count);
    const lineEnd = text.slice(edge, edge + Math.min(200, text.length / count / 2)).indexOf("\n");
    return index === 0 ? 0 : characterBoundary(text, edge + lineEnd + 1);
  });
  return edges.slice(1).flatMap((end, index) => split(text.slice(edges[index], end), capacity, size));
}

/** Packs blocks, in order, into pieces of about equal size. A block that is too large is split; none is dropped. */
export async function packPieces(
  blocks: readonly string[],
  capacity: number,
  size: (text: string) => number,
): Promise<string[][]> {
  const parts = (await mapInSlices(blocks, (block) => split(block, capacity, size))).flat();
  const total = parts.reduce((sum, part) => sum + part.tokens, 0);
  const even = total / Math.ceil(total / capacity);
  const pieces: string[][] = [];
  let used = Number.POSITIVE_INFINITY;
  for (const { text, tokens } of parts) {
    if (used + tokens > capacity || used >= even) {
      pieces.push([]);
      used = 0;
    }
    pieces.at(-1)?.push(text);
    used += tokens;
  }
  return pieces;
}

/** Maps in parallel, keeping order. The first failure cancels the rest. */
export async function mapPieces<T, R>(
  pieces: readonly T[],
  signal: AbortSignal,
  work: (piece: T, signal: AbortSignal) => Promise<R>,
): Promise<R[]> {
  const failed = new AbortController();
  const either = AbortSignal.any([signal, failed.signal]);
  const queue = pieces.entries();
  const results: R[] = [];
  const worker = async (): Promise<void> => {
    for (const [index, piece] of queue) {
      await pause();
      results[index] = await work(piece, either);
    }
  };
  try {
    await Promise.all(Array.from({ length: PARALLEL_CALLS }, worker));
    return results;
  } finally {
    failed.abort();
  }
}
