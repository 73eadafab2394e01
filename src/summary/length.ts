import type { Measure } from "../checkpoint/fit.ts";

/** What a length is asked for in, and the tokens that one of them takes in a summary. */
export interface Unit {
  readonly name: "words" | "characters";
  readonly tokens: number;
}

const UNSPACED = /[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]/g;
const WORD = /(?<!\S)[\p{L}\p{M}]{1,30}(?=\p{P}?(?!\S))/gu;
const SAMPLE = 6_000;
/** A summary has longer words than talk has, and list marks, numbers and names between them. */
const LONGER = 1.15;
const MARKUP = { words: 0.85, characters: 0.25 };
export const ENGLISH: Unit = { name: "words", tokens: 2.2 };

function unitOf(text: string, measure: Measure): Unit {
  const sample = text.slice(-SAMPLE);
  const words = sample.replace(UNSPACED, " ").match(WORD) ?? [];
  const characters = sample.match(UNSPACED) ?? [];
  const name = characters.length > words.length ? "characters" : "words";
  const [units, gap] = name === "words" ? [words, " "] : [characters, ""];
  return { name, tokens: (LONGER * measure(units.join(gap))) / Math.max(units.length, 1) + MARKUP[name] };
}

/**
 * Models can count words but not tokens, and a word of Hindi takes several times the tokens of an English one. So the
 * rate is measured on each side's own prose, and the dearest holds.
 */
export function unitFor(texts: readonly string[], measure: Measure): Unit {
  const units = texts.map((text) => unitOf(text, measure));
  const unspaced = units.filter(({ name }) => name === "characters");
  return (unspaced.length > 0 ? unspaced : [ENGLISH, ...units]).reduce((a, b) => (b.tokens > a.tokens ? b : a));
}

export function writeLength(tokens: number, unit: Unit): string {
  return `${Math.max(10, Math.floor(tokens / unit.tokens / 10) * 10)} ${unit.name}`;
}
