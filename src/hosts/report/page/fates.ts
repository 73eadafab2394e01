import type { Report, ReportMessage, ReportView } from "../report.ts";

export const FATES = {
  summarised: "Summarised",
  kept: "Kept",
  clipped: "Clipped",
  pruned: "Pruned",
  unsent: "Not sent",
  later: "Later",
} as const;

export type Fate = keyof typeof FATES;

/** Tells what became of a message in one view. */
export function fateIn(view: ReportView): (message: ReportMessage) => Fate {
  const retained = new Set(view.retained);
  const repeats = new Set(view.repeats);
  const clipped = new Set(view.clipped);
  const pruned = new Set(view.pruned);
  return ({ seq, unsent }) => {
    if (seq > view.atSeq) return "later";
    if (unsent || repeats.has(seq)) return "unsent";
    if (seq <= view.through && !retained.has(seq)) return "summarised";
    if (pruned.has(seq)) return "pruned";
    return clipped.has(seq) ? "clipped" : "kept";
  };
}

/** What became of each message in one view, by its position less one. */
export function fatesIn({ messages }: Report, view: ReportView): Fate[] {
  return messages.map(fateIn(view));
}

/** The text that a view sends of a message, where that isn't the original. */
export function shortenedIn(view: ReportView, { seq, versions }: ReportMessage): string | undefined {
  return versions?.[view.versions[seq] ?? -1]?.text;
}
