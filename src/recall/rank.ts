import type { Occurrence } from "../store/store.ts";

/** One term of a query and the passages that hold it. */
export interface Match {
  readonly term: string;
  readonly prefix: boolean;
  /** Its weight in the query times its rarity in the session. */
  readonly worth: number;
  readonly occurrences: readonly Occurrence[];
}

/** A message and its best passage. One that only its neighbours speak for has an empty passage. */
export interface Candidate extends Occurrence {
  readonly score: number;
}

const FIRST_BAND = 100;
const REACH = 8;
/** The share of a term's worth that a message lends, by distance. An answer follows its question, so forward is more. */
const LENT_FORWARD = [1, 0.7, 0.5];
const LENT_BACK = [1, 0.3, 0.3];
const LENT_FURTHER = 0.3;

/** Counted within the session, so that both databases agree and no other conversation has a say. */
export function rarity(holders: number, total: number): number {
  return Math.log(1 + (total + 0.5) / (holders + 0.5));
}

/** A long passage holds more words by chance. */
export function lengthDiscount(characters: number): number {
  return characters <= 500 ? 1 : (500 / characters) ** 0.15;
}

/** A remark of a few words is seldom the answer to a question. */
export function brevityDiscount(characters: number): number {
  return Math.min(1, (characters / 200) ** 0.1);
}

function lent(distance: number): number {
  const steps = Math.abs(distance);
  return (distance > 0 ? LENT_FORWARD : LENT_BACK)[steps] ?? LENT_FURTHER * (1 - steps / (REACH + 1));
}

/** By message: the score of its best passage, or 0, and where that lies. */
interface Best {
  readonly scores: Float64Array;
  readonly starts: Int32Array;
  readonly stops: Int32Array;
}

function bestPassages(matches: readonly Match[], length: number): Best {
  const [starts, stops] = [new Int32Array(length + 1), new Int32Array(length + 1)];
  const scores = new Float64Array(length + 1);
  // Most messages are one passage, and an array sums those far sooner than a map.
  const firstSums = new Float64Array(length + 1);
  const laterSums = new Map<number, number>();
  for (const { worth, occurrences } of matches) {
    for (const { seq, start, stop } of occurrences) {
      const key = start * (length + 1) + seq;
      const score = ((start === 0 ? firstSums[seq] : laterSums.get(key)) ?? 0) + worth * lengthDiscount(stop - start);
      if (start === 0) firstSums[seq] = score;
      else laterSums.set(key, score);
      const rival = scores[seq] ?? 0;
      if (score < rival || (score === rival && start >= (starts[seq] ?? 0))) continue;
      scores[seq] = score;
      starts[seq] = start;
      stops[seq] = stop;
    }
  }
  return { scores, starts, stops };
}

const LENT = Float64Array.from({ length: 2 * REACH + 1 }, (_, index) => lent(index - REACH));

/** In a conversation the words of a question are spread over several turns, so each counts for the messages near it. */
function withNeighbours(matches: readonly Match[], best: Best, length: number): Float64Array {
  const scores = new Float64Array(length + 1);
  const shares = new Float64Array(length + 1);
  for (const { worth, occurrences } of matches) {
    shares.fill(0);
    for (const { seq, start, stop } of occurrences) {
      if (best.starts[seq] !== start) continue;
      const discount = lengthDiscount(stop - start);
      for (let near = Math.max(1, seq - REACH); near <= Math.min(length, seq + REACH); near++) {
        shares[near] = Math.max(shares[near] ?? 0, discount * (LENT[near - seq + REACH] ?? 0));
      }
    }
    for (let seq = 1; seq <= length; seq++) scores[seq] = (scores[seq] ?? 0) + worth * (shares[seq] ?? 0);
  }
  const own = best.scores;
  return scores.map((score, seq) => (own[seq] || own[seq - 1] || own[seq - 2] || own[seq + 1] ? score : 0));
}

/** Best first and, among equals, latest first. `length` is the number of messages in the session. */
export function* rank(matches: readonly Match[], length: number, neighbours: boolean): Generator<Candidate> {
  const best = bestPassages(matches, length);
  const scores = neighbours ? withNeighbours(matches, best, length) : best.scores;
  const scoreOf = (seq: number): number => scores[seq] ?? 0;
  const scored: number[] = [];
  for (let seq = length; seq > 0; seq--) if (scores[seq]) scored.push(seq);
  const ascending = Float64Array.from(scored, scoreOf).sort();
  // Few are ever asked for, so they are put in order one band of scores at a time.
  let ceiling = Infinity;
  for (let count = FIRST_BAND; ceiling > (ascending[0] ?? Infinity); count *= 8) {
    const floor = ascending[Math.max(0, ascending.length - count)] ?? 0;
    const band = scored.filter((seq) => scoreOf(seq) >= floor && scoreOf(seq) < ceiling);
    for (const seq of band.sort((a, b) => scoreOf(b) - scoreOf(a))) {
      yield { seq, start: best.starts[seq] ?? 0, stop: best.stops[seq] ?? 0, score: scoreOf(seq) };
    }
    ceiling = floor;
  }
}

export function isMatchFor({ term, prefix }: Pick<Match, "term" | "prefix">, found: string): boolean {
  return prefix ? found.startsWith(term) : found === term;
}
