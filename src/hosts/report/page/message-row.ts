import { formatCount, sliceText } from "../../../conversation/text.ts";
import type { ReportMessage } from "../report.ts";
import { button, fill, html, scrollWithin } from "./dom.ts";
import { FATES, type Fate } from "./fates.ts";
import { firstMatch, highlighted, matches, type Query } from "./query.ts";
import { dotted, moment, shortCount, speaker } from "./wording.ts";

export interface RowContext {
  readonly fate: Fate;
  readonly tags: readonly string[];
  /** What the model gets of it, if that isn't all. */
  readonly shortened?: string;
  readonly query: Query;
  /** Leaves a search or a filter for the message's own place. */
  readonly reveal?: (seq: number) => void;
}

const EXCERPT_CHARACTERS = 240;
const BEFORE_MATCH = 24;
const PAGE_CHARACTERS = 20_000;

function excerpt(text: string, match: number): string {
  const start = match > 2 * BEFORE_MATCH ? match - BEFORE_MATCH : 0;
  return `${start > 0 ? "…" : ""}${sliceText(text, start, start + EXCERPT_CHARACTERS).trim()}`;
}

/** A long text is read in pages, from where the search matched. */
function paged(text: string, label: string, query: Query, about: string): { page: HTMLElement; footer: HTMLElement } {
  const isLong = text.length > PAGE_CHARACTERS;
  const page = html("pre", { tabindex: 0, role: "region", "aria-label": label });
  const place = html("span");
  let start = 0;
  const turnTo = (offset: number): void => {
    start = isLong ? Math.min(Math.max(offset, 0), text.length - PAGE_CHARACTERS) : 0;
    const end = start + PAGE_CHARACTERS;
    fill(page, ...highlighted(query, sliceText(text, start, end))).scrollTop = 0;
    const range = `characters ${formatCount(start + 1)}–${formatCount(end)} of ${formatCount(text.length)}`;
    fill(place, dotted(about, isLong && range));
  };
  const pager = (label: string, offset: () => number): HTMLElement | false =>
    isLong && button({ class: "link" }, () => turnTo(offset()), label);
  turnTo(firstMatch(query, text) - PAGE_CHARACTERS / 10);
  const footer = html(
    "div",
    { class: "footer note" },
    place,
    pager("Start", () => 0),
    pager("Previous", () => start - PAGE_CHARACTERS),
    pager("Next", () => start + PAGE_CHARACTERS),
    pager("End", () => text.length),
  );
  return { page, footer };
}

/** The original, below what is left of it if it was shortened. */
function body({ seq, text, time, tokens }: ReportMessage, { query, reveal, shortened }: RowContext): HTMLElement {
  const original = paged(text, `Message ${seq}`, query, dotted(moment(time), `about ${formatCount(tokens)} tokens`));
  if (reveal) original.footer.append(button({ class: "link" }, () => reveal(seq), "Show in the conversation"));
  if (shortened === undefined) return html("div", { class: "body" }, original.page, original.footer);
  const sent = paged(shortened, `What is left of message ${seq}`, query, "");
  return html(
    "div",
    { class: "body shortened" },
    html("h3", {}, "What the model sees"),
    sent.page,
    sent.footer,
    html("h3", {}, "The original"),
    original.page,
    original.footer,
  );
}

export function messageRow(message: ReportMessage, context: RowContext): HTMLDetailsElement {
  const { seq, text, tokens, typedAt = 0, badges = [] } = message;
  const { fate, tags, shortened, query } = context;
  const who = speaker(message);
  const isCutOut = shortened !== undefined && query.length > 0 && !matches(query, shortened);
  const start = query.length > 0 ? excerpt(text, firstMatch(query, text)) : excerpt(text.slice(typedAt), 0);
  const summary = html(
    "summary",
    { tabindex: -1 },
    html("span", { class: "seq" }, formatCount(seq)),
    html("span", { class: "who" }, who),
    html(
      "span",
      { class: "excerpt" },
      isCutOut && html("span", { class: "tag warning" }, "match left out"),
      ...tags.map((tag) => html("span", { class: "tag pinned" }, tag)),
      ...badges.map((badge) => html("span", { class: "tag badge" }, badge)),
      ...highlighted(query, start || (badges.length > 0 ? "" : "(no text)")),
    ),
    html("span", { class: "size", title: "Estimated tokens" }, shortCount(tokens)),
    html("span", { class: `fate ${fate}` }, FATES[fate]),
  );
  const row = html("details", { class: `message from-${who}`, "data-seq": seq }, summary);
  const open = (): void => {
    row.append(body(message, context));
    for (const page of row.querySelectorAll("pre")) {
      const mark = page.querySelector("mark");
      if (mark) scrollWithin(page, mark, 0.3);
    }
  };
  row.addEventListener("toggle", open, { once: true });
  return row;
}
