import type { Completion } from "../models/summarizer.ts";
import { redact } from "../secrets/redact.ts";

/** Room in an answer for memory notes. */
export function notesBudget(narrativeTokens: number): number {
  return Math.min(500, Math.ceil(narrativeTokens / 2));
}

const NOTHING = /^(?:no_reply|none|nothing|n\/a|no (?:new )?notes?|\.{3})\.?$/i;
const LONGEST_NOTE = 1_000;

/** One note a line. A last line that the output cap cut short is dropped. */
export function parseNotes(text: string, cutOff: boolean): string[] {
  const lines = redact(text.replace(/<\/?memory>/gi, "\n")).split("\n");
  const notes = (cutOff ? lines.slice(0, -1) : lines).map((line) => line.replace(/^\s*(?:[-*•]|\d+\.)\s+/, "").trim());
  const isNote = (note: string): boolean => /\p{L}/u.test(note) && !/^(?:#|```)/.test(note) && !NOTHING.test(note);
  return [...new Set(notes.filter((note) => note.length <= LONGEST_NOTE && isNote(note)))];
}

/** Separates a summary from the notes that follow it. */
export function splitNotes(completion: Completion): { summary: Completion; notes: string[] } {
  const { text, stop } = completion;
  const start = text.search(/^[ \t]*<memory>|<memory>(?=\s*(?:-|<\/memory>))/im);
  if (start < 0) return { summary: completion, notes: [] };
  const [inside = "", after] = text.slice(start).split(/<\/memory>/i);
  const cutInNotes = after === undefined && stop === "length";
  return {
    summary: { ...completion, text: text.slice(0, start) + (after ?? ""), stop: cutInNotes ? "end" : stop },
    notes: parseNotes(inside, cutInNotes),
  };
}
