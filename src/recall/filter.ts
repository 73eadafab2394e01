import { ThroughlineError } from "../error.ts";

/** Which messages a search may return. */
export interface Filter {
  /** A role, or a sender's name or a word of it, in any case. */
  readonly speaker?: string;
  /** A year, month or day in UTC, such as `2025-03`, or an ISO time. Both ends are included. */
  readonly since?: string;
  readonly until?: string;
}

/** Who said something, and when. */
export interface Origin {
  readonly role: string;
  /** The sender's name, where the message has one. */
  readonly speaker?: string;
  /** When it was sent, or else first stored: UTC, to the minute. */
  readonly date?: string;
}

const DATE = /^\d{4}(?:-\d\d){0,2}$/;
const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::[\d.]+)?(Z|[+-]\d\d:?\d\d)?$/;
const MINUTE = "2025-03-14T09:30".length;

export function dateOf(timestamp: number): string | undefined {
  const iso: string | null = new Date(timestamp).toJSON();
  return iso ? `${iso.slice(0, MINUTE)}Z` : undefined;
}

/** The beginning that all dates in the period share. Empty for no limit. */
function periodOf(name: string, given = ""): string {
  const text = given.trim();
  const time = TIME.exec(text);
  const parsed = dateOf(Date.parse(time && !time[1] ? `${text}Z` : text));
  if (parsed && time) return parsed;
  if (text === "" || (DATE.test(text) && parsed?.startsWith(text))) return text;
  throw new ThroughlineError("invalid_input", `Write \`${name}\` as a date such as 2025, 2025-03 or 2025-03-14.`);
}

const spaced = (name: string): string => ` ${name.normalize().toLowerCase().trim().split(/\s+/).join(" ")} `;

export function matcherFor(filter: Filter): (origin: Origin) => boolean {
  const [since, until] = [periodOf("since", filter.since), periodOf("until", filter.until)];
  const wanted = filter.speaker?.trim() && spaced(filter.speaker);
  return ({ role, speaker = "", date = "" }) =>
    (!wanted || spaced(role) === wanted || spaced(speaker).includes(wanted)) &&
    date >= since &&
    date.slice(0, until.length) <= until;
}
