import { fence, readFenced } from "./fence.ts";
import type { Section } from "./sections.ts";

export const GAP = "[…]";

/** What stands before each kind of quoted text. A gap is the mark alone. */
const MARKS = {
  gap: GAP,
  pasted: "[pasted]",
  attached: "[attached]",
  answered: "[in answer to]",
  under: "[listed under]",
  typed: "",
} as const;
const KINDS = Object.keys(MARKS) as (keyof typeof MARKS)[];

/** One entry of a section that quotes people exactly. */
export interface Quotation {
  readonly pin?: number;
  readonly seq?: number;
  readonly sender?: string;
  readonly day?: string;
  readonly label?: string;
  readonly spans: readonly { readonly kind: keyof typeof MARKS; readonly text: string }[];
}

const HEAD =
  /(?:\n(?:On \w+ ([\d-]{10}) \(UTC\)|(Undated)):)?\n(?:Pin (-?\d+)(?: \(#(\d+)\))?|#(\d+))(?: <([^<>\n]+)>)?(?: \(([a-z #\d]+)\))?/y;
const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

/** A time's date in UTC. Clients that know no time write 0. */
export function dayOf(timestamp: number | undefined): string | undefined {
  return timestamp ? /^\d{4}-\d\d-\d\d/.exec(new Date(timestamp).toJSON() ?? "")?.[0] : undefined;
}

/** With the weekday, which a model can't work out and "on Friday" depends on. */
export const writeDay = (day: string): string => `${WEEKDAYS[new Date(day).getUTCDay()]} ${day}`;

/** A name that can't pose as anything else. */
export function writeSender(sender = ""): string {
  const name = sender.replace(/[\s<>()"«»~]+/g, " ").trim();
  return name.slice(0, 40).toWellFormed();
}

export function writeQuotation({ pin, seq, sender, label, spans }: Quotation): string {
  const name = writeSender(sender);
  const number = pin === undefined ? `#${seq}` : `Pin ${pin}${seq === undefined ? "" : ` (#${seq})`}`;
  const quoted = spans.flatMap(({ kind, text }) => [MARKS[kind], text && fence(text)]);
  // A block has its lines to itself; everything else follows on the same line.
  return [number, name && `<${name}>`, label && `(${label})`, ...quoted]
    .filter((part): part is string => Boolean(part))
    .reduce((line, part) => line + (part.startsWith("~") || line.endsWith("~") ? "\n" : " ") + part);
}

/** A date is written once, above the entries of that day. */
export function writeQuotations(quotations: readonly Quotation[]): string {
  const lines = quotations.flatMap((quotation, index) => {
    const { day } = quotation;
    const dateLine = day ? `On ${writeDay(day)} (UTC):` : "Undated:";
    return [...(day === quotations[index - 1]?.day ? [] : [dateLine]), writeQuotation(quotation)];
  });
  return lines.join("\n");
}

function readSpans(text: string, start: number): { spans: Quotation["spans"]; end: number } {
  const spans: Quotation["spans"][number][] = [];
  let end = start;
  while (text[end] === " " || text[end] === "\n") {
    const kind = KINDS.find((candidate) => text.startsWith(MARKS[candidate], end + 1)) ?? "typed";
    const afterMark = kind === "typed" ? end : end + 1 + MARKS[kind].length;
    const quote = kind === "gap" ? { text: "", end: afterMark } : readFenced(text, afterMark + 1);
    if (!quote) break;
    spans.push({ kind, text: quote.text });
    end = quote.end;
  }
  return { spans, end };
}

/** The entries of a section, which follow one line of legend. */
export function readQuotations(section: Section | undefined): Quotation[] {
  const text = `\n${section?.lines.slice(1).join("\n") ?? ""}`;
  const numberOf = (digits: string | undefined): number | undefined => (digits ? Number(digits) : undefined);
  const quotations: Quotation[] = [];
  let day: string | undefined;
  HEAD.lastIndex = 0;
  for (let head = HEAD.exec(text); head; head = HEAD.exec(text)) {
    const [, date, undated, pin, pinned, seq, sender, label] = head;
    const { spans, end } = readSpans(text, HEAD.lastIndex);
    day = undated ? undefined : (date ?? day);
    if (spans.length > 0)
      quotations.push({ pin: numberOf(pin), seq: numberOf(pinned ?? seq), sender, day, label, spans });
    HEAD.lastIndex = end;
  }
  return quotations;
}
