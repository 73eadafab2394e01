import { isBare, type Piece, piecesOf, type Said } from "../checkpoint/words/pieces.ts";
import type { Quote } from "../conversation/entry.ts";
import type { Completion } from "../models/summarizer.ts";
import { remembered } from "../remembered.ts";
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
const LONGEST_LEAD_IN = 200;
const LIST_ITEM = /^\s*(?:[-*•–]|\d{1,2}[.)、])\s?/;
const WORD_EDGE = /((?![’'])[\s\p{P}\p{S}\u0e00-\u0e7f\u3040-\u9fff])/u;
const ELLIPSIS = /\[?(?:\.{3}|…)\]?/;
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

/** Those of a text's parts in which the words stand. `keys` has one for each part. */
function holding<T>(parts: readonly T[], keys: readonly string[], wanted: string): T[] {
  const start = ` ${keys.join("")}`.indexOf(` ${wanted}`);
  let end = 0;
  return parts.filter((_, index) => {
    const from = end;
    end += keys[index]?.length ?? 0;
    return start >= 0 && end > start && from < start + wanted.length;
  });
}

/** The line that ends in a colon above a list's item. Without it, "force-push to main" may say the opposite. */
function leadInOf(pieces: readonly Piece[], first: Piece): string | undefined {
  const before = pieces.slice(0, pieces.indexOf(first) + 1).map(({ text }) => text);
  const lines = before.join("").trimEnd().split("\n");
  const above = lines.findLast((line) => line.trim() !== "" && !LIST_ITEM.test(line))?.trim() ?? "";
  const isLeadIn = LIST_ITEM.test(lines.at(-1) ?? "") && /[:：]\**$/.test(above) && above.length <= LONGEST_LEAD_IN;
  return isLeadIn ? above : undefined;
}

/** The whole sentences that hold these words, so that a quote can't shed a "never" or an "unless". */
function quoteFrom({ said, pieces, keys }: Searchable, wanted: string): Quote | undefined {
  const touched = holding(pieces, keys, wanted);
  const text = touched.reduce((joined, piece) => joined + piece.text, "").trim();
  if (!touched[0] || text.length > LONGEST_QUOTE) return undefined;
  const { seq, sender, day } = said;
  return { seq, text, kept: { sender, day, under: leadInOf(pieces, touched[0]) } };
}

/** A correction of one clause must not take the rest of its sentence along. */
function withPart(old: Quote, words: string): Quote {
  const [wanted = ""] = keysIn(words);
  if (ELLIPSIS.test(words) || wanted === keyOf(old.text)) return old;
  const parts = old.text.split(WORD_EDGE);
  const part = holding(parts, parts.map(keyOf), wanted).join("");
  return part ? { ...old, part } : old;
}

/** Models copy the number that stands before a quotation, and skip with an ellipsis. */
function keysIn(words: string): string[] {
  const bare = words.replace(/^\s*#\d+(?: <[^>]*>)?(?: \([^)]*\))? (?=["«])/, "");
  return redact(bare).split(ELLIPSIS).map(keyOf).filter(Boolean);
}

/** The claims that are true, in the user's own spelling. `evidence` is oldest first; the latest match counts. */
export function verifyClaims(claims: readonly Claim[], evidence: readonly Evidence[]): Quote[] {
  const sources = claims.length > 0 ? evidence.map(searchable) : [];
  // A checkpoint that was read back is all that says which of its words were taken back.
  const standing = sources.filter(({ said }) => !said.changedBy);
  const askedIn = remembered(({ after = "" }: Searchable) => keyOf(after));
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
    const answering = question ? sources.filter((source) => askedIn(source).includes(question)) : [];
    const answer = find(words, answering).at(-1);
    // Several people may each have said it.
    const bySender = new Map(find(words, standing).map((quotes) => [quotes[0]?.kept.sender, quotes]));
    return (answer ?? [...bySender.values()].flat()).flatMap((quote) => {
      const earlier = sources.filter(({ said }) => said.seq < quote.seq);
      const own = earlier.filter(({ said }) => said.sender === quote.kept.sender);
      const lifts = replaces.flatMap((old) => {
        // Someone who takes their own words back doesn't take back another's that are the same.
        const found = [own, earlier].map((among) => find(old, among).flat()).find(({ length }) => length > 0);
        return found?.map((lifted) => withPart(lifted, old)) ?? [];
      });
      if (!answer && lifts.length === 0 && isBare(quote.text)) return [];
      const asked = answer && redact(answers).trim().slice(0, LONGEST_QUOTE).toWellFormed();
      return { ...quote, kept: { ...quote.kept, answers: asked, replaces: lifts.at(-1)?.seq }, lifts };
    });
  });
}
