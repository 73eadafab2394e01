import { counted, formatCount } from "../../../conversation/text.ts";
import type { Report, ReportCompaction, ReportView } from "../report.ts";
import { button, type Child, facts, fill, html, scrollWithin } from "./dom.ts";
import { highlighted, type Query } from "./query.ts";
import { holds } from "./trace.ts";
import { dollars, dotted, duration, moment, percent } from "./wording.ts";

function summaryCall({ spend, trigger }: ReportCompaction): Child {
  if (!spend) return trigger === "imported" && "Recorded in the log, without its cost.";
  const { input, output, cacheRead = 0 } = spend.usage;
  return dotted(
    `${formatCount(input)} in (${percent(cacheRead, input)} cached), ${formatCount(output)} out`,
    spend.dollars === undefined ? "price unknown" : dollars(spend.dollars),
    `${counted(spend.calls, "call")} to ${spend.model}, ${duration(spend.milliseconds)}`,
  );
}

function details(compaction: ReportCompaction): HTMLElement {
  const { tokensBefore, tokensAfter = 0, nextPrompt, trigger, focus, degraded } = compaction;
  const after =
    trigger === "imported"
      ? `about ${formatCount(tokensAfter)} tokens of messages`
      : `${formatCount(tokensAfter)} tokens`;
  const next = nextPrompt !== undefined && `next\u00a0prompt\u00a0${formatCount(nextPrompt)}`;
  return facts("details", [
    ["Context", dotted(`${formatCount(tokensBefore)} → ${after}`, next)],
    ["Summary", summaryCall(compaction)],
    ["Focus", focus],
    ["Degraded", degraded && "The model wrote no summary, so code wrote all of this checkpoint."],
  ]);
}

const UNREADABLE =
  "The provider compacted this itself, and only it can read the summary. " +
  "Its agent may have sent some of these messages again.";

/** Shows the checkpoint of a view, or the standing context ahead of it, with what was searched for marked. */
export function showCheckpoint(card: HTMLElement, report: Report, view: ReportView, query: Query): void {
  const compaction = report.compactions.find((candidate) => candidate === view);
  const { checkpoint, standing, through, unreadable } = view;
  const name = compaction ? `Checkpoint ${compaction.number ?? ""}`.trim() : "Checkpoint in force";
  const span = through > 0 && `Stands for #1–${formatCount(through)}`;
  const note = html("p", { class: "note" }, dotted(span, moment(compaction?.time)));
  const title = html("div", { class: "title" }, html("h2", {}, name), note);
  card.hidden = report.compactions.length === 0;
  if (checkpoint === undefined) {
    const why = unreadable ? UNREADABLE : "None: no message is summarised at this point.";
    fill(card, html("div", { class: "bar" }, title), html("p", { class: "empty" }, why));
    return;
  }
  const isFound = (text?: string): boolean => query.length > 0 && holds(query, text);

  const show = (shown: string): void => {
    const found = isFound(shown);
    const tag = html("span", { class: found ? "tag found" : "tag" }, found ? "Matches the search" : "No match here");
    const tab = (label: string, text: string): HTMLElement => {
      const pick = (): void => {
        show(text);
        card.querySelector<HTMLElement>("[aria-pressed=true]")?.focus();
      };
      return button({ class: "chip plain", "aria-pressed": text === shown }, pick, label);
    };
    const tabs = standing ? [tab("Checkpoint", checkpoint), tab("Standing context", standing)] : [];
    const bar = html("div", { class: "bar" }, title, html("div", { class: "tabs" }, query.length > 0 && tag, ...tabs));
    const label = shown === standing ? "Standing context" : name;
    const marked = highlighted(found ? query : [], shown);
    const text = html("pre", { tabindex: 0, role: "region", "aria-label": label }, ...marked);
    fill(card, bar, compaction && details(compaction), text);
    const mark = text.querySelector("mark");
    if (mark) scrollWithin(text, mark, 0.3);
  };
  show(standing && isFound(standing) && !isFound(checkpoint) ? standing : checkpoint);
}
