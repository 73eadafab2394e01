import { withoutPins } from "../checkpoint/kept/list.ts";
import { pinnedText } from "../checkpoint/words/section.ts";
import { followPins } from "../compact/pins.ts";
import type { Pin } from "../conversation/entry.ts";
import type { Message } from "../conversation/message.ts";
import { formatCount } from "../conversation/text.ts";
import { ThroughlineError } from "../error.ts";
import { entry } from "../log/entries.ts";
import { pinListOf, pinsOf, type State } from "../log/state.ts";
import { budgetFor } from "../request/budget.ts";
import { requestLikeLast } from "../request/request.ts";
import { textCost } from "../request/size.ts";
import type { OpenSession } from "../turn/open-sessions.ts";

/** Pins are never shortened, so they may not crowd the open request and the rules out of a checkpoint. */
const PIN_SHARE = 0.6;

async function messageAt({ log }: OpenSession, state: State, seq: number): Promise<Message> {
  const [message] = Number.isInteger(seq) && seq > 0 ? await log.originals(state, { from: seq, to: seq }) : [];
  if (message) return message;
  throw new ThroughlineError("not_found", `There is no message ${seq}. The session has ${state.tip.seq}.`);
}

/** Pins a message by its position, or free text. Pinning the same thing again returns the pin that is there. */
export async function pin(session: OpenSession, target: string | number): Promise<Pin> {
  const { log } = session;
  const read = await log.read();
  const text = pinnedText(typeof target === "string" ? target : await messageAt(session, read, target));
  if (text === "") throw new ThroughlineError("invalid_input", "There is no text to pin.");
  // The limit is the window's own, since economy's smaller checkpoint grows with its pins.
  const budget = budgetFor(read, { ...(await requestLikeLast(session, read)), prices: undefined });

  const state = await log.write((latest) => {
    const list = pinListOf(latest);
    const pins = list.pins.filter((other) => !other.kept);
    if (pins.some((other) => other.text === text)) return undefined;
    const tokens = textCost(budget, [...pins.map((other) => other.text), text].join("\n"));
    const limit = Math.floor(budget.checkpoint * PIN_SHARE);
    if (tokens > limit) {
      const sizes = `Pins would take about ${formatCount(tokens)} tokens, and this window has room for ${formatCount(limit)}.`;
      const details = { limit, requested: tokens };
      throw new ThroughlineError("too_large", `${sizes} Pin a shorter text, or unpin something.`, { details });
    }
    const id = list.nextId;
    const added = { id, text, ...(typeof target === "number" && { seq: target }) };
    // Kept words that the user pins become theirs, which no model can lift.
    const others = list.pins.filter((other) => other.text !== text);
    return { entries: [entry("pins", { ...list, pins: [...others, added], nextId: id + 1 })] };
  });
  await followPins(session);
  return pinsOf(state).find((other) => other.text === text) as Pin;
}

/** Removes a pin or kept words by its id, or by the very text that was pinned. */
export async function unpin(session: OpenSession, target: string | number): Promise<void> {
  const { log } = session;
  await log.read();
  await log.write((state) => {
    const list = pinListOf(state);
    const { pins } = list;
    const gone = pins.filter(({ id, text }) => (typeof target === "number" ? id === target : text === target.trim()));
    if (gone.length > 0) return { entries: [entry("pins", withoutPins(list, gone))] };
    const known = pins.length > 0 ? `The pins are ${pins.map(({ id }) => id).join(", ")}.` : "Nothing is pinned.";
    throw new ThroughlineError("not_found", `There is no pin ${JSON.stringify(target)}. ${known}`);
  });
  await followPins(session);
}
