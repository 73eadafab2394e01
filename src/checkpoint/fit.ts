export type Measure = (text: string) => number;

export interface Room {
  readonly budget: number;
  readonly measure: Measure;
}

/** A text that fills this much of its budget ends the search. */
const FULL = 0.995;

/** The text of the largest size from 1 to `most` that fits, or "". `write` should grow with the size. */
export function largestFitting(most: number, write: (size: number) => string, { budget, measure }: Room): string {
  let best = "";
  let under = { size: 0, tokens: 0 };
  let over = { size: most + 1, tokens: Number.POSITIVE_INFINITY };
  for (let round = 0; over.size - under.size > 1 && under.tokens < budget * FULL; round++) {
    // Tokens grow about evenly with the size, so interpolating is quick. Halving now and then bounds the worst case.
    const guessed = over.size <= most && round % 3 !== 0;
    const share = guessed ? (budget - under.tokens) / (over.tokens - under.tokens) : 0.5;
    const size = under.size + Math.max(1, Math.floor(share * (over.size - under.size)));
    const text = write(size);
    const tokens = measure(text);
    if (tokens > budget) over = { size, tokens };
    else [best, under] = [text, { size, tokens }];
  }
  return best;
}

/** Like `largestFitting`, which may stop just short of the whole, but gives all of it whenever that fits. */
export function wholeOrLargest(most: number, write: (size: number) => string, room: Room): string {
  const whole = most > 0 ? write(most) : "";
  return room.measure(whole) <= room.budget ? whole : largestFitting(most, write, room);
}
