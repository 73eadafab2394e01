import { characterBoundary } from "../conversation/text.ts";
import { spacedTermsOf } from "./terms.ts";

const PASSAGE_CHARACTERS = 2000;
/** Passages overlap, so a name or a short phrase that one cuts is whole in the next. */
const OVERLAP = 160;

export interface Passage {
  readonly start: number;
  readonly stop: number;
  /** Separated by spaces. */
  readonly terms: string;
}

/** Moves a cut back to the start of the word that it falls in, unless the word is very long. */
function cutNear(text: string, index: number): number {
  const before = text.slice(index - OVERLAP / 2, index);
  for (let back = 0; back < before.length; back++) {
    if (/[\s,;:"'()/]/.test(before.charAt(before.length - back - 1))) return index - back;
  }
  return characterBoundary(text, index);
}

export function* passagesOf(text: string): Generator<Passage> {
  for (let start = 0; ; ) {
    const stop = text.length - start > PASSAGE_CHARACTERS ? cutNear(text, start + PASSAGE_CHARACTERS) : text.length;
    const terms = spacedTermsOf(text.slice(start, stop));
    if (terms) yield { start, stop, terms };
    if (stop === text.length) return;
    start = cutNear(text, stop - OVERLAP);
  }
}
