import type { Model } from "./model.ts";
import type { Split } from "./questions.ts";

/** What every part of the benchmark is given. */
export interface Run {
  readonly model: Model;
  /** The folder of the public data. */
  readonly data: string;
  /** Where contexts and misses are written, and where what doesn't depend on Throughline is kept between runs. */
  readonly out: string;
  readonly split: Split;
}
