import { type Term, wordsOf } from "../store/terms.ts";
import { STOP_WORDS } from "./stop-words.ts";

const MAX_CHARACTERS = 1000;
const MAX_TERMS = 48;
const MAX_GUESSES = 32;
const GUESS_WEIGHT = 0.5;
const WEIGHTS: Record<Term["kind"], number> = { stem: 1, link: 0.5, part: 0.3, form: 0.1 };

export interface QueryTerm extends Term {
  readonly weight: number;
  /** It is one of the related words, and not of the query. */
  readonly isGuess?: boolean;
}

export interface Query {
  readonly terms: readonly QueryTerm[];
  /** Texts that are worth more when found just so: the whole query, then its quotations and names. */
  readonly literals: readonly string[];
  /** A question or a phrase, which the messages around a match may answer, as opposed to a name. */
  readonly isProse: boolean;
  /** All its terms are forms and parts of one word. */
  readonly isOneWord: boolean;
}

function withoutPunctuation(text: string): string {
  return text.replace(/^[\s"'`“«([]+|[\s"'`”»)\],.;:?!？。]+$/g, "");
}

function guessesIn(related: string, asked: readonly Term[]): QueryTerm[] {
  const stems = [...wordsOf(related.slice(0, MAX_CHARACTERS))]
    .filter((word) => !STOP_WORDS.has(word.text.toLowerCase()))
    .flatMap(({ terms }) =>
      terms.filter(({ term, kind }) => kind === "stem" && !asked.some((own) => own.term === term)),
    );
  const distinct = [...new Map(stems.map((stem) => [stem.term, stem])).values()];
  return distinct.slice(0, MAX_GUESSES).map((stem) => ({ ...stem, weight: GUESS_WEIGHT, isGuess: true }));
}

/** Any text is a query. It has no operators, and so no syntax errors. */
export function parseQuery(given: string, related = ""): Query {
  const text = given.trim().slice(0, MAX_CHARACTERS);
  const words = [...wordsOf(text)];
  // A word in capitals, such as US or IT, is a name.
  const telling = words.filter((word) => !STOP_WORDS.has(word.text.toLowerCase()) || /^\p{Lu}{2,}$/u.test(word.text));
  const chunks = text.split(/\s+/).map(withoutPunctuation);
  const isProse = chunks.length > 2 || /[\p{sc=Han}\p{sc=Hiragana}]{6}/u.test(text);
  const weighted = (telling.length > 0 ? telling : words)
    .flatMap((word) => word.terms.map((term) => ({ ...term, weight: WEIGHTS[term.kind] })))
    .filter(({ kind }) => !isProse || kind !== "form")
    .sort((a, b) => b.weight - a.weight);
  const terms = weighted.filter(({ term }, index) => weighted.findIndex((other) => other.term === term) === index);

  const names = chunks.filter((chunk) => /\w[-./\\:@_]+\w|\p{Ll}\p{Lu}|\p{L}\d/u.test(chunk));
  const quotations = text.match(/"[^"]+"|`[^`]+`|“[^“”]+”|«[^«»]+»/g) ?? [];
  const literals = [text, ...quotations, ...names].map(withoutPunctuation).filter(Boolean);
  return {
    terms: [...terms.slice(0, MAX_TERMS), ...guessesIn(related, terms)],
    literals: [...new Set(literals)].slice(0, 8),
    isProse,
    isOneWord: words.length === 1 && related === "",
  };
}
