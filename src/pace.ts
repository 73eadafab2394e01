import { setImmediate } from "node:timers/promises";

/** How long one piece of work keeps the event loop before other requests get their turn. */
const SLICE_MILLISECONDS = 4;
/** Reading the clock costs as much as a small item does. */
const ITEMS_A_READING = 16;

let line: Promise<void> = Promise.resolve();

/** Lets other requests run. Those who pause go on one to a round of the event loop, so their work doesn't add up. */
export function pause(): Promise<void> {
  line = line.then(() => setImmediate());
  return line;
}

/** Work that yields wherever others may have a turn. It reads only values that don't change meanwhile. */
export type Steps<T> = Generator<void, T>;

export function atOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Does the work, and lets other requests run whenever it has taken a few milliseconds. */
export async function inSteps<T>(steps: Steps<T>): Promise<T> {
  for (let end = performance.now() + SLICE_MILLISECONDS; ; ) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() <= end) continue;
    await pause();
    end = performance.now() + SLICE_MILLISECONDS;
  }
}

export function* mapping<T, R>(items: readonly T[], map: (item: T, index: number) => R): Steps<R[]> {
  const mapped: R[] = [];
  for (let index = 0; index < items.length; ) {
    mapped.push(map(items[index] as T, index));
    if (++index % ITEMS_A_READING === 0 && index < items.length) yield;
  }
  return mapped;
}

/** As `map`, in steps. */
export function mapInSlices<T, R>(items: readonly T[], map: (item: T, index: number) => R): Promise<R[]> {
  return inSteps(mapping(items, map));
}
