import { characterBoundary } from "../../conversation/text.ts";
import { remembered } from "../../remembered.ts";
import type { Span } from "./pastes.ts";
import { CUES, FILLER, IDIOMS, PASSING, POLITE_REQUEST, plain } from "./phrases.ts";

/** One message of the user's, without credentials. */
export interface Said {
  readonly seq: number;
  readonly sender?: string;
  readonly day?: string;
  readonly spans: readonly Span[];
  /** The names of what came with it. */
  readonly files?: readonly string[];
  /** The later message that corrects it or takes it back. */
  readonly changedBy?: number;
}

/** The smallest part of a message that is kept or left out: a typed sentence, or a few lines of a paste. */
export interface Piece extends Span {
  readonly said: Said;
  /** A typed sentence in the form that phrases are matched on. */
  readonly plain: string;
  /** How much it sounds like a rule; 0 if not at all. */
  readonly force: number;
}

export const SHORT_MESSAGE = 1_000;
const LONGEST_PIECE = 400;
const PASTE_PIECE = 160;
/** Nobody types more than this. Far from both ends of such a text, an order is most likely part of a document. */
const TYPED_REACH = 3_000;
const PERSONAL_FORCE = 4.5;

const SENTENCE_END = /(?<=\n|[.!?…؟।]["”»)]?\s|[。！？])(?<!\b(?:e\.g|i\.e|vs|Mrs?|Ms|Dr|\d)\. )(?=[^\s”」])/;

export const lengthOf = (spans: readonly Span[]): number => spans.reduce((sum, span) => sum + span.text.length, 0);

export const textOf = (said: Said): string => said.spans.map((span) => span.text).join("");

export const isWhole = (said: Said): boolean => said.spans.every((span) => span.kind !== "gap");

export const isShort = (said: Said): boolean => isWhole(said) && lengthOf(said.spans) <= SHORT_MESSAGE;

/** Whether it only says "yes", "go on" or the like. */
export const isBare = (text: string): boolean => text.length < 60 && !/[^\s.]/.test(plain(text).replace(FILLER, ""));

function chunks(text: string, size: number): string[] {
  const result: string[] = [];
  let start = 0;
  while (text.length - start > size) {
    const window = text.slice(start, start + size);
    const breaks = ["\n", "; ", ", ", "，", " "].map((mark) => window.lastIndexOf(mark) + mark.length);
    const end = characterBoundary(text, start + (breaks.find((at) => at > size / 3) ?? size));
    result.push(text.slice(start, end));
    start = end;
  }
  return [...result, text.slice(start)];
}

function forceOf(sentence: string, plainText: string): number {
  if (/[?？]\s*$/.test(sentence.slice(-8)) && !POLITE_REQUEST.test(plainText) && !/[,，]/.test(sentence)) return 0;
  const meant = plainText.replace(IDIOMS, " ~");
  const [strongest, ...others] = CUES.filter(([cue]) => cue.test(meant)).map(([, weight]) => weight);
  if (strongest === undefined) return 0;
  return strongest + Math.min(others.length, 2) / 4 - (PASSING.test(meant) ? 0.75 : 0);
}

function split(said: Said): Piece[] {
  const typedLength = lengthOf(said.spans.filter((span) => span.kind === "typed"));
  let typedSoFar = 0;
  return said.spans.flatMap(({ kind, text }): Piece[] => {
    if (kind !== "typed") return chunks(text, PASTE_PIECE).map((text) => ({ kind, text, said, plain: "", force: 0 }));
    const sentences = text.split(SENTENCE_END).flatMap((sentence) => chunks(sentence, LONGEST_PIECE));
    return sentences.map((text) => {
      const isBuried = typedSoFar > TYPED_REACH && typedLength - typedSoFar > TYPED_REACH;
      typedSoFar += text.length;
      const plainText = plain(text);
      const force = said.changedBy ? 0 : forceOf(text, plainText);
      return { kind, text, said, plain: plainText, force: isBuried && force < PERSONAL_FORCE ? 0 : force };
    });
  });
}

/** The same objects on every call, so they can be members of a set. */
export const piecesOf: (said: Said) => readonly Piece[] = remembered(split);

export const piecesOfKind = (said: Said, kind: Span["kind"]): Piece[] =>
  piecesOf(said).filter((piece) => piece.kind === kind);

/** The pieces within `size` characters of the two ends, two thirds of it at the start; always the first piece. */
export function endsOf(pieces: readonly Piece[], size: number): Piece[] {
  const total = lengthOf(pieces);
  let start = 0;
  return pieces.filter((piece) => {
    const from = start;
    start += piece.text.length;
    return total <= size || from === 0 || start <= (size * 2) / 3 || total - from <= size / 3;
  });
}

/** The message with a gap in place of each run of pieces that isn't kept. */
export function narrowed(said: Said, kept: ReadonlySet<Piece>): Said {
  const pieces = piecesOf(said);
  if (pieces.every((piece) => kept.has(piece))) return said;
  const spans: Span[] = [];
  for (const piece of pieces) {
    const { kind, text }: Span = kept.has(piece) ? piece : { kind: "gap", text: "" };
    const last = spans.at(-1);
    if (last?.kind === kind) spans[spans.length - 1] = { kind, text: last.text + text };
    else spans.push({ kind, text });
  }
  return { ...said, spans };
}
