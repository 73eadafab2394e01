import type { Command } from "commander";
import { describePins } from "../../../session/describe.ts";
import { addSessionCommand, type SessionOptions, withSession } from "../stored.ts";
import { printData } from "../terminal.ts";

function numberOrText(words: readonly string[]): number | string {
  const text = words.join(" ");
  return /^#?\d+$/.test(text) ? Number(text.replace("#", "")) : text;
}

function pin(words: string[], options: SessionOptions): Promise<void> {
  return withSession(options, async (session) => {
    const added = words.length > 0 ? await session.pin(numberOrText(words)) : undefined;
    const pins = added ? [added] : await session.pins();
    await printData(options, added ?? pins, describePins(pins));
  });
}

function unpin(words: string[], options: SessionOptions): Promise<void> {
  return withSession(options, async (session) => {
    await session.unpin(numberOrText(words));
    const pins = await session.pins();
    await printData(options, pins, `Unpinned.\n${describePins(pins)}`);
  });
}

export function addPins(program: Command): void {
  addSessionCommand(
    program,
    "pin [number-or-text...]",
    "Keep a message or text in every checkpoint, or list the pins",
  ).action(pin);
  addSessionCommand(program, "unpin <id-or-text...>", "Remove a pin").action(unpin);
}
