import { isBare, type Piece, piecesOf, type Said } from "../checkpoint/words/pieces.ts";
import type { Quote } from "../conversation/entry.ts";
import type { Completion } from "../models/summarizer.ts";
import { redact } from "../secrets/redact.ts";

/** What a model says that the user said. */
export interface Claim {
  readonly words: string;
  readonly replaces: string[];
  answers?: string;
}

/** Something that the user wrote, and the reply that came before it. */
export interface Evidence {
  readonly said: Said;
  readonly after?: string;
}

const MOST_CLAIMS = 200;
const LONGEST_QUOTE = 1_200;
const BLOCK = /^[ \t]*<keep>([\s\S]*?)(<\/keep>|(?=^[ \t]*<memory>)|(?![\s\S]))/gim;
const LINE = /^[ \t*-]*(KEEP|REPLACES|ANSWERS)\**:\**(.*)$/gm;

/** Room in an answer for the quotes. */
export const quotesBudget = (narrativeTokens: number): number => Math.min(2_000, Math.ceil(0.7 * narrativeTokens));

/** Separates a summary from the quotes that follow it. A line that the output cap cut short is dropped. */
export function splitClaims(completion: Completion): { summary: Completion; claims: Claim[] } {
  const [block] = completion.text.matchAll(BLOCK);
  const isCut = completion.stop === "length" && block !== undefined && !block[2];
  const text = isCut ? completion.text.replace(/\n[^\n]*$/, "") : completion.text;
  const claims: Claim[] = [];
  for (const [, label, words = ""] of text.matchAll(LINE)) {
    const last = claims.at(-1);
    if (label === "KEEP") claims.push({ words, replaces: [] });
    else if (label === "REPLACES") last?.replaces.push(words);
    else if (last) last.answers = words;
  }
  const summary = { ...completion, text: completion.text.replace(BLOCK, "").replace(LINE, "") };
  return { summary: block && completion.stop === "length" ? { ...summary, stop: "end" } : summary, claims };
}

/** A text's words, each followed by a space. Models tidy case, quotation marks and spacing as they copy. */
export function keyOf(text: string): string {
  const plain = text.normalize("NFKC").toLowerCase().replace(/['’]/g, "");
  const words = plain.match(/[\u0e00-\u0e7f\u3040-\u9fff]|[^\s\p{P}\p{S}\u0e00-\u0e7f\u3040-\u9fff]+/gu) ?? [];
  return words.map((word) => `${word} `).join("");
}

interface Searchable extends Evidence {
  readonly pieces: readonly Piece[];
  /** One for each piece. That of a paste matches nothing. */
  readonly keys: readonly string[];
  readonly key: string;
}

function searchable(evidence: Evidence): Searchable {
  const pieces = piecesOf(evidence.said);
  const keys = pieces.map(({ kind, text }) => (kind === "typed" ? keyOf(text) : "| "));
  return { ...evidence, pieces, keys, key: ` ${keys.join("")}` };
}

/** The whole sentences that hold these words, so that a quote can't shed a "never" or an "unless". */
function quoteFrom({ said, pieces, keys, key }: Searchable, wanted: string): Quote | undefined {
  const start = wanted ? key.indexOf(` ${wanted}`) : -1;
  if (start < 0) return undefined;
  let end = 0;
  const touched = pieces.filter((_, index) => {
    const from = end;
    end += keys[index]?.length ?? 0;
    return end > start && from < start + wanted.length;
  });
  const text = touched.reduce((joined, piece) => joined + piece.text, "").trim();
  const { seq, sender, day } = said;
  return text.length <= LONGEST_QUOTE ? { seq, text, kept: { sender, day } } : undefined;
}

/** Models copy the number that stands before a quotation, and skip with an ellipsis. */
function keysIn(words: string): string[] {
  const bare = words.replace(/^\s*#\d+(?: <[^>]*>)?(?: \([^)]*\))? (?=["«])/, "");
  return redact(bare)
    .split(/\[?(?:\.{3}|…)\]?/)
    .map(keyOf)
    .filter(Boolean);
}

/** The claims that are true, in the user's own spelling. `evidence` is oldest first; the latest match counts. */
export function verifyClaims(claims: readonly Claim[], evidence: readonly Evidence[]): Quote[] {
  const sources = claims.length > 0 ? evidence.map(searchable) : [];
  const find = (words: string, among: readonly Searchable[]): Quote[][] => {
    const keys = keysIn(words);
    const holders = among.filter((source) => keys.every((key) => source.key.includes(` ${key}`)));
    const found = holders.map((source) => keys.flatMap((key) => quoteFrom(source, key) ?? []));
    // "Use tabs" is also in a later "don't use tabs", so sentences that are the very words win.
    const exact = found.filter((quotes) => quotes.every(({ text }) => keys.includes(keyOf(text))));
    return exact.length > 0 ? exact : found;
  };
  return claims.slice(0, MOST_CLAIMS).flatMap(({ words, replaces, answers = "" }) => {
    const question = keyOf(answers);
    const answering = question ? sources.filter(({ after = "" }) => keyOf(after).includes(question)) : [];
    const answer = find(words, answering).at(-1);
    const quotes = answer ?? find(words, sources).at(-1) ?? [];
    return quotes.flatMap((quote) => {
      const earlier = sources.filter(({ said }) => said.seq < quote.seq);
      const lifts = replaces.flatMap((old) => find(old, earlier).flat());
      if (!answer && lifts.length === 0 && isBare(quote.text)) return [];
      const asked = answer && redact(answers).trim().slice(0, LONGEST_QUOTE).toWellFormed();
      return { ...quote, kept: { ...quote.kept, answers: asked, replaces: lifts.at(-1)?.seq }, lifts };
    });
  });
}
