import { counted, formatCount } from "../../../conversation/text.ts";
import type { Report, ReportMessage, ReportView } from "../report.ts";
import { button, fill, html } from "./dom.ts";
import { FATES, type Fate, shortenedIn } from "./fates.ts";
import { createList } from "./message-list.ts";
import { messageRow } from "./message-row.ts";
import { parseQuery } from "./query.ts";
import { type Trace, trace } from "./trace.ts";
import { capitalised, dotted, viewName } from "./wording.ts";

type Filter = Fate | "all" | "pinned" | "quoted" | "textless";

interface MessagesPanel {
  readonly element: HTMLElement;
  show(view: ReportView, fates: readonly Fate[]): void;
  /** Opens a message among its neighbours, leaving any search or filter. */
  reveal(seq: number): void;
}

const FILTERS: Record<Filter, string> = {
  all: "All",
  ...FATES,
  pinned: "Pinned",
  quoted: "Kept words",
  textless: "Unreadable",
};

/** Encrypted reasoning and the like, which only its own filter lists. */
const isTextless = ({ text, badges }: ReportMessage): boolean => text === "" && badges !== undefined;

function searchBox(onInput: () => void, onLeave: () => void): HTMLInputElement {
  const input = html("input", {
    type: "search",
    placeholder: "Find a phrase: is it still in view?",
    "aria-label": "Search all messages",
    "aria-keyshortcuts": "/",
    maxlength: 200,
    spellcheck: false,
    autocomplete: "off",
  });
  input.addEventListener("input", onInput);
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || (event.key !== "ArrowDown" && event.key !== "Enter")) return;
    event.preventDefault();
    onLeave();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
  return input;
}

function dividers(report: Report, view: ReportView, seq: number, next: number): HTMLElement[] {
  const crosses = (at: number): boolean => seq <= at && at < next;
  const number = report.compactions.find((compaction) => compaction === view)?.number;
  const checkpoint = number === undefined ? "The checkpoint" : `Checkpoint ${number}`;
  const label = dotted(
    crosses(view.through) && `${checkpoint} stands for #1–${formatCount(view.through)}`,
    view !== report.now && crosses(view.atSeq) && `${capitalised(viewName(report, view))} happened here`,
  );
  return label ? [html("p", { class: "divider" }, label)] : [];
}

export function createMessages(report: Report, onSearch: (trace: Trace, hits: number[]) => void): MessagesPanel {
  const { messages } = report;
  const pinned = new Set(report.pins.filter(({ kept }) => !kept).map(({ seq }) => seq));
  const quoted = new Set(report.pins.filter(({ kept }) => kept).map(({ seq }) => seq));
  const cut = messages.filter(({ omitted }) => omitted).length;
  const list = createList();
  const status = html("p", { class: "note" });
  const verdict = html("p", { class: "verdict", role: "status" });
  const chips = html("div", { class: "filters", role: "group", "aria-label": "Filter the messages" });
  let [view, fates]: [ReportView, readonly Fate[]] = [report.now, []];
  let filter: Filter = "all";
  let traced = trace(report, "");
  let { query, hits: found } = traced;

  function passes(name: Filter, message: ReportMessage): boolean {
    if (name === "textless") return isTextless(message);
    if (name === "pinned" || name === "quoted") return (name === "pinned" ? pinned : quoted).has(message.seq);
    return !isTextless(message) && (name === "all" || fates[message.seq - 1] === name);
  }
  const passing = (name: Filter): ReportMessage[] => found.filter((message) => passes(name, message));

  function chip(name: Filter): HTMLElement | false {
    const count = passing(name).length;
    const pick = (): void => {
      filter = name;
      draw();
      chips.querySelector<HTMLElement>("[aria-pressed=true]")?.focus();
    };
    const attributes = { class: `chip ${name in FATES ? name : "plain"}`, "aria-pressed": name === filter };
    const isOffered = count > 0 || name === filter || name === "all";
    return isOffered && button(attributes, pick, `${FILTERS[name]} `, html("b", {}, formatCount(count)));
  }

  function row(seq: number): HTMLElement {
    const message = messages[seq - 1] as ReportMessage;
    return messageRow(message, {
      fate: fates[seq - 1] as Fate,
      tags: [...(pinned.has(seq) ? ["pinned"] : []), ...(quoted.has(seq) ? ["kept words"] : [])],
      shortened: shortenedIn(view, message),
      query,
      reveal: query.length > 0 || filter !== "all" ? reveal : undefined,
    });
  }

  function draw(anchor?: number): void {
    const isNarrowed = query.length > 0 || filter !== "all";
    const shownAs = view === report.now ? "As the model sees them now" : `As ${viewName(report, view)} left them`;
    const lacking = cut > 0 && `The middle of ${counted(cut, "long message")} is not in this page`;
    fill(status, dotted(shownAs, lacking));
    fill(chips, ...(Object.keys(FILTERS) as Filter[]).map(chip));
    list.show({
      seqs: passing(filter).map(({ seq }) => seq),
      anchor: anchor ?? (isNarrowed ? 1 : view.through + 1),
      empty: messages.length > 0 ? "No message matches." : "The session has no messages.",
      row,
      between: (seq, next) => (filter === "all" ? dividers(report, view, seq, next) : []),
    });
  }

  function showFound(anchor?: number): void {
    const apart = traced.scattered.length - found.length;
    const widen = (): void => {
      [query, found] = [parseQuery(input.value), traced.scattered];
      showFound();
      list.focus();
    };
    const presence = traced.presences.get(report.now);
    verdict.className = presence ? `verdict is-${presence}` : "verdict";
    fill(
      verdict,
      traced.verdict && html("strong", {}, traced.verdict),
      query.length > 0 && html("span", { class: "note" }, `${counted(found.length, "message")} found`),
      apart > 0 && button({ class: "link" }, widen, `Add ${formatCount(apart)} with the words apart`),
    );
    draw(anchor);
    onSearch(traced, query.length > 0 ? found.map(({ seq }) => seq) : []);
  }

  function search(anchor?: number): void {
    traced = trace(report, input.value);
    [query, found] = [traced.query, traced.hits];
    showFound(anchor);
  }

  function reveal(seq: number): void {
    input.value = "";
    filter = "all";
    search(seq);
    list.focus()?.click();
  }

  const input = searchBox(() => search(), list.focus);
  const bar = html(
    "div",
    { class: "bar" },
    html("div", { class: "title" }, html("h2", {}, "Messages"), status),
    html("label", { class: "search" }, input, html("kbd", { "aria-hidden": true }, "/")),
  );
  return {
    element: html("section", { class: "card messages" }, bar, verdict, chips, list.element),
    show(nextView, nextFates) {
      [view, fates] = [nextView, nextFates];
      draw();
    },
    reveal,
  };
}
