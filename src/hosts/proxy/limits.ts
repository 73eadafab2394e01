import { formatCount } from "../../conversation/text.ts";
import { ThroughlineError } from "../../error.ts";

/** Parsed, a `{}` takes twenty times its bytes, so a limit on bytes doesn't bound memory or time. */
const MOST_CONTAINERS = 1_000_000;
const MOST_VALUES = 2_000_000;
const MOST_MESSAGES = 200_000;

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BRACKET = 0x5b;
const BACKSLASH = 0x5c;
const LETTER_A = 0x61;
const BRACE = 0x7b;

interface Counts {
  containers: number;
  values: number;
}

function tooMany(what: string, limit: number): ThroughlineError {
  const message = `The request has more than Throughline's limit of ${formatCount(limit)} ${what}.`;
  return new ThroughlineError("too_large", message, { details: { limit } });
}

/** The position after the string that opens at `start`. It skips text and images at the speed of a memory search. */
function endOfString(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); quote >= 0; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json.charCodeAt(quote - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return json.length;
}

/** Empty for a string that isn't valid, which the parser of the whole body then reports. */
function stringAt(json: string, start: number, end: number): string {
  try {
    return JSON.parse(json.slice(start, end));
  } catch {
    return "";
  }
}

/** A tool call's arguments are JSON inside a string, and are parsed too. Their key may be spelled with escapes. */
function isArgumentsKey(json: string, start: number, end: number): boolean {
  const first = json.charCodeAt(start + 1);
  return (first === LETTER_A || first === BACKSLASH) && end > start && stringAt(json, start, end) === "arguments";
}

function count(json: string, counts: Counts, inArguments: boolean): void {
  let start = 0;
  let end = 0;
  let isArguments = false;
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) {
      start = at;
      end = endOfString(json, start);
      at = end - 1;
      if (isArguments) count(stringAt(json, start, end), counts, true);
      isArguments = false;
    } else if (code === COLON) {
      isArguments = !inArguments && isArgumentsKey(json, start, end);
      start = end;
    } else if (code === COMMA || code === BRACE || code === BRACKET) {
      isArguments = false;
      if (code !== COMMA && ++counts.containers > MOST_CONTAINERS) throw tooMany("objects and arrays", MOST_CONTAINERS);
      if (++counts.values > MOST_VALUES) throw tooMany("JSON values", MOST_VALUES);
    }
  }
}

/** Far quicker than counting, and too high: it takes in text too. An escape may spell a mark inside arguments. */
function mayBeTooMany(json: string): boolean {
  let marks = 0;
  for (const mark of ["{", "[", ",", "\\u00"]) {
    for (let at = json.indexOf(mark); at >= 0; at = json.indexOf(mark, at + 1)) {
      if (++marks > MOST_CONTAINERS) return true;
    }
  }
  return false;
}

/** Throws `too_large` for JSON with too many values, before it is parsed. Nesting counts like any other array. */
export function checkValueCount(json: string): void {
  // Each value takes at least a character.
  if (json.length > MOST_CONTAINERS && mayBeTooMany(json)) count(json, { containers: 0, values: 0 }, false);
}

export function checkMessageCount(messages: readonly unknown[]): void {
  if (messages.length > MOST_MESSAGES) throw tooMany("messages", MOST_MESSAGES);
}
