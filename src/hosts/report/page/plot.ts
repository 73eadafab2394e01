import { formatCount } from "../../../conversation/text.ts";
import { isCounted, type Report, type ReportCompaction, type ReportView } from "../report.ts";
import { svg } from "./dom.ts";
import type { Fate } from "./fates.ts";
import { type Scale, ticks } from "./scale.ts";
import type { Trace } from "./trace.ts";
import { CHANGES, shortCount, tickTime } from "./wording.ts";

const MARKER_RADIUS = 10;
const STRIP_GAP = 8;
const STRIP_HEIGHT = 10;

/** The room that the strip, the search hits and the axis take under the plot. */
export const UNDER_PLOT = 60;

export function axes({ messages }: Report, { left, right, bottom, most, x, y }: Scale): SVGElement {
  const levels = ticks(most, 5).flatMap((tokens) => [
    svg("path", { class: "grid", d: `M${left} ${Math.round(y(tokens)) + 0.5}H${right}` }),
    svg("text", { x: left - 8, y: y(tokens) + 4, "text-anchor": "end" }, shortCount(tokens)),
  ]);
  const seqs = ticks(messages.length, (right - left) / 66).map((seq) => Math.max(seq, 1));
  const timeAt = (seq = 0): number | undefined => messages[seq - 1]?.time;
  const places = [...new Set(seqs)].flatMap((seq, index, all) => {
    const at = { x: x(seq), "text-anchor": x(seq) > right - 24 ? "end" : "middle" };
    const time = tickTime(timeAt(seq), timeAt(all[index - 1]));
    return [
      svg("text", { ...at, y: bottom + 41 }, `#${formatCount(seq)}`),
      svg("text", { ...at, y: bottom + 55 }, time),
    ];
  });
  return svg("g", {}, ...levels, ...places);
}

/** Estimates are dashed where they stand beside counted figures. */
export function curve({ sizes }: Report, { x, y, bottom }: Scale): SVGElement {
  const points = sizes.map(({ seq, step, tokens }) => `${x(seq, step)} ${y(tokens)}`);
  const isMixed = sizes.some(isCounted);
  const stroke = (dashed: boolean): string => {
    const isDrawn = (index: number): boolean =>
      index > 0 && (isMixed && sizes[index]?.source === "estimate") === dashed;
    const from = (index: number): string => (isDrawn(index - 1) ? "" : `M${points[index - 1]}`);
    return points.map((point, index) => (isDrawn(index) ? `${from(index)}L${point}` : "")).join("");
  };
  const [first, last] = [sizes[0], sizes.at(-1)];
  if (!first || !last) return svg("g");
  return svg(
    "g",
    {},
    svg("path", { class: "area", d: `M${x(first.seq)} ${bottom}L${points.join("L")}V${bottom}Z` }),
    svg("path", { class: "line", d: stroke(false) }),
    svg("path", { class: "line estimated", d: stroke(true) }),
    svg("circle", { class: "end", cx: x(last.seq, last.step), cy: y(last.tokens), r: 3 }),
  );
}

/** The window and the threshold, which step where the model or its settings changed. */
export function limits({ sizes, window }: Report, { left, right, most, x, y }: Scale): SVGElement {
  const stepped = (name: "window" | "threshold", fixed?: number): SVGElement | undefined => {
    const known = fixed ? [] : sizes.filter((size) => size[name]);
    const steps = known.filter((size, index) => size[name] !== known[index - 1]?.[name]);
    const start = fixed ?? steps[0]?.[name];
    if (!start || (start > most && steps.length <= 1)) return undefined;
    const rest = steps.map((size) => `H${x(size.seq)}V${y(size[name] ?? 0)}`).join("");
    return svg("path", { class: `limit ${name}`, d: `M${left} ${y(start)}${rest}H${right}` });
  };
  return svg("g", {}, stepped("threshold"), stepped("window", window?.source === "calls" ? undefined : window?.tokens));
}

/** A numbered marker for each compaction, or only a dot where numbers would overlap, and a diamond for each change. */
export function markers(
  { compactions, changes }: Report,
  { x, top, bottom }: Scale,
  { view: chosen, presences }: { view: ReportView; presences: Trace["presences"] },
): SVGElement {
  const middle = MARKER_RADIUS + 2;
  const current = compactions.find((compaction) => compaction === chosen);
  const isClear = (one: ReportCompaction, other?: ReportCompaction): boolean =>
    !other || Math.abs(x(one.atSeq, one.step) - x(other.atSeq, other.step)) > 2 * middle;
  let numbered: ReportCompaction | undefined;
  const marks = compactions.map((compaction, index) => {
    const { number, atSeq, step, undone } = compaction;
    const at = x(atSeq, step);
    const presence = presences.get(compaction);
    const states = [compaction === current && "chosen", undone && "undone", presence && `is-${presence}`];
    const state = states.filter(Boolean).join(" ");
    if (compaction !== current && !(isClear(compaction, numbered) && isClear(compaction, current))) {
      return svg("circle", { class: `unnumbered ${state}`, cx: at, cy: top - 2, r: 2 });
    }
    numbered = compaction;
    return svg(
      "g",
      { class: `marker ${state}`, "data-number": number, "data-index": index },
      svg("path", { class: "stem", d: `M${at} ${middle}V${bottom}` }),
      svg("circle", { cx: at, cy: middle, r: MARKER_RADIUS }),
      svg("text", { x: at, y: middle + 4, "text-anchor": "middle" }, String(number ?? "?")),
    );
  });
  const diamonds = changes.map(({ seq, step, cause }) =>
    svg(
      "path",
      { class: `change ${cause}`, d: `M${x(seq, step)} ${bottom - 11}l4 4-4 4-4-4z` },
      svg("title", {}, CHANGES[cause]),
    ),
  );
  return svg("g", {}, ...marks, ...diamonds);
}

/** What became of each message. A clipped or pruned one shows however narrow its place is. */
export function strip(fates: readonly Fate[], { x, bottom }: Scale): SVGElement {
  const shapes: Record<Fate, string> = { later: "", summarised: "", kept: "", unsent: "", pruned: "", clipped: "" };
  let start = 0;
  for (const [index, fate] of fates.entries()) {
    if (fates[index + 1] === fate) continue;
    const width = Math.max(x(index + 1) - x(start), 1.5);
    shapes[fate] += `M${x(start)} ${bottom + STRIP_GAP}h${width}v${STRIP_HEIGHT}h${-width}z`;
    start = index + 1;
  }
  return svg("g", {}, ...Object.entries(shapes).map(([fate, d]) => svg("path", { class: `band ${fate}`, d })));
}

export function hitMarks(hits: readonly number[], { x, bottom }: Scale): SVGElement {
  const places = new Set(hits.map((seq) => Math.round(x(seq - 0.5))));
  const d = [...places].map((at) => `M${at} ${bottom + STRIP_GAP + STRIP_HEIGHT + 3}v6`).join("");
  return svg("path", { class: "hits", d });
}
