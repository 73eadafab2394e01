import type { Message } from "../conversation/message.ts";
import { withDeadline } from "../deadline.ts";
import type { Completion, Summarizer } from "../models/summarizer.ts";
import { withinWindow } from "./flat.ts";
import type { Ask } from "./job.ts";
import { parseNotes } from "./notes.ts";
import { mapPieces, packPieces, tokensFor, transcriptBlocks } from "./pieces.ts";
import { notesInstructions, type Settings, SUMMARY_SYSTEM, transcriptPrompt } from "./prompts.ts";

const NOTES_TOKENS = 500;

/** A call that asks for memory notes and nothing else. */
export async function askForNotes(ask: Ask, settings: Settings, signal: AbortSignal): Promise<string[]> {
  const answer = await withDeadline({ milliseconds: settings.timeoutSeconds * 1000, signal }, (signal) =>
    ask(notesInstructions(settings), { maxOutputTokens: NOTES_TOKENS, signal }),
  );
  return parseNotes(answer.text, answer.stop === "length");
}

/** Memory notes on original messages, read as plain text in pieces that fit the model. */
export async function writeNotes(
  span: readonly Message[],
  { summarizer, settings, signal }: { summarizer: Summarizer; settings: Settings; signal: AbortSignal },
): Promise<string[]> {
  const system = settings.memoryFlush.systemPrompt ?? SUMMARY_SYSTEM;
  const size = (text: string): number => tokensFor(summarizer, text);
  const blocks = await transcriptBlocks(span);
  const total = blocks.reduce((sum, block) => sum + size(block), 0);
  const overhead = (): number => size(system + notesInstructions(settings)) + NOTES_TOKENS;
  const notes = await withinWindow(summarizer, total, overhead, async (capacity) =>
    mapPieces(await packPieces(blocks, capacity, size), signal, (piece, signal) => {
      const ask: Ask = (instructions, limits): Promise<Completion> =>
        summarizer.complete({
          system,
          prompt: `${transcriptPrompt(piece.join("\n\n"))}\n\n${instructions}`,
          ...limits,
        });
      return askForNotes(ask, settings, signal);
    }),
  );
  return [...new Set(notes.flat())];
}
