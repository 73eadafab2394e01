import { LRUCache } from "lru-cache";
import { stemEnglish } from "./stem-english.ts";
import { stemRussian } from "./stem-russian.ts";

export interface Term {
  readonly term: string;
  /**
   * How it stands for the text: as the `stem` that all forms of a word share, as the very `form`, as a `part` of a name
   * such as `parseHttp_2`, or as the `link` between two words that punctuation joins, as in a path.
   */
  readonly kind: "stem" | "form" | "part" | "link";
}

/** A word or a name as it stands in a text, with the terms under which it is indexed. */
export interface Word {
  readonly text: string;
  readonly index: number;
  readonly terms: readonly Term[];
}

const MAX_TERM_LENGTH = 64;
/** A link holds this many characters from each side. */
const LINKED = 12;
const CACHED = 30_000;
const LONGEST_CACHED = 100;

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const LETTER = String.raw`[\p{L}\p{N}\p{M}_]`;
const WORDS = new RegExp(
  String.raw`[${LETTER}--[${UNSPACED}]]+|([${LETTER}&&[${UNSPACED}]]+)|\p{Emoji_Presentation}`,
  "gv",
);
const NAME_PARTS = /\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\p{N}+|[\p{Lo}\p{M}]+/gu;
const JOINER = /^[-./\\:@]{1,2}$/;

/** No word or link reaches beyond such a run. */
const RUNS = /[-./\\:@\w\x80-\uffff]+/g;

/** Reads without reordering the cache, which would cost as much as the rest of indexing a word. */
function cached<T extends object | string>(compute: (text: string) => T): (text: string) => T {
  const cache = new LRUCache<string, T>({ max: CACHED });
  return (text) => {
    if (text.length > LONGEST_CACHED) return compute(text);
    const known = cache.peek(text);
    if (known !== undefined) return known;
    // V8 makes a slice a view of its whole string, and the cache must not keep huge messages alive.
    const copy: string = JSON.parse(JSON.stringify(text));
    const value = compute(copy);
    cache.set(copy, value);
    return value;
  };
}

/** Drops case, width and the accents that people leave out when they type. */
function fold(word: string): string {
  const head = word.slice(0, MAX_TERM_LENGTH);
  if (/^\w*$/.test(head)) return head.toLowerCase();
  return head
    .normalize("NFKD")
    .toLowerCase()
    .replace(/(?<=[a-zα-ω])[\u0300-\u036f]+|(?<=е)\u0308|\u0301|[^\p{L}\p{N}\p{M}\p{So}_]/gu, "")
    .normalize("NFC");
}

function stem(form: string): string {
  if (/^[a-z]{3,}$/.test(form)) return stemEnglish(form);
  return /^[а-я]{3,}$/.test(form) ? stemRussian(form) : form;
}

const stemOfPart = cached((part) => stem(fold(part)));

function analyse(word: string): Term[] {
  const form = fold(word);
  const kinds = new Map<string, Term["kind"]>([[form, "form"]]).set(stem(form), "stem");
  const parts = word.normalize().match(NAME_PARTS) ?? [];
  // A hash or a piece of base64 falls into many scraps that nobody would look for.
  const isRandom = parts.length > 5 && word.length < 3 * parts.length;
  for (const part of isRandom ? [] : parts) {
    const term = part.length > 1 && part !== word ? stemOfPart(part) : "";
    if (!kinds.has(term)) kinds.set(term, "part");
  }
  kinds.delete("");
  return Array.from(kinds, ([term, kind]) => ({ term, kind }));
}

const termsOfWord = cached(analyse);

/** Scripts without spaces have no words to find, so each pair of characters counts as one, made of two parts. */
function* unspacedWords(run: string, start: number): Generator<Word> {
  const characters = [...run];
  const termOf = (text: string, kind: Term["kind"]): Term => ({ term: text.normalize("NFKC"), kind });
  if (characters.length === 1) yield { text: run, index: start, terms: [termOf(run, "stem")] };
  let index = start;
  for (const [position, first] of characters.slice(0, -1).entries()) {
    const second = characters[position + 1] ?? "";
    const text = first + second;
    yield { text, index, terms: [termOf(text, "stem"), termOf(first, "part"), termOf(second, "part")] };
    index += first.length;
  }
}

/**
 * The one analysis of text, for messages and for queries on both databases. A change to it needs a migration that
 * rebuilds the index.
 */
export function* wordsOf(text: string): Generator<Word> {
  let previous = "";
  let previousEnd = 0;
  for (const { 0: word, 1: unspaced, index } of text.matchAll(WORDS)) {
    if (unspaced) {
      yield* unspacedWords(unspaced, index);
      continue;
    }
    if (previous && JOINER.test(text.slice(previousEnd, index))) {
      const start = previousEnd - previous.length;
      const link: Term = { term: `${fold(previous.slice(-LINKED))}_${fold(word.slice(0, LINKED))}`, kind: "link" };
      yield { text: text.slice(start, index + word.length), index: start, terms: [link] };
    }
    yield { text: word, index, terms: termsOfWord(word) };
    previous = word;
    previousEnd = index + word.length;
  }
}

export function termsOf(text: string): Set<string> {
  const terms = new Set<string>();
  for (const word of wordsOf(text)) for (const { term } of word.terms) terms.add(term);
  return terms;
}

const termsOfRun = cached((run) => [...termsOf(run)].join(" "));

/** The same terms as `termsOf`, much sooner: separated by spaces, and some of them more than once. */
export function spacedTermsOf(text: string): string {
  const terms: string[] = [];
  for (const run of new Set(text.match(RUNS))) {
    const ofRun = termsOfRun(run);
    if (ofRun) terms.push(ofRun);
  }
  return terms.join(" ");
}
