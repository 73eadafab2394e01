import type { Pin, PinList, Quote } from "../../conversation/entry.ts";
import { GAP } from "../quotations.ts";

/** The list is stored whole at each compaction that changes it, so it has to stay bounded. The oldest go first. */
const MOST_KEPT = 1_000;
const MOST_LIFTED = 300;

/** Bytes of letters. What is left of a sentence says nothing with fewer. */
const LEAST_LEFT = 12;

const isWithin = (text: string, whole: string): boolean => text.split(GAP).every((part) => whole.includes(part.trim()));

const overlaps = (pin: Pin, { seq, text }: Pick<Quote, "seq" | "text">): boolean =>
  pin.kept !== undefined && pin.seq === seq && (pin.text.includes(text) || isWithin(pin.text, text));

/** What goes on holding of a quote when some of its words are lifted; "" if nothing. A gap marks where they stood. */
function remainder(text: string, old: Pick<Quote, "text" | "part">): string {
  if (old.part === undefined) {
    const others = text.includes(old.text) ? text.split(old.text).map((other) => other.trim()) : [];
    return others.filter(Boolean).join(` ${GAP} `);
  }
  const rest = text.replace(old.part, GAP);
  return Buffer.byteLength(rest.replace(/\P{L}/gu, "")) < LEAST_LEFT ? "" : rest;
}

function lift({ pins, nextId, lifted = [] }: PinList, old: Quote, until: number): PinList {
  const isKnown = lifted.some((other) => overlaps(other, old) && (!other.part || other.part === old.part));
  if (isKnown) return { pins, nextId, lifted };
  let id = nextId;
  const rest = pins.flatMap((pin) => {
    if (!overlaps(pin, old)) return [pin];
    const text = remainder(pin.text, old);
    return text ? [{ ...pin, id: id++, text }] : [];
  });
  return { pins: rest, nextId: id + 1, lifted: [...lifted, { id, ...old, until }].slice(-MOST_LIFTED) };
}

/** Words that are said again are news if "this week" has moved, or if other words may have overruled them meanwhile. */
function saysNothingNew(pins: readonly Pin[], earlier: Pin, { seq, text, kept }: Quote): boolean {
  if (earlier.text !== text || earlier.kept?.sender !== kept.sender || kept.answers) return false;
  const { seq: before = seq } = earlier;
  if (before >= seq || !earlier.kept) return true;
  return (
    earlier.kept.day === kept.day && !pins.some((pin) => pin.kept && (pin.seq ?? 0) > before && (pin.seq ?? 0) < seq)
  );
}

/** A quote without what has been lifted, or "" if it is all gone. */
function stillHolding({ lifted = [] }: PinList, { seq, text }: Quote): string {
  return lifted.reduce((rest, old) => (rest && overlaps(old, { seq, text }) ? remainder(rest, old) : rest), text);
}

function keep(list: PinList, given: Quote): PinList {
  const quote = { ...given, text: stillHolding(list, given) };
  const { seq, text, kept } = quote;
  const isKnown = list.pins.some((pin) =>
    pin.seq === seq ? pin.text.includes(text) : saysNothingNew(list.pins, pin, quote),
  );
  if (isKnown || text === "") return list;
  const others = list.pins.filter((pin) => !overlaps(pin, quote));
  const oldest = others.length >= MOST_KEPT ? others.find((pin) => pin.kept) : undefined;
  const pins = [...others.filter((pin) => pin !== oldest), { id: list.nextId, seq, text, kept }];
  return { ...list, pins, nextId: list.nextId + 1 };
}

/** Nothing leaves the list unless a quote lifts it, so a summary that quotes nothing loses nothing. */
export function withQuotes(before: PinList, quotes: readonly Quote[]): PinList {
  let list = before;
  for (const quote of quotes.toSorted((a, b) => a.seq - b.seq)) {
    for (const old of quote.lifts ?? []) list = lift(list, old, quote.seq);
    list = keep(list, quote);
  }
  return list;
}

/** Remembers the kept words among those that go, since the next summary would only quote them again. */
export function withoutPins(list: PinList, gone: readonly Pin[]): PinList {
  const unpinned = gone.filter((pin) => pin.kept).map((pin) => ({ ...pin, until: pin.seq ?? 0 }));
  const pins = list.pins.filter((pin) => !gone.includes(pin));
  return unpinned.length > 0 ? { ...list, pins, lifted: [...(list.lifted ?? []), ...unpinned] } : { ...list, pins };
}

/** The list once the messages after `last` are edited away: what they said goes, and what they lifted holds again. */
export function pinsUpTo({ pins, nextId, lifted }: PinList, last: number): PinList {
  const revived = (lifted ?? []).filter(({ until }) => until > last).map(({ until: _, part: __, ...pin }) => pin);
  return {
    pins: [...pins, ...revived].filter(({ seq = 0 }) => seq <= last),
    nextId,
    ...(lifted && { lifted: lifted.filter(({ until }) => until <= last) }),
  };
}
