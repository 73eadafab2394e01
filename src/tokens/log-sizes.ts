import type { Reading } from "../conversation/message.ts";
import type { Family } from "./family.ts";
import { type Gauge, newGauge, rebase } from "./gauge.ts";
import { type Replay, replayMessage, replayUsage, startReplay } from "./replay.ts";
import { addToTally, combine, startTally, type Tally } from "./tally.ts";

/** A view's size, and the gauge that gives it. */
export interface Sized {
  readonly tokens: number;
  readonly gauge: Gauge;
}

function sized(gauge: Gauge, { raw }: Tally): Sized {
  return { tokens: Math.round(gauge.unseen + gauge.scale * raw), gauge: rebase(gauge) };
}

/** Follows a log's usage across its compactions, without holding its messages. */
export class LogSizes {
  readonly #family: Family;
  readonly #start: Tally;
  /** `#totals[n]` is the tally of the first `n` messages. */
  readonly #totals = [startTally(0)];
  #replay: Replay;

  /** `fixed` is the estimate of whatever system prompt and tools the log holds. */
  constructor(family: Family, fixed = 0) {
    this.#family = family;
    this.#start = startTally(fixed);
    this.#replay = startReplay(newGauge(family), this.#start);
  }

  add(message: Reading): void {
    this.#totals.push(addToTally(this.#total(), [message], this.#family));
    this.#replay = replayMessage(this.#replay, message);
  }

  /** The view as it is now. The first usage on the `next` messages shows what a new view really took. */
  size(next: readonly Reading[] = []): Sized {
    const ahead = next.reduce(
      (replay, message) => (replay.gauge.anchor ? replay : replayMessage(replay, message)),
      this.#replay,
    );
    return sized(ahead.gauge, this.#replay.tally);
  }

  /** Puts `head` in place of the first `through` messages. `counted` is the harness's own figure for the view before. */
  compact(head: readonly Reading[], through: number, counted = 0): void {
    const before = { ...this.#replay, prompt: this.#replay.tally };
    const { gauge } = replayUsage(before, { input: counted, output: 0 }, before.model);
    const tail = combine(this.#total(), this.#total(through), -1);
    this.#replay = startReplay(gauge, combine(addToTally(this.#start, head, this.#family), tail));
  }

  #total(count: number = this.#totals.length - 1): Tally {
    return this.#totals[count] ?? this.#total();
  }
}
