import type { Pin, Quote } from "../../conversation/entry.ts";
import { redact } from "../../secrets/redact.ts";
import { type Room, wholeOrLargest } from "../fit.ts";
import { type Quotation, readQuotations, writeQuotations } from "../quotations.ts";
import type { Section } from "../sections.ts";

export const KEPT_HEADING = "## What the user said that still holds";
const LEGEND = "Exact words by message number. Keep to them; where two disagree, the later holds.";

function quotationOf({ seq = 0, text, kept = {} }: Pin): Quotation {
  const { sender, day, answers, under, replaces } = kept;
  const answered = answers ? [{ kind: "answered", text: redact(answers) } as const] : [];
  const listed = under ? [{ kind: "under", text: redact(under) } as const] : [];
  const spans = [{ kind: "typed", text: redact(text) } as const, ...answered, ...listed];
  return { seq, sender, day, label: replaces ? `replaces #${replaces}` : undefined, spans };
}

/** The kept words that fit. The middle goes first: people set their terms at the start, and the latest bear on now. */
export function renderKept(kept: readonly Pin[], room: Room): { text: string; shown: Pin[] } {
  const ordered = kept.toSorted((a, b) => (a.seq ?? 0) - (b.seq ?? 0));
  const written = new Map<string, Pin[]>();
  const write = (count: number): string => {
    const first = Math.floor(count / 2);
    const shown = ordered.filter((_, index) => index < first || index >= ordered.length - (count - first));
    const text = [KEPT_HEADING, LEGEND, writeQuotations(shown.map(quotationOf))].join("\n");
    written.set(text, shown);
    return text;
  };
  const text = wholeOrLargest(kept.length, write, room);
  return { text, shown: written.get(text) ?? [] };
}

export function readKept(sections: readonly Section[]): Quote[] {
  return readQuotations(sections.find(({ heading }) => heading === KEPT_HEADING)).map(
    ({ seq = 0, sender, day, label, spans }) => {
      const textOf = (kind: string): string | undefined => spans.find((span) => span.kind === kind)?.text;
      const replaces = label ? Number(label.replace(/\D/g, "")) : undefined;
      const kept = { sender, day, answers: textOf("answered"), under: textOf("under"), replaces };
      return { seq, text: textOf("typed") ?? "", kept };
    },
  );
}
