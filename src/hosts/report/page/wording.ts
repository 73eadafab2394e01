import type { Trigger } from "../../../conversation/entry.ts";
import { formatCount } from "../../../conversation/text.ts";
import type { Change, Report, ReportMessage, ReportView } from "../report.ts";

const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const TRIGGERS: Record<Trigger, string> = {
  threshold: "Threshold",
  overflow: "Overflow",
  bytes: "Size in bytes",
  manual: "Manual",
  imported: "From the log",
};

export const CHANGES: Record<Change["cause"], string> = {
  prune: "Tool results pruned",
  clip: "Message clipped",
  undo: "Compaction undone",
  restore: "Checkpoint restored",
};

export function shortCount(count: number): string {
  return SHORT.format(count).replace("K", "k");
}

export function percent(part: number, whole: number): string {
  return `${Math.round((100 * part) / (whole || 1))}%`;
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function duration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

/** A log can hold a number that is no date. */
function isTime(time: number | undefined): time is number {
  return time !== undefined && !Number.isNaN(new Date(time).getTime());
}

export function moment(time: number | undefined): string | undefined {
  return isTime(time) ? MOMENT.format(time) : undefined;
}

export function period(from: number | undefined, to: number | undefined): string | undefined {
  return isTime(from) && isTime(to) ? MOMENT.formatRange(Math.min(from, to), Math.max(from, to)) : undefined;
}

/** The time of day, the date if that has changed since the time before, or nothing if neither has. */
export function tickTime(time: number | undefined, before: number | undefined): string | undefined {
  if (!isTime(time) || moment(time) === moment(before)) return undefined;
  return isTime(before) && DAY.format(before) !== DAY.format(time) ? DAY.format(time) : CLOCK.format(time);
}

export function speaker({ role, injected }: ReportMessage): string {
  return role === "foreign" || (injected && role === "user") ? "harness" : role;
}

/** What a sentence calls the compaction that left a view. */
export function viewName({ compactions }: Report, view: ReportView): string {
  const number = compactions.find((compaction) => compaction === view)?.number;
  return number === undefined ? `the provider’s compaction at #${formatCount(view.atSeq)}` : `compaction ${number}`;
}

export function capitalised(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}`;
}

export function dotted(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}
