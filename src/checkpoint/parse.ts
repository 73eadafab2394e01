import type { Narrative, Pin, Quote } from "../conversation/entry.ts";
import { type Message, proseOf } from "../conversation/message.ts";
import { typedText } from "../harnesses/typed.ts";
import { DIGEST_VERSION, type Digest } from "./digest.ts";
import { readExtracts } from "./extracts.ts";
import { POINTER_HEADING, readOpening } from "./frame.ts";
import { readKept } from "./kept/section.ts";
import { readNarrative } from "./narrative.ts";
import { readProposals } from "./proposals.ts";
import { sectionsOf } from "./sections.ts";
import { readWords } from "./words/section.ts";
import { addWords } from "./words/words.ts";
import { parseWork } from "./work/parse.ts";

export interface ParsedCheckpoint {
  readonly digest: Digest;
  readonly narrative?: Narrative;
  readonly pins: Pin[];
  readonly quotes: Quote[];
}

export function isCheckpoint(text: string): boolean {
  return readOpening(text) !== undefined;
}

/** A checkpoint without what another program appended to it, where it is still whole. */
export function withoutAppendix(text: string): string {
  const sections = sectionsOf(text);
  const pointer = sections.findIndex(({ heading }) => heading === POINTER_HEADING);
  if (pointer < 0) return text;
  const after = sections.slice(pointer).reduce((sum, { lines }) => sum + 1 + lines.length, 0);
  const lines = text.split("\n");
  return lines.slice(0, lines.length - after + 2).join("\n");
}

/**
 * The checkpoint that a message opens with, and the rest of the message. A harness may put a note of its own before
 * or after one, or join the user's next message to it.
 */
function checkpointIn(message: Message): { text: string; rest: Message } | undefined {
  const prose = message.role === "user" ? proseOf(message) : "";
  const start = prose.search(/^# Checkpoint of messages /m);
  const reading = (text: string): Message => ({ ...message, parts: [{ type: "text", text }] });
  if (start < 0 || !isCheckpoint(prose.slice(start)) || typedText(reading(prose.slice(0, start)))) return undefined;
  const text = withoutAppendix(prose.slice(start));
  return { text, rest: reading(prose.slice(start + text.length).trim()) };
}

/** Reads back the checkpoint in a message. What the user typed after it counts as the last of their words. */
export function readCheckpoint(message: Message | undefined): (ParsedCheckpoint & { text: string }) | undefined {
  const found = message && checkpointIn(message);
  const parsed = found && parseCheckpoint(found.text);
  if (!found || !parsed) return undefined;
  const { digest } = parsed;
  const words = addWords(digest.words, typedText(found.rest) ? [{ ...found.rest, seq: digest.through }] : []);
  return { ...parsed, text: found.text, digest: { ...digest, words } };
}

/** Recovers all that a checkpoint shows, so that the next one can build on it when the messages behind it are gone. */
export function parseCheckpoint(text: string): ParsedCheckpoint | undefined {
  const through = readOpening(text);
  if (through === undefined) return undefined;
  const sections = sectionsOf(text);
  const notes = readExtracts(sections);
  const { words, pins } = readWords(sections);
  const narrative = readNarrative(sections);
  return {
    digest: {
      version: DIGEST_VERSION,
      through,
      asked: through,
      words,
      notes,
      replies: [],
      proposals: readProposals(sections),
      work: parseWork(sections),
    },
    ...(narrative && { narrative }),
    pins,
    quotes: readKept(sections),
  };
}
