import { figure, percent } from "../markdown.ts";
import { dollarsOf } from "./bill.ts";
import { dollars, type Heat, isOurs, shownShare, waiting, windowName } from "./compare.ts";
import type { ContenderName } from "./contender.ts";
import type { Replayed } from "./replay.ts";

interface Panel {
  readonly title: string;
  readonly better: string;
  readonly value: (name: ContenderName, run: Replayed) => number;
  readonly label: (value: number) => string;
}

const PANELS: readonly Panel[] = [
  { title: "Waiting for compaction", better: "less", value: waiting, label: (value) => `${figure(value)} s` },
  { title: "The whole bill", better: "less", value: (_, run) => dollarsOf(run), label: dollars },
  { title: "Shown to the summariser", better: "more", value: (_, run) => shownShare(run), label: percent },
];

const [MARGIN, NAMES, PANEL, BAR, ROW, HEAD] = [16, 160, 230, 160, 22, 58];
const WIDTH = NAMES + PANELS.length * PANEL;

/** It brings its own background, since a page's theme need not be the system's. */
const STYLE = `text { font: 13px system-ui, sans-serif; fill: #1f2328 } .strong { font-weight: 600 }
.faint { font-size: 11px; fill: #59636e } .ground { fill: #fff } .peer { fill: #9aa4af } .ours { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .faint { fill: #9198a1 } .ground { fill: #0d1117 } .peer { fill: #656c76 } .ours { fill: #4493f8 }
}`;

const text = (x: number, y: number, words: string, style = ""): string =>
  `<text x="${x}" y="${y}"${style && ` class="${style}"`}>${words}</text>`;

function drawHeat({ window, totals }: Heat, top: number): string[] {
  const runs = [...totals];
  const lineOf = (row: number): number => top + HEAD + row * ROW;
  const panels = PANELS.flatMap(({ title, better, value, label }, column) => {
    const left = NAMES + column * PANEL;
    const most = Math.max(...runs.map((run) => value(...run)));
    const bars = runs.flatMap(([name, run], row) => {
      const width = Math.max(1, Math.round((BAR * value(name, run)) / most));
      const style = isOurs(name) ? "ours" : "peer";
      const bar = `<rect x="${left}" y="${lineOf(row) - 12}" width="${width}" height="15" class="${style}"/>`;
      return [bar, text(left + width + 6, lineOf(row), label(value(name, run)))];
    });
    return [text(left, top + 22, title, "strong"), text(left, top + 37, `${better} is better`, "faint"), ...bars];
  });
  return [
    text(MARGIN, top + 22, `${windowName(window)} window`, "strong"),
    text(MARGIN, top + 37, `${figure(runs[0][1].turns)} turns`, "faint"),
    ...runs.map(([name], row) => text(MARGIN, lineOf(row), name)),
    ...panels,
  ];
}

/** Draws the windows at which every tool had to compact. */
export function drawChart(all: readonly Heat[]): string {
  const heats = all.filter(({ totals }) => [...totals.values()].every(({ compactions }) => compactions > 0));
  const topOf = (index: number): number =>
    heats.slice(0, index).reduce((top, { totals }) => top + HEAD + totals.size * ROW, 0);
  const height = topOf(heats.length) + 2 * MARGIN;
  const note = "Real logs, simulated model speed. The bill is for every chat and summary call, at Sonnet's prices.";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" role="img">`,
    "<title>Throughline and its peers on the same logs</title>",
    `<style>${STYLE}</style>`,
    `<rect width="${WIDTH}" height="${height}" rx="6" class="ground"/>`,
    ...heats.flatMap((heat, index) => drawHeat(heat, topOf(index))),
    text(MARGIN, height - MARGIN, note, "faint"),
    "</svg>\n",
  ].join("\n");
}
