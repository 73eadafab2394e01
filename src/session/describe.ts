import type { Pin } from "../conversation/entry.ts";
import { counted, formatCount, sliceText } from "../conversation/text.ts";
import type { Hit } from "../recall/search.ts";
import type { CompactResult } from "../request/options.ts";
import type { CheckpointRecord } from "./revisions.ts";

const PIN_CHARACTERS = 200;

function oneLine(text: string, most: number = Number.POSITIVE_INFINITY): string {
  const line = text.trim().replace(/\s+/g, " ");
  return line.length > most ? `${sliceText(line, 0, most - 1)}…` : line;
}

/** The local date and time, to the minute. */
export function describeTime(time: number): string {
  const local = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  return local.toJSON()?.slice(0, 16).replace("T", " ") ?? "";
}

function describeCheckpoint(record: CheckpointRecord): string {
  const { number, createdAt, trigger, through, tokensBefore, tokensAfter, state, degraded, successor, focus } = record;
  const marks = [
    state !== "earlier" && state,
    degraded && "degraded",
    successor && "successor",
    focus && `focus: ${oneLine(focus, 60)}`,
  ].filter(Boolean);
  const sizes = `${formatCount(tokensBefore)} → ${formatCount(tokensAfter)} tokens`;
  const line = `${number}. ${describeTime(createdAt)}  ${trigger}, messages 1–${through}, ${sizes}`;
  return marks.length > 0 ? `${line} (${marks.join(", ")})` : line;
}

/** A line for each compaction, under the number that `restore` and `branch` take. */
export function describeHistory(history: readonly CheckpointRecord[]): string {
  return history.map(describeCheckpoint).join("\n") || "No compactions yet.";
}

function describeResult(result: CompactResult, verb: string): string {
  if (!result.compacted) return "Nothing to compact.";
  const { through, tokensBefore, tokensAfter } = result;
  return `${verb} ${counted(through, "message")}: ${formatCount(tokensBefore)} → ${formatCount(tokensAfter)} tokens.`;
}

export function describeCompaction(result: CompactResult): string {
  return describeResult(result, "🧹 Compacted");
}

/** The checkpoint's whole text, and what it would save. */
export function describePreview(result: CompactResult): string {
  const line = describeResult(result, "Would compact");
  return result.compacted ? `${result.summary}\n\n${line} The commit command puts this very text in force.` : line;
}

/** A line for each hit, under its message's number. */
export function describeHits(hits: readonly Hit[]): string {
  const lines = hits.map(({ seq, role, text }) => `${seq === undefined ? "" : `#${seq} `}${role}: ${oneLine(text)}`);
  return lines.join("\n") || "Nothing found.";
}

/** A line for each pin, under the id that `unpin` takes. */
export function describePins(pins: readonly Pin[]): string {
  const lines = pins.map(
    ({ id, seq, text, kept }) =>
      `Pin ${id}${seq === undefined ? "" : ` (${kept ? "kept from " : ""}message ${seq})`}: ${oneLine(text, PIN_CHARACTERS)}`,
  );
  return lines.join("\n") || "Nothing is pinned.";
}
