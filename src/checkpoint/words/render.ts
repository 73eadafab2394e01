import type { Pin } from "../../conversation/entry.ts";
import type { Message } from "../../conversation/message.ts";
import { counted } from "../../conversation/text.ts";
import { typedText } from "../../harnesses/typed.ts";
import { atOnce, mapping, type Steps } from "../../pace.ts";
import { remembered } from "../../remembered.ts";
import { redact } from "../../secrets/redact.ts";
import { type Quotation, writeQuotation, writeQuotations } from "../quotations.ts";
import { withMessage } from "../requests.ts";
import { isBare, isShort, isWhole, type Said, textOf } from "./pieces.ts";
import { LABELS, quotePin, quoteSaid, writeHeading } from "./section.ts";
import { type Choice, selectWords, topicsIn } from "./select.ts";
import { latestRequests, NO_WORDS, openAmong, type Words } from "./words.ts";

export interface WordsInput {
  readonly words: Words;
  /** Kept words among them have a section of their own, and only spare a message its second copy. */
  readonly pins: readonly Pin[];
  /** The messages that stay in view after the checkpoint. */
  readonly tail: readonly Message[];
  readonly measure: (text: string) => number;
}

export interface RenderedWords {
  /** The section with its heading, or "" if there is nothing to show or no room. */
  readonly text: string;
  /** A sentence about what is missing from it. */
  readonly omitted: string | undefined;
}

/** The requests that the work in view depends on, each with its label. */
function labelRequests({ words, tail }: WordsInput): Map<Said, string> {
  const open = openAmong(words.messages, tail.reduce(withMessage, words.requests));
  const newer = tail.map(typedText).filter(Boolean);
  const latest = newer.every(isBare) ? latestRequests(words.messages).slice(0, newer.length > 0 ? 1 : 2) : [];
  const labels = new Map<Said, string>(latest.map((said) => [said, LABELS.leanedOn]));
  const last = latest.at(-1);
  if (last && newer.length === 0) labels.set(last, LABELS.answered);
  for (const said of open) labels.set(said, LABELS.open);
  return labels;
}

function describeOmitted(leftOut: number, shortened: number, pins: number): string | undefined {
  const clauses = [
    leftOut > 0 && `${counted(leftOut, "user message")} left out`,
    shortened > 0 && `${counted(shortened, "user message")} shortened`,
    pins > 0 && `${counted(pins, "pin")} left out for lack of room`,
  ].filter(Boolean);
  return clauses.length > 0 ? `${clauses.join(", ")}.` : undefined;
}

type Compose = (budget: number, upTo?: Choice["upTo"] | "all") => Steps<RenderedWords>;

