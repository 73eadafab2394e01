import { type Child, html } from "./dom.ts";

/** A text matches if it holds every term. */
export type Query = readonly RegExp[];

const MOST_MARKS = 2_000;

const TERM = /(?<!\S)["“”„«]([^"“”«»]+)["“”»](?!\S)|\S+/g;
const ENDS_IN_WORD = /[\p{L}\p{M}\p{N}]$/u;
const STARTS_WITH_WORD = /^[\p{L}\p{N}]/u;
/** What may stand between two words of a phrase, such as a comma, Markdown or the start of a line. */
const BETWEEN_WORDS = String.raw`[^\p{L}\p{N}]{1,40}`;

/** Case doesn't count, nor the shape of a quote, nor whether an accent is a character of its own. */
function patternFor(term: string): string {
  const literal = (text: string): string =>
    text
      .replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
      .replace(/['‘’]/g, "['‘’]")
      .replace(/["“”„]/g, '["“”„]')
      .replace(/\s+/g, "\\s+");
  const forms = new Set([term, term.normalize("NFC"), term.normalize("NFD")]);
  return `(?:${[...forms].map(literal).join("|")})`;
}

function termsOf(typed: string): string[] {
  return [...typed.matchAll(TERM)].map(([word, phrase = word]) => phrase.trim()).filter(Boolean);
}

/** Words, and phrases in double quotes, each to be found anywhere. */
export function parseQuery(typed: string): Query {
  return termsOf(typed).map((term) => new RegExp(patternFor(term), "iu"));
}

/** All that was typed, as one phrase. */
export function parsePhrase(typed: string): Query {
  const pieces = termsOf(typed).map((term, index, terms) => {
    const before = terms[index - 1];
    if (before === undefined) return patternFor(term);
    return `${ENDS_IN_WORD.test(before) && STARTS_WITH_WORD.test(term) ? BETWEEN_WORDS : "\\s+"}${patternFor(term)}`;
  });
  return pieces.length > 0 ? [new RegExp(pieces.join(""), "iu")] : [];
}

export function matches(query: Query, text: string): boolean {
  return query.every((term) => term.test(text));
}

export function firstMatch([term]: Query, text: string): number {
  return term ? Math.max(text.search(term), 0) : 0;
}

/** Shows control characters, which a browser would draw as nothing, by their Unicode pictures. */
function visible(text: string): string {
  return text.replace(/[^\P{Cc}\t\n\r\x7f-\x9f]/gu, (control) => String.fromCharCode(0x2400 + control.charCodeAt(0)));
}

export function highlighted(query: Query, text: string): Child[] {
  if (query.length === 0) return [visible(text)];
  const pieces: Child[] = [];
  let done = 0;
  for (const { 0: found, index } of text.matchAll(new RegExp(query.map(({ source }) => source).join("|"), "giu"))) {
    pieces.push(visible(text.slice(done, index)), html("mark", {}, visible(found)));
    done = index + found.length;
    if (pieces.length >= 2 * MOST_MARKS) break;
  }
  return [...pieces, visible(text.slice(done))];
}
