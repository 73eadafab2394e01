import { formatCount } from "../../../conversation/text.ts";
import { button, fill, html, scrollWithin } from "./dom.ts";

export interface Listing {
  /** The positions of the messages to list, ascending. */
  readonly seqs: readonly number[];
  /** The message to scroll to, or else the nearest after it. */
  readonly anchor: number;
  readonly empty: string;
  row(seq: number): HTMLElement;
  /** What stands between two neighbours in the list. */
  between(seq: number, next: number): HTMLElement[];
}

export interface MessageList {
  readonly element: HTMLElement;
  show(listing: Listing): void;
  /** Moves the keyboard to the current row, and returns it. */
  focus(): HTMLElement | undefined;
}

const BATCH = 60;

/** Draws only the rows around one place, and more as they are asked for. The list is one stop for the Tab key. */
export function createList(): MessageList {
  const element = html("div", { class: "list" });
  let current: HTMLElement | undefined;
  let extend: (direction: number) => void = () => {};
  const summaries = (): HTMLElement[] => [...element.querySelectorAll("summary")];
  const makeCurrent = (summary: HTMLElement | undefined): void => {
    current?.setAttribute("tabindex", "-1");
    current = summary;
    current?.setAttribute("tabindex", "0");
  };

  const moveFrom = (summary: HTMLElement, step: number): void => {
    if (!summaries()[summaries().indexOf(summary) + step]) extend(step);
    const all = summaries();
    const next = all[Math.min(Math.max(all.indexOf(summary) + step, 0), all.length - 1)];
    next?.focus({ preventScroll: true });
    next?.scrollIntoView({ block: "nearest" });
  };

  function show(listing: Listing): void {
    const { seqs, anchor, row, between } = listing;
    const found = seqs.findIndex((seq) => seq >= anchor);
    const middle = found < 0 ? seqs.length - 1 : found;
    let [from, to] = [Math.max(middle - BATCH, 0), Math.min(middle + BATCH, seqs.length)];
    const rows = (start: number, end: number): HTMLElement[] =>
      seqs.slice(start, end).flatMap((seq, index) => [row(seq), ...between(seq, seqs[start + index + 1] ?? seq + 1)]);
    const more = (direction: number): HTMLElement =>
      button({ class: "more" }, () => {
        const edge = summaries().at(direction < 0 ? 0 : -1);
        if (edge) moveFrom(edge, direction);
      });
    const [earlier, later] = [more(-1), more(1)];
    const label = (): void => {
      fill(earlier, `Show earlier (${formatCount(from)})`).hidden = from === 0;
      fill(later, `Show later (${formatCount(seqs.length - to)})`).hidden = to === seqs.length;
    };
    extend = (direction) => {
      const below = element.scrollHeight - element.scrollTop;
      const [start, end] = direction < 0 ? [Math.max(from - BATCH, 0), from] : [to, Math.min(to + BATCH, seqs.length)];
      if (direction < 0) earlier.after(...rows(start, end));
      else later.before(...rows(start, end));
      [from, to] = [Math.min(from, start), Math.max(to, end)];
      label();
      if (direction < 0) element.scrollTop = element.scrollHeight - below;
    };
    label();
    fill(element, earlier, ...rows(from, to), later, seqs.length === 0 && html("p", { class: "empty" }, listing.empty));
    makeCurrent(summaries()[middle - from]);
    if (current) scrollWithin(element, current, 0.4);
  }

  element.addEventListener("scroll", () => {
    // New rows would push a button that has the focus out of sight.
    if (document.activeElement?.matches(".more")) return;
    if (element.scrollTop === 0) extend(-1);
    else if (element.scrollHeight - element.scrollTop < 1.5 * element.clientHeight) extend(1);
  });
  element.addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement && target.matches("summary")) makeCurrent(target);
  });
  element.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15 }[event.key];
    if (!step || !current || event.target !== current) return;
    event.preventDefault();
    moveFrom(current, step);
  });
  return {
    element,
    show,
    focus() {
      current?.focus();
      return current;
    },
  };
}