function composerFor(input: WordsInput): Compose {
  const { words, measure } = input;
  const labels = labelRequests(input);
  // The opening request says what the whole work is for, so one reply doesn't finish it.
  const isNeeded = (said: Said): boolean => isShort(said) || said === words.messages[0];
  const requests = [...labels].flatMap(([said, label]) => (label !== LABELS.answered || isNeeded(said) ? [said] : []));
  const spokeInTail = input.tail.some((message) => typedText(message) !== "");
  const isInterrupted = [...labels].some(
    ([said, label]) => label === LABELS.open && (spokeInTail || said !== words.messages.at(-1)),
  );
  const withSenders = new Set(words.messages.map((said) => said.sender).filter(Boolean)).size > 1;
  const quote = (shown: Said, original: Said): Quotation =>
    quoteSaid(withSenders ? shown : { ...shown, sender: undefined }, labels.get(original));
  const prices = new Map<string, number>();
  const wholePrice = remembered((said: Said) => priceOf(quote(said, said)));
  const priceOf = (quotation: Quotation): number => {
    const line = `\n${writeQuotation(quotation)}`;
    return prices.get(line) ?? prices.set(line, measure(line)).get(line) ?? 0;
  };
  const allPins = input.pins.map((pin) => ({ ...pin, text: redact(pin.text) }));

  return function* (budget, upTo) {
    // Both are remembered, and would otherwise be worked out in one stretch.
    if (upTo !== "all") yield* mapping(words.messages, (said) => [topicsIn(said), wholePrice(said)]);
    let room = budget - measure(writeHeading(Math.max(0, words.total - 1), words.total, isInterrupted));
    const pins: Pin[] = [];
    for (const pin of allPins) {
      const price = pin.kept ? 0 : priceOf(quotePin(pin));
      if (price > room && !pin.kept) continue;
      room -= price;
      pins.push(pin);
    }
    const copies = new Set(pins.map(({ seq, text }) => `${seq} ${text}`));
    const isCopy = (said: Said): boolean => !labels.has(said) && copies.has(`${said.seq} ${textOf(said)}`);
    const pinned = new Set(words.messages.filter((said) => isCopy(said) && !said.files?.length));
    const cost = (shown: Said, original: Said): number =>
      pinned.has(original) ? 0 : shown === original ? wholePrice(original) : priceOf(quote(shown, original));
    const chosen =
      upTo === "all"
        ? new Map(words.messages.map((said) => [said, said]))
        : selectWords({ messages: words.messages, requests, budget: room, cost, upTo });
    yield;
    const quoted = [...chosen].filter(([original]) => !pinned.has(original));
    const total = words.total - pinned.size;
    const lines = writeQuotations([
      ...pins.filter((pin) => !pin.kept).map(quotePin),
      ...quoted.map(([original, shown]) => quote(shown, original)),
    ]);
    yield;
    const shortened = quoted.filter(([, shown]) => !isWhole(shown)).length;
    return {
      text: lines && `${writeHeading(quoted.length, total, isInterrupted)}\n${lines}`,
      omitted: describeOmitted(total - quoted.length, shortened, allPins.length - pins.length),
    };
  };
}

/** The checkpoint's section of pins and quoted messages, within `budget` tokens. */
export function* renderWords(input: WordsInput & { readonly budget: number }): Steps<RenderedWords> {
  const { budget, measure } = input;
  const compose = composerFor(input);
  const fits = ({ text }: RenderedWords): boolean => text === "" || measure(text) <= budget;
  const everything = yield* compose(Infinity, "all");
  if (fits(everything)) return everything;
  let room = budget;
  let rendered = yield* compose(room);
  for (let step = 1; !fits(rendered); step *= 2) {
    room -= Math.max(step, measure(rendered.text) - budget);
    rendered = yield* compose(room);
  }
  // Lines priced one by one come to more than the whole, which leaves room over. A budget that is exactly one of the
  // demands must still get all of it.
  const fuller = yield* compose(room + budget - measure(rendered.text));
  const best = fits(fuller) ? fuller : rendered;
  const short = yield* compose(Infinity, "short");
  const floor = fits(short) ? short : yield* compose(Infinity, "essential");
  return fits(floor) && floor.text.length > best.text.length ? floor : best;
}

/** The tokens needed for pins, open requests and rules; with every short message; with all that was typed; and for all. */
export type Demand = Readonly<Record<"essential" | "short" | "typed" | "all", number>>;

export function* wordsDemand(input: WordsInput): Steps<Demand> {
  const compose = composerFor(input);
  function* demand(upTo: keyof Demand, most: number): Steps<number> {
    return Math.min(most, input.measure((yield* compose(Infinity, upTo)).text));
  }
  const all = yield* demand("all", Infinity);
  const short = yield* demand("short", all);
  return { essential: yield* demand("essential", short), short, typed: yield* demand("typed", all), all };
}

/** The tokens needed for pins alone. */
export function pinsDemand(pins: readonly Pin[], measure: WordsInput["measure"]): number {
  return measure(atOnce(composerFor({ words: NO_WORDS, pins, tail: [], measure })(Infinity, "all")).text);
}
