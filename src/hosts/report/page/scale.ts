import type { Report } from "../report.ts";

/** Where the chart puts things, in pixels. Message `n` spans `x(n - 1)` to `x(n)`. */
export interface Scale {
  readonly left: number;
  readonly right: number;
  readonly top: number;
  readonly bottom: number;
  /** The tokens at the top edge. Anything larger is drawn there. */
  readonly most: number;
  /** Events with no message between them are set side by side, by their `step`. */
  x(seq: number, step?: number): number;
  y(tokens: number): number;
}

/** What a compaction started from was never sent, and may be far larger. */
export function largestPrompt(sizes: Report["sizes"]): number {
  return sizes.reduce((most, { tokens, source }) => (source === "compaction" ? most : Math.max(most, tokens)), 0);
}

/** A window far above the curve would flatten it, and so would one message far above the window. */
function ceiling({ sizes, window }: Report): number {
  const peak = sizes.reduce((most, { tokens }) => Math.max(most, tokens), 10);
  if (!window || window.tokens > 4 * peak) return peak * 1.1;
  const widest = sizes.reduce((most, size) => Math.max(most, size.window ?? 0), window.tokens);
  return Math.max(widest, largestPrompt(sizes)) * 1.08;
}

const STEP_WIDTH = 26;
/** The most of the chart's width that steps may take from the messages. */
const STEPS_SHARE = 0.4;

/** The last step at each message that has several events. */
function lastSteps({ compactions, changes }: Report): [seq: number, step: number][] {
  const last = new Map<number, number>();
  for (const { seq, step } of [...compactions.map(({ atSeq, step }) => ({ seq: atSeq, step })), ...changes]) {
    if (step) last.set(seq, Math.max(step, last.get(seq) ?? 0));
  }
  return [...last];
}

export function scaleFor(report: Report, width: number): Scale {
  const [left, right, top, bottom] = [44, width - 12, 28, width < 600 ? 170 : 200];
  const count = Math.max(report.messages.length, 1);
  const most = ceiling(report);
  const tenths = (value: number): number => Math.round(value * 10) / 10;
  const crowded = lastSteps(report);
  const stepsBefore = (seq: number): number => crowded.reduce((sum, [at, last]) => (at < seq ? sum + last : sum), 0);
  const steps = stepsBefore(Number.POSITIVE_INFINITY);
  const stepWidth = Math.min(STEP_WIDTH, (STEPS_SHARE * (right - left)) / Math.max(steps, 1));
  const messageWidth = (right - left - steps * stepWidth) / count;
  return {
    left,
    right,
    top,
    bottom,
    most,
    x: (seq, step = 0) => tenths(left + seq * messageWidth + (stepsBefore(seq) + step) * stepWidth),
    y: (tokens) => tenths(bottom - (bottom - top) * Math.min(tokens / most, 1)),
  };
}

/** The index of the place nearest to `x`, and the last of several that are as near. `places` ascend. */
export function nearest(places: readonly number[], x: number): number {
  const before = places.findLastIndex((place) => place <= x);
  const [left = Number.NEGATIVE_INFINITY, right = Number.POSITIVE_INFINITY] = [places[before], places[before + 1]];
  return x - left <= right - x ? before : places.lastIndexOf(right);
}

/** Round whole numbers from 0 up to `most`, in no more than `steps` steps. */
export function ticks(most: number, steps: number): number[] {
  const rough = Math.max(most / Math.max(steps, 1), 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
}
