import type { Fields } from "../formats/fields.ts";

/** What a value costs besides its text, in bytes. */
const VALUE_BYTES = 12;

const isPlain = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** A copy that later changes to the value don't reach. Unlike `structuredClone`, it shares the strings. */
export function snapshotOf(value: unknown): unknown {
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(snapshotOf);
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (!isPlain(value)) return value;
  const copy: Record<string, unknown> = { ...value };
  for (const key in copy) copy[key] = snapshotOf(copy[key]);
  return copy;
}

/** A value laid out flat, which is much quicker to compare with than a tree. It shares the strings. */
export type Trace = readonly unknown[];

const [LIST, FIELDS, END, INSTANCE] = [Symbol("list"), Symbol("fields"), Symbol("end"), Symbol("instance")];

function lay(value: unknown, trace: unknown[]): void {
  if (typeof value !== "object" || value === null) trace.push(value);
  else if (value instanceof Uint8Array) trace.push(new Uint8Array(value));
  else if (Array.isArray(value)) {
    trace.push(LIST);
    for (const item of value) lay(item, trace);
    trace.push(END);
  } else if (isPlain(value)) {
    trace.push(FIELDS);
    for (const key in value) {
      trace.push(key);
      lay(value[key], trace);
    }
    trace.push(END);
  } else trace.push(INSTANCE);
}

export function traceOf(value: unknown): Trace {
  const trace: unknown[] = [];
  lay(value, trace);
  return trace;
}

/** Where the trace goes on after the value, or -1 if they differ. */
function follow(trace: Trace, start: number, value: unknown): number {
  const mark = trace[start];
  let at = start + 1;
  if (typeof value !== "object" || value === null) return mark === value ? at : -1;
  if (mark === FIELDS && isPlain(value)) {
    for (const key in value) {
      at = trace[at] === key ? follow(trace, at + 1, value[key]) : -1;
      if (at < 0) return at;
    }
  } else if (mark === LIST && Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      at = follow(trace, at, value[index]);
      if (at < 0) return at;
    }
  } else
    return mark instanceof Uint8Array && value instanceof Uint8Array && Buffer.compare(mark, value) === 0 ? at : -1;
  return trace[at] === END ? at + 1 : -1;
}

/** Whether a value is as it was traced, to the order of its keys. An instance of a class can't be known to be. */
export const matches = (trace: Trace, value: unknown): boolean => follow(trace, 0, value) === trace.length;

/** Roughly the memory that a trace takes. */
export function bytesIn(trace: Trace): number {
  const lengthOf = (item: unknown): number =>
    typeof item === "string" || item instanceof Uint8Array ? item.length : 0;
  return trace.reduce<number>((sum, item) => sum + VALUE_BYTES + lengthOf(item), 0);
}
