import { ThroughlineError } from "../error.ts";
import { notesOf } from "../log/notes.ts";
import { type Passage, passagesOf } from "../store/passages.ts";
import type { Note, Occurrence, SessionRecord, Store } from "../store/store.ts";
import { termsOf } from "../store/terms.ts";
import { densestPlace, excerptAt, literalFinder } from "./excerpt.ts";
import { dateOf, type Filter, matcherFor, type Origin } from "./filter.ts";
import { type Original, Originals } from "./originals.ts";
import { parseQuery, type Query, type QueryTerm } from "./query.ts";
import { brevityDiscount, type Candidate, isMatchFor, lengthDiscount, type Match, rank, rarity } from "./rank.ts";
import { earlierSummaries } from "./summaries.ts";

export interface SearchOptions extends Filter {
  readonly limit?: number;
  /** Words that the answer may have used in place of the query's. They count for less. */
  readonly related?: string;
}

export interface Hit extends Origin {
  /** A memory note has none, and the role `note`. Nor has an earlier summary, whose role is `summary`. */
  readonly seq?: number;
  /** A short excerpt around the match. */
  readonly text: string;
  /** Where the excerpt begins in its message, for `read`. */
  readonly offset?: number;
}

/** How many more messages than the limit are read, to see which hold the query exactly. */
const SPARE_CANDIDATES = 30;
const ECHO_ROUNDS = 10;
const SHORTEST_PREFIX = 4;
const LATEST_PASSAGES = 1000;

type Found = Omit<Candidate, "seq"> & Pick<Original, "origin" | "text"> & { readonly seq?: number };

interface Wanted {
  readonly length: number;
  readonly count: number;
  readonly query: Query;
  readonly admits: (origin: Origin) => boolean;
}

function holdersOf(occurrences: readonly Occurrence[], length: number): number {
  const holds = new Uint8Array(length + 1);
  let count = 0;
  for (const { seq } of occurrences) {
    if (!holds[seq]) count++;
    holds[seq] = 1;
  }
  return count;
}

/** A word that is nowhere in the session is tried as the beginning of one, such as a shortened commit hash. */
async function lookUp(
  store: Store,
  { head }: SessionRecord,
  { term, kind, weight, isGuess }: QueryTerm,
): Promise<Match> {
  const exact = await store.occurrences(head, term);
  const prefix = exact.length === 0 && kind !== "part" && !isGuess && term.length >= SHORTEST_PREFIX;
  const found = prefix ? await store.occurrences(head, term, { prefix }) : exact;
  return { term, prefix, worth: weight * rarity(holdersOf(found, head.seq), head.seq), occurrences: found };
}

/** Among equals the latest comes first, so for one very common word the latest passages have hits as good as any. */
async function lookUpLatest(store: Store, { head }: SessionRecord, query: Query): Promise<Match[]> {
  if (!query.isOneWord || head.seq < LATEST_PASSAGES) return [];
  const matches: Match[] = [];
  for (const { term, weight } of query.terms) {
    const occurrences = await store.occurrences(head, term, { latest: LATEST_PASSAGES });
    if (occurrences.length < LATEST_PASSAGES) return [];
    const span = head.seq - Math.min(...occurrences.map(({ seq }) => seq)) + 1;
    matches.push({ term, prefix: false, worth: weight * rarity(holdersOf(occurrences, head.seq), span), occurrences });
  }
  return matches;
}

/** The matches without those that lie only in the blanked parts of these texts. */
function withoutEchoes(matches: readonly Match[], texts: ReadonlyMap<number, string>): Match[] {
  return matches.map((match) => ({
    ...match,
    occurrences: match.occurrences.filter(({ seq, start, stop }) => {
      const text = texts.get(seq);
      return text === undefined || [...termsOf(text.slice(start, stop))].some((term) => isMatchFor(match, term));
    }),
  }));
}

/** Earlier searches and their results repeat the very words sought. Once read they are struck out, and all is reranked. */
async function bestMessages(
  originals: Originals,
  given: readonly Match[],
  { length, count, query, admits }: Wanted,
): Promise<Found[]> {
  const struck = new Set<number>();
  let matches = given;
  for (let round = 1; ; round++) {
    const found: Found[] = [];
    const echoes = new Map<number, string>();
    let room = count * round;
    for (const candidate of rank(matches, length, query.isProse)) {
      if (room === 0) break;
      const { origin, text, hasEcho } = await originals.at(candidate.seq);
      if (!admits(origin)) continue;
      room--;
      if (hasEcho && !struck.has(candidate.seq)) echoes.set(candidate.seq, text);
      else if (/\S/.test(text)) found.push({ ...candidate, origin, text });
    }
    if (echoes.size === 0 || round === ECHO_ROUNDS) return found;
    for (const seq of echoes.keys()) struck.add(seq);
    matches = withoutEchoes(matches, echoes);
  }
}

/** A session has few notes, so they are searched as they are read. */
function matchNote({ text, createdAt }: Note, matches: readonly Match[], role: string): Found[] {
  const origin = { role, date: dateOf(createdAt) };
  const scoreOf = ({ start, stop, terms }: Passage): number => {
    const held = matches.filter(({ term, prefix }) => ` ${terms} `.includes(prefix ? ` ${term}` : ` ${term} `));
    return held.reduce((sum, { worth }) => sum + worth, 0) * lengthDiscount(stop - start);
  };
  return [...passagesOf(text)]
    .map((passage) => ({ ...passage, origin, text, score: scoreOf(passage) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, 1);
}

/** Searches the session's active thread, with all that it inherits, and its notes. The best hit comes first. */
export async function search(
  store: Store,
  session: SessionRecord,
  text: string,
  { limit = 10, related, ...filter }: SearchOptions = {},
): Promise<Hit[]> {
  if (!Number.isInteger(limit) || limit < 1) {
    throw new ThroughlineError("invalid_input", `A search's limit must be a whole number from 1, not ${limit}.`);
  }
  const admits = matcherFor(filter);
  const query = parseQuery(text, related);
  const wanted = { length: session.head.seq, count: limit + SPARE_CANDIDATES, query, admits };
  const originals = new Originals(store, session);
  let matches = await lookUpLatest(store, session, query);
  let messages = matches.length > 0 ? await bestMessages(originals, matches, wanted) : [];
  if (messages.length < wanted.count) {
    matches = [];
    for (const term of query.terms) matches.push(await lookUp(store, session, term));
    messages = await bestMessages(originals, matches, wanted);
  }
  const notes = new Map((await notesOf(store, session)).reverse().map((note) => [note.text, note]));
  const noted = [
    ...[...notes.values()].flatMap((note) => matchNote(note, matches, "note")),
    // Summaries repeat each other, so only the one that matches best is shown.
    ...(await earlierSummaries(store, session))
      .flatMap((summary) => matchNote(summary, matches, "summary"))
      .sort((a, b) => b.score - a.score)
      .slice(0, 1),
  ].filter(({ origin }) => admits(origin));

  const findLiterals = literalFinder(query.literals);
  return [...messages, ...noted]
    .map((found) => {
      const { bonus, index } = findLiterals(found.text);
      const discount = query.isProse ? brevityDiscount(found.text.length) : 1;
      return { ...found, index, score: found.score * (1 + bonus) * discount };
    })
    .sort((a, b) => b.score - a.score)
    .slice(0, limit)
    .map(({ seq, origin, ...found }) => {
      const excerpt = excerptAt(found.text, found.index ?? densestPlace(found.text, found, matches));
      return seq === undefined ? { ...origin, text: excerpt.text } : { seq, ...origin, ...excerpt };
    });
}
