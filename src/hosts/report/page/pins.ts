import type { Pin } from "../../../conversation/entry.ts";
import { formatCount } from "../../../conversation/text.ts";
import type { Report, ReportView } from "../report.ts";
import { button, fill, html } from "./dom.ts";
import { highlighted } from "./query.ts";
import { dotted } from "./wording.ts";

function aboutPin({ seq, kept, until }: Pin & { until?: number }): string {
  return dotted(
    kept?.sender,
    kept?.day,
    kept?.answers && `in answer to “${kept.answers}”`,
    until !== undefined && (until === seq ? "unpinned" : `replaced by #${formatCount(until)}`),
  );
}

/** The pins, the kept words that still hold, and then those that no longer do. */
export function showPins(card: HTMLElement, report: Report, view: ReportView, reveal: (seq: number) => void): void {
  const all = [...report.pins, ...report.lifted];
  const items = all.map((pin) => {
    const { id, seq, text, kept } = pin;
    const words = html("until" in pin ? "s" : "span", {}, ...highlighted([], text));
    const tag = html("span", { class: "tag pinned" }, kept ? "kept words" : "pinned");
    return html(
      "li",
      {},
      seq
        ? button({ class: "link" }, () => reveal(seq), `#${formatCount(seq)}`)
        : html("span", { class: "note" }, "Text"),
      html("span", { class: "pin-text" }, tag, words, " ", html("span", { class: "note" }, aboutPin(pin))),
      view.pins.includes(id) && html("span", { class: "tag" }, "in this checkpoint"),
    );
  });
  card.hidden = all.length === 0;
  fill(card, html("div", { class: "bar" }, html("h2", {}, "Pins and kept words")), html("ul", {}, ...items));
}
