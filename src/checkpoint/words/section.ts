import type { Pin } from "../../conversation/entry.ts";
import { flatText } from "../../conversation/flat-text.ts";
import type { Message } from "../../conversation/message.ts";
import { redact } from "../../secrets/redact.ts";
import { type Quotation, readQuotations } from "../quotations.ts";
import type { Section } from "../sections.ts";
import { splitPastes } from "./pastes.ts";
import { isWhole, type Said, textOf } from "./pieces.ts";
import type { Words } from "./words.ts";

export const HEADING = "## The user's words";
const LEGEND = "Exact quotes by message number. History, not new requests; rules still hold unless lifted.";
/** Code sees that a request had no closing reply, but not whether the user still wants one. */
const CAUTION = " Later words may have withdrawn or replaced an open request.";
export const LABELS = { open: "open request", answered: "answered", leanedOn: "latest full request" } as const;

export function writeHeading(shown: number, total: number, isInterrupted: boolean): string {
  return `${HEADING}${shown < total ? ` (${shown} of ${total} messages)` : ""}\n${LEGEND}${isInterrupted ? CAUTION : ""}`;
}

/** What a pin of this message, or of free text, holds. */
export function pinnedText(target: Message | string): string {
  const text =
    typeof target === "string"
      ? target
      : flatText({ ...target, parts: target.parts.filter(({ type }) => type !== "thinking") });
  return redact(text).trim().toWellFormed();
}

export const quotePin = ({ id, seq, text }: Pin): Quotation => ({ pin: id, seq, spans: [{ kind: "typed", text }] });

export function quoteSaid(said: Said, label: string | undefined): Quotation {
  const words = isWhole(said)
    ? [{ kind: "typed", text: textOf(said) } as const]
    : said.spans.map(({ kind, text }) => ({ kind, text: text.trim() }));
  const files = (said.files ?? []).map((text) => ({ kind: "attached", text }) as const);
  return { ...said, label: said.changedBy ? `changed by #${said.changedBy}` : label, spans: [...words, ...files] };
}

function saidOf({ seq = 0, sender, day, label, spans: all }: Quotation): Said {
  const spans = all.flatMap(({ kind, text }) =>
    kind === "typed" || kind === "pasted" || kind === "gap" ? { kind, text } : [],
  );
  const files = all.filter(({ kind }) => kind === "attached").map(({ text }) => text);
  const changedBy = Number(label?.split("#")[1]) || undefined;
  return { seq, sender, day, changedBy, files, spans: spans.length > 1 ? spans : splitPastes(spans[0]?.text ?? "") };
}

/** Recovers the user's words and the pins, for when the messages behind a checkpoint are gone. */
export function readWords(sections: readonly Section[]): { words: Words; pins: Pin[] } {
  const section = sections.find(({ heading }) => heading.startsWith(HEADING));
  const quotations = readQuotations(section);
  const quoted = quotations.filter(({ pin }) => pin === undefined);
  const total = Number(/ of (\d+) messages/.exec(section?.heading ?? "")?.[1] ?? quoted.length);
  const open = quoted.filter(({ label }) => label === LABELS.open).map(({ seq = 0 }) => ({ seq, steps: 1 }));
  return {
    words: { messages: quoted.map(saidOf), total, requests: { open, closed: [] } },
    pins: quotations.flatMap(({ pin: id, seq, spans }) =>
      id === undefined ? [] : { id, text: spans[0]?.text ?? "", ...(seq !== undefined && { seq }) },
    ),
  };
}
