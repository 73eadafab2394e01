import { formatCount } from "../../../conversation/text.ts";
import { isCounted, type Report, type ReportView, type ReportWindow, type Size } from "../report.ts";
import { button, fill, html, svg } from "./dom.ts";
import type { Fate } from "./fates.ts";
import { axes, curve, hitMarks, limits, markers, strip, UNDER_PLOT } from "./plot.ts";
import { nearest, scaleFor } from "./scale.ts";
import type { Trace } from "./trace.ts";
import { CHANGES, dotted, moment, percent } from "./wording.ts";

export interface ChartState {
  readonly view: ReportView;
  readonly fates: readonly Fate[];
  readonly hits: readonly number[];
  readonly presences: Trace["presences"];
}

interface ChartActions {
  choose(view: ReportView): void;
  reveal(seq: number): void;
}

const WINDOW_SOURCES: Record<ReportWindow["source"], string> = {
  option: "",
  calls: "",
  config: " (config)",
  log: "",
  catalog: " (model catalog)",
};

function provenance({ sizes }: Report): string {
  const has = (source: Size["source"]): boolean => sizes.some((size) => size.source === source);
  const counted = [has("call") && "recorded calls", has("usage") && "the usage on the log’s replies"].filter(Boolean);
  if (counted.length === 0) return "Tokens, estimated from the text: no usage was recorded.";
  return `Tokens, from ${counted.join(" and ")}.${has("estimate") ? " Dashed parts are estimates." : ""}`;
}

function legend(report: Report): HTMLElement {
  const { window, sizes, changes } = report;
  const threshold = sizes.findLast((size) => size.threshold)?.threshold;
  const key = (kind: string, text: string): HTMLElement => html("li", { class: `key ${kind}` }, text);
  const isAbove = window && window.tokens > scaleFor(report, 0).most ? ", above the chart" : "";
  return html(
    "ul",
    { class: "legend" },
    window
      ? key("window", `Window ${formatCount(window.tokens)}${WINDOW_SOURCES[window.source]}${isAbove}`)
      : html("li", {}, "Window unknown: give it with --window"),
    threshold !== undefined && key("threshold", `Threshold ${formatCount(threshold)}`),
    ...[...new Set(changes.map(({ cause }) => cause))].map((cause) => key(`change ${cause}`, CHANGES[cause])),
  );
}

function reading({ window, messages }: Report, size: Size): HTMLElement[] {
  const { seq, tokens, cacheRead } = size;
  const limit = (window?.source === "calls" && size.window) || window?.tokens;
  const shares = dotted(
    limit !== undefined && `${percent(tokens, limit)} of the window`,
    cacheRead !== undefined && `${percent(cacheRead, tokens)} cached`,
  );
  return [
    html("strong", {}, `${isCounted(size) ? "" : "About "}${formatCount(tokens)} tokens`),
    html("div", {}, shares),
    html("div", {}, dotted(`#${formatCount(seq)}`, moment(messages[seq - 1]?.time))),
  ];
}

export function createChart(
  report: Report,
  { choose, reveal }: ChartActions,
): { element: HTMLElement; show(state: ChartState): void } {
  const { sizes, compactions } = report;
  const picture = svg("svg", { "aria-hidden": true });
  const [backdrop, overlay, cursor] = [svg("g"), svg("g"), svg("g", { class: "cursor" })];
  const tip = html("div", { class: "tip", role: "status" });
  const label = "Context size by message. Left and right arrows read it, and Enter opens the message.";
  const area = html("div", { class: "plot", tabindex: 0, role: "application", "aria-label": label }, picture, tip);
  fill(picture, backdrop, overlay, cursor);
  let scale = scaleFor(report, 0);
  let state: ChartState | undefined;
  let places: number[] = [];
  let at = sizes.length - 1;
  // A finger can't hover, so its tap gives the reading, and the reading has a button for the message.
  let isTouch = false;

  const drawState = (): void => {
    if (state) fill(overlay, markers(report, scale, state), strip(state.fates, scale), hitMarks(state.hits, scale));
  };
  const unpoint = (): void => {
    fill(cursor);
    fill(tip);
  };
  const point = (index: number): void => {
    at = Math.min(Math.max(index, 0), sizes.length - 1);
    const size = sizes[at];
    if (!size) return;
    const [cx, cy] = [scale.x(size.seq, size.step), scale.y(size.tokens)];
    fill(cursor, svg("path", { d: `M${cx} ${scale.top}V${scale.bottom}` }), svg("circle", { cx, cy, r: 4 }));
    const open = isTouch && button({ class: "open" }, () => reveal(size.seq), "Open the message");
    fill(tip, ...reading(report, size), open);
    tip.classList.toggle("below", isTouch);
    tip.style.left = `${Math.max(cx + 12 + tip.offsetWidth > scale.right ? cx - 12 - tip.offsetWidth : cx + 12, 0)}px`;
  };
  const pointAt = (event: PointerEvent): void => {
    isTouch = event.pointerType !== "mouse";
    if (!tip.contains(event.target as Node)) point(nearest(places, event.clientX - area.getBoundingClientRect().left));
  };

  new ResizeObserver(() => {
    scale = scaleFor(report, area.clientWidth);
    places = sizes.map(({ seq, step }) => scale.x(seq, step));
    picture.setAttribute("height", String(scale.bottom + UNDER_PLOT));
    fill(backdrop, axes(report, scale), curve(report, scale), limits(report, scale));
    drawState();
  }).observe(area);
  area.addEventListener("pointerdown", pointAt);
  area.addEventListener("pointermove", pointAt);
  area.addEventListener("pointerleave", () => isTouch || unpoint());
  area.addEventListener("focusout", ({ relatedTarget }) => area.contains(relatedTarget as Node | null) || unpoint());
  area.addEventListener("focus", () => tip.hasChildNodes() || point(at));
  area.addEventListener("click", (event) => {
    const index = (event.target as Element).closest(".marker")?.getAttribute("data-index");
    const compaction = compactions[Number(index ?? -1)];
    if (compaction) choose(compaction);
    else if (!isTouch) reveal(sizes[at]?.seq ?? 1);
  });
  area.addEventListener("keydown", (event) => {
    const step = event.shiftKey ? Math.ceil(sizes.length / 20) : 1;
    const to = { ArrowLeft: at - step, ArrowRight: at + step, Home: 0, End: sizes.length }[event.key];
    if (event.altKey || event.metaKey || (to === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (to === undefined) reveal(sizes[at]?.seq ?? 1);
    else point(to);
  });

  const title = html(
    "div",
    { class: "title" },
    html("h2", {}, "Context size"),
    html("p", { class: "note" }, provenance(report)),
  );
  return {
    element: html("section", { class: "card chart" }, html("div", { class: "bar" }, title, legend(report)), area),
    show(next) {
      state = next;
      drawState();
    },
  };
}
