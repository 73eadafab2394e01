import type { Report, ReportView } from "../report.ts";
import { type ChartState, createChart } from "./chart.ts";
import { showCheckpoint } from "./checkpoint.ts";
import { createTable } from "./compaction-table.ts";
import { fill, html } from "./dom.ts";
import { fatesIn } from "./fates.ts";
import { header } from "./header.ts";
import { createMessages } from "./messages.ts";
import { showPins } from "./pins.ts";
import type { Query } from "./query.ts";

function startPage(report: Report): void {
  let shown: ChartState = { view: report.now, fates: [], hits: [], presences: new Map() };
  let query: Query = [];
  const checkpoint = html("section", { class: "card checkpoint" });
  const pins = html("section", { class: "card pins" });
  const messages = createMessages(report, (trace, hits) => {
    query = trace.query;
    shown = { ...shown, hits, presences: trace.presences };
    table.mark(trace.presences);
    chart.show(shown);
    showCheckpoint(checkpoint, report, shown.view, query);
  });
  const chart = createChart(report, { choose, reveal: messages.reveal });
  const table = createTable(report, choose);

  function choose(view: ReportView): void {
    shown = { ...shown, view, fates: fatesIn(report, view) };
    chart.show(shown);
    showCheckpoint(checkpoint, report, view, query);
    showPins(pins, report, view, messages.reveal);
    table.show(view);
    messages.show(view, shown.fates);
  }

  document.title = `${report.title} · Throughline`;
  const side = html("div", { class: "side" }, table.element, checkpoint, pins);
  const layout = report.compactions.length > 0 ? "panes" : "panes single";
  const panes = html("div", { class: layout }, side, messages.element);
  fill(document.body, header(report), html("main", {}, chart.element, panes));
  choose(report.now);
}

startPage(JSON.parse(document.getElementById("report")?.textContent ?? ""));
