import { hash } from "node:crypto";
import type { Message, Part } from "../conversation/message.ts";
import { paced } from "../conversation/slices.ts";
import { mapStrings } from "../formats/fields.ts";
import { mapInSlices } from "../pace.ts";
import { remembered } from "../remembered.ts";
import { MARK, secretsIn } from "./redact.ts";

/** Finds a secret again without holding it: its length, a hash that can slide along a text, and one that confirms it. */
export type Fingerprint = readonly [length: number, sliding: number, confirming: string];

/** The latest are remembered. */
export const MOST_KNOWN = 200;
/** Of a longer text, the two ends are searched for new secrets. */
const MOST_SEARCHED = 100_000;
const BASE = 16_777_619;
/** A shorter secret counts only where a word ends with it. */
const UNMISTAKABLE = 12;
const WORD_CHARACTER = /[A-Za-z\d]/;

const confirmingHash = (value: string): string => hash("sha256", value, "base64url").slice(0, 8);

function slidingHash(value: string): number {
  let sum = 0;
  for (let index = 0; index < value.length; index++) sum = (Math.imul(sum, BASE) + value.charCodeAt(index)) | 0;
  return sum;
}

/** A short value, or a plain word such as a default password in a config file, also occurs as ordinary text. */
function isDistinctive(value: string, text: string, { role }: Message): boolean {
  if (value.length < 6 || value.length > 1_000 || value.includes(MARK)) return false;
  if (!/^\p{L}?[\p{Ll}_ -]+$/u.test(value) || value.length >= 16) return true;
  // In `POSTGRES_PASSWORD=postgres`, the word is the name of the thing.
  return role === "user" && value.length >= 8 && !text.toLowerCase().includes(`${value.toLowerCase()}_`);
}

function textOf(part: Part): string {
  if (part.type === "call") return typeof part.input === "string" ? part.input : linesOf(part.input, "", 0);
  return part.type === "text" || part.type === "result" ? part.text : "";
}

/** A value is read beside its field's name, which can show it to be a credential. */
function linesOf(value: unknown, key: string, depth: number): string {
  if (typeof value !== "object" || value === null)
    return /^\S+$/.test(String(value)) ? `${key}: "${value}"` : String(value);
  return depth > 6
    ? ""
    : Object.entries(value)
        .map(([name, inner]) => linesOf(inner, name, depth + 1))
        .join("\n");
}

/** The known secrets, with those that these messages show to be one. */
export function learnSecrets(known: readonly Fingerprint[] | undefined, messages: readonly Message[]): Fingerprint[] {
  const all = new Map(known?.map((fingerprint) => [fingerprint[2], fingerprint]));
  for (const message of messages) {
    for (const text of message.parts.map(textOf)) {
      const ends =
        text.length > MOST_SEARCHED ? `${text.slice(0, MOST_SEARCHED / 2)}\n${text.slice(-MOST_SEARCHED / 2)}` : text;
      for (const value of secretsIn(ends).filter((found) => isDistinctive(found, ends, message))) {
        const confirming = confirmingHash(value);
        all.delete(confirming);
        all.set(confirming, [value.length, slidingHash(value), confirming]);
      }
    }
  }
  return [...all.values()].slice(-MOST_KNOWN);
}

/** `learnSecrets` for many messages, during which other requests go on. */
export async function secretsAfter(
  known: readonly Fingerprint[] | undefined,
  messages: readonly Message[],
): Promise<Fingerprint[]> {
  let secrets = [...(known ?? [])];
  for await (const slice of paced(messages)) secrets = learnSecrets(secrets, slice);
  return secrets;
}

/** The secrets of one length. `power` takes a character out of the sliding hash again. */
interface Group {
  readonly length: number;
  readonly power: number;
  readonly wanted: readonly Fingerprint[];
}

/** Longest first, since one secret may hold another. `mayEnd` rules most hashes out by their top 16 bits. */
interface Search {
  readonly groups: readonly Group[];
  readonly mayEnd: Uint8Array;
}

const searchFor = remembered((known: readonly Fingerprint[]): Search => {
  const mayEnd = new Uint8Array(2 ** 16);
  for (const [, sliding] of known) mayEnd[sliding >>> 16] = 1;
  const lengths = [...new Set(known.map(([length]) => length))].sort((a, b) => b - a);
  const groups = lengths.map((length) => {
    let power = 1;
    for (let step = 0; step < length; step++) power = Math.imul(power, BASE);
    return { length, power, wanted: known.filter((fingerprint) => fingerprint[0] === length) };
  });
  return { groups, mayEnd };
});

function withoutGroup(text: string, { length, power, wanted }: Group, mayEnd: Uint8Array): string {
  if (text.length < length) return text;
  let result = "";
  let copied = 0;
  let sum = 0;
  for (let end = 1; end <= text.length; end++) {
    const start = end - length;
    sum =
      (Math.imul(sum, BASE) + text.charCodeAt(end - 1) - Math.imul(power, start > 0 ? text.charCodeAt(start - 1) : 0)) |
      0;
    if (mayEnd[sum >>> 16] === 0 || start < copied) continue;
    if (length < UNMISTAKABLE && WORD_CHARACTER.test(text.charAt(end))) continue;
    if (!isAmong(wanted, sum, text.slice(start, end))) continue;
    result += text.slice(copied, start) + MARK;
    copied = end;
  }
  return result + text.slice(copied);
}

function isAmong(wanted: readonly Fingerprint[], sliding: number, value: string): boolean {
  return wanted.some((fingerprint) => fingerprint[1] === sliding && fingerprint[2] === confirmingHash(value));
}

/** Redacts the known secrets in every string of a JSON value, but for the parts of it that are known to be `clean`. */
export function withoutSecrets<T>(value: T, known: readonly Fingerprint[] = [], clean?: ReadonlySet<unknown>): T {
  if (known.length === 0) return value;
  const { groups, mayEnd } = searchFor(known);
  return mapStrings(
    value,
    (text) => groups.reduce((rest, group) => withoutGroup(rest, group, mayEnd), text),
    clean,
  ) as T;
}

/** Messages as a model may read them in flat text, and all the secrets that are known after them. */
export async function withoutRecurring(
  messages: readonly Message[],
  known: readonly Fingerprint[] | undefined,
): Promise<{ messages: Message[]; secrets: Fingerprint[] }> {
  const secrets = await secretsAfter(known, messages);
  return {
    secrets,
    messages: await mapInSlices(messages, (message) => ({ ...message, parts: withoutSecrets(message.parts, secrets) })),
  };
}
