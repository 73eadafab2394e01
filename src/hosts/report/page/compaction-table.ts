import { formatCount } from "../../../conversation/text.ts";
import type { Report, ReportCompaction, ReportView } from "../report.ts";
import { type Child, fill, html, scrollWithin } from "./dom.ts";
import { PRESENCES, type Trace } from "./trace.ts";
import { capitalised, dollars, duration, percent, shortCount, TRIGGERS, viewName } from "./wording.ts";

const COLUMNS = ["Trigger", "At", "Tokens", "Cached", "Cost", "Waited", "Your search"];
const NOT_KNOWN = "–";

function cost({ spend, trigger, degraded }: ReportCompaction): string {
  if (!spend) return trigger === "imported" || degraded ? NOT_KNOWN : "no call";
  return spend.dollars === undefined
    ? `${shortCount(spend.usage.input + spend.usage.output)} tok`
    : dollars(spend.dollars);
}

function wait({ trigger, waitedMilliseconds }: ReportCompaction): string {
  if (waitedMilliseconds !== undefined) return duration(waitedMilliseconds);
  return trigger === "imported" || trigger === "manual" ? NOT_KNOWN : "none";
}

function cellsOf(compaction: ReportCompaction): string[] {
  const { atSeq, tokensBefore, tokensAfter, nextPrompt, trigger, spend } = compaction;
  // A log's figure before is a whole prompt, while ours after lacks the system prompt and tools that it leaves out.
  const after = trigger === "imported" ? (nextPrompt ?? tokensAfter) : tokensAfter;
  return [
    `#${formatCount(atSeq)}`,
    `${shortCount(tokensBefore)} → ${after === undefined ? "?" : shortCount(after)}`,
    spend ? percent(spend.usage.cacheRead ?? 0, spend.usage.input) : NOT_KNOWN,
    cost(compaction),
    wait(compaction),
  ];
}

/** A row for each compaction and one for the present. They are radio buttons, so arrow keys move among them. */
export function createTable(
  report: Report,
  choose: (view: ReportView) => void,
): { element: HTMLElement; show(view: ReportView): void; mark(presences: Trace["presences"]): void } {
  const { compactions, now, sizes } = report;
  const marks = new Map<ReportView, HTMLElement>();
  const radios = new Map<ReportView, HTMLInputElement>();
  const row = (view: ReportView, name: string, label: Child[], cells: string[]): HTMLElement => {
    const radio = html("input", { type: "radio", name: "view", "aria-label": name });
    radios.set(view, radio);
    const first = html("th", { scope: "row" }, radio, ...label);
    const mark = html("td");
    marks.set(view, mark);
    const element = html("tr", {}, first, ...cells.map((cell) => html("td", {}, cell)), mark);
    element.addEventListener("click", () => {
      choose(view);
      radio.focus({ preventScroll: true });
    });
    return element;
  };
  const rows = compactions.map((compaction) => {
    const { number, trigger, undone, degraded, unreadable } = compaction;
    const label = [
      html("span", { class: "number" }, String(number ?? "?")),
      TRIGGERS[trigger],
      unreadable && html("span", { class: "tag" }, "unreadable"),
      undone && html("span", { class: "tag" }, "undone"),
      degraded && html("span", { class: "tag warning" }, "degraded"),
    ];
    return row(compaction, capitalised(viewName(report, compaction)), label, cellsOf(compaction));
  });
  const latest = [`#${formatCount(now.atSeq)}`, shortCount(sizes.at(-1)?.tokens ?? 0), "", "", ""];
  rows.push(row(now, "Now", [html("span", { class: "number" }, "•"), "Now"], latest));

  const head = html("thead", {}, html("tr", {}, ...COLUMNS.map((name) => html("th", { scope: "col" }, name))));
  const pane = html("div", { class: "rows" }, html("table", {}, head, html("tbody", {}, ...rows)));
  const none = html("p", { class: "note" }, "None so far.");
  const bar = html("div", { class: "title" }, html("h2", {}, "Compactions"), compactions.length === 0 && none);
  return {
    element: html(
      "section",
      { class: "card compactions" },
      html("div", { class: "bar" }, bar),
      compactions.length > 0 && pane,
    ),
    mark(presences) {
      pane.classList.toggle("traced", presences.size > 0);
      for (const [view, cell] of marks) {
        const presence = presences.get(view);
        fill(cell, presence && html("span", { class: `presence is-${presence}` }, PRESENCES[presence]));
      }
    },
    show(view) {
      const radio = radios.get(view);
      if (!radio) return;
      radio.checked = true;
      const [inner, outer] = [radio.getBoundingClientRect(), pane.getBoundingClientRect()];
      if (inner.top < outer.top + head.offsetHeight || inner.bottom > outer.bottom) scrollWithin(pane, radio, 0.5);
    },
  };
}
