import { formatCount } from "../../../conversation/text.ts";
import type { Report, ReportMessage, ReportView, Version } from "../report.ts";
import { fateIn, shortenedIn } from "./fates.ts";
import { matches, parsePhrase, parseQuery, type Query } from "./query.ts";
import { viewName } from "./wording.ts";

export const PRESENCES = {
  message: "In a message",
  checkpoint: "In the checkpoint",
  standing: "In standing context",
  unknown: "Can’t tell",
  gone: "Not in view",
  unsaid: "Not said yet",
} as const;

/** Where the model finds what was searched for, in one view. */
export type Presence = keyof typeof PRESENCES;

/** What a search found, and what became of it. */
export interface Trace {
  /** The phrase if any text has it, and otherwise its words. */
  readonly query: Query;
  readonly hits: readonly ReportMessage[];
  /** The messages that hold all of the words, in any order. */
  readonly scattered: readonly ReportMessage[];
  /** Empty when there is nothing to follow. */
  readonly presences: ReadonlyMap<ReportView, Presence>;
  readonly verdict?: string;
}

type Holds = (text: string | undefined) => boolean;

/** A long text holds any few words somewhere, so words that are no phrase have to share a line. */
export function holds(query: Query, text: string | undefined): boolean {
  if (text === undefined || !matches(query, text)) return false;
  return query.length < 2 || text.split("\n").some((line) => matches(query, line));
}

const isInView = (presence: Presence | undefined): boolean =>
  presence === "message" || presence === "checkpoint" || presence === "standing";

/** The last of `holders` in which a view still shows the words. */
function lastInView(view: ReportView, holders: readonly ReportMessage[], has: Holds): ReportMessage | undefined {
  const fateOf = fateIn(view);
  return holders.findLast((message) => {
    const fate = fateOf(message);
    if (fate === "later" || fate === "summarised" || fate === "unsent") return false;
    const shortened = shortenedIn(view, message);
    return shortened === undefined || has(shortened);
  });
}

function presenceIn(view: ReportView, holders: readonly ReportMessage[], has: Holds, wasSeen: boolean): Presence {
  if (lastInView(view, holders, has)) return "message";
  if (has(view.checkpoint)) return "checkpoint";
  if (has(view.standing)) return "standing";
  if (!wasSeen && (holders[0]?.seq ?? Number.POSITIVE_INFINITY) > view.atSeq) return "unsaid";
  return view.unreadable ? "unknown" : "gone";
}

/** The last pruning or clipping that took the words from `holders`, if that is how all of them lost them. */
function cutOut(holders: readonly ReportMessage[], has: Holds, until: number): string | undefined {
  let last: (Version & { seq: number }) | undefined;
  for (const { seq, versions } of holders) {
    const version = versions?.find(({ text }) => !has(text));
    if (!version || version.since > until || (version.cause !== "prune" && version.cause !== "clip")) return undefined;
    if (!last || version.since >= last.since) last = { ...version, seq };
  }
  const verb = last?.cause === "clip" ? "clipped" : "pruned";
  return last && `at #${formatCount(last.since)}, when #${formatCount(last.seq)} was ${verb}`;
}

function verdictOn(report: Report, presences: Trace["presences"], holders: ReportMessage[], has: Holds): string {
  const { now } = report;
  const views = [...report.compactions.filter(({ undone }) => !undone), now];
  const presence = presences.get(now);
  if (isInView(presence)) {
    const seq = lastInView(now, holders, has)?.seq;
    const place = seq ? `#${formatCount(seq)}` : presence === "standing" ? "the standing context" : "the checkpoint";
    const lapse = views.findLast((view) => presences.get(view) === "gone");
    return `Still in view, in ${place}.${lapse ? ` It was out of view after ${viewName(report, lapse)}.` : ""}`;
  }
  const lastSaid = holders.at(-1)?.seq ?? 0;
  const before = views.findLastIndex((view) => view.atSeq < lastSaid || isInView(presences.get(view)));
  if (lastSaid === 0 && before < 0) return "It was only in a checkpoint that was undone.";
  const [earlier, lostAt = now] = [views[before], views[before + 1]];
  const wasQuoted = has(earlier?.checkpoint) || has(earlier?.standing);
  const inTail = holders.filter(({ seq }) => seq > (earlier?.through ?? 0));
  const cut = wasQuoted ? undefined : cutOut(inTail, has, lostAt.atSeq);
  if (cut) return `Left the view ${cut}.`;
  if (lostAt === now) return "No longer in view, though no compaction that is in force removed it.";
  if (lostAt.unreadable) return `Summarised by ${viewName(report, lostAt)}. Only the provider can tell if it was kept.`;
  return `Left the view at ${viewName(report, lostAt)}, after #${formatCount(lostAt.atSeq)}.`;
}

/** Searches the messages, and follows what was typed through every compaction to the present. */
export function trace(report: Report, typed: string): Trace {
  const views = [...report.compactions, report.now];
  const [words, phrase] = [parseQuery(typed), parsePhrase(typed)];
  const scattered = report.messages.filter(({ text }) => matches(words, text));
  const presences = new Map<ReportView, Presence>();
  if (words.length === 0) return { query: words, hits: scattered, scattered, presences };

  const exact = words.length > 1 ? scattered.filter(({ text }) => matches(phrase, text)) : scattered;
  const isQuoted = (query: Query): boolean =>
    views.some(({ checkpoint, standing }) => holds(query, checkpoint) || holds(query, standing));
  const isPhrase = exact.length > 0 || isQuoted(phrase);
  const [query, hits] = isPhrase ? [phrase, exact] : [words, scattered];
  const has: Holds = (text) => holds(query, text);
  const together = isPhrase ? hits : hits.filter(({ text }) => has(text));
  const holders = together.filter(({ unsent }) => !unsent);
  const found = { query, hits, scattered, presences };
  if (holders.length === 0 && !isQuoted(query)) {
    if (together.length > 0) return { ...found, verdict: "It was never sent to the model." };
    return hits.length > 0 ? { ...found, verdict: "These words share no line. Type a phrase to follow it." } : found;
  }
  let wasSeen = false;
  for (const view of views) {
    const presence = presenceIn(view, holders, has, wasSeen);
    presences.set(view, presence);
    wasSeen ||= isInView(presence);
  }
  return { ...found, verdict: verdictOn(report, presences, holders, has) };
}
