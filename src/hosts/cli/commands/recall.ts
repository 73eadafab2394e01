import type { Command } from "commander";
import { flatText } from "../../../conversation/flat-text.ts";
import { ThroughlineError } from "../../../error.ts";
import type { Session } from "../../../index.ts";
import type { Page, ReadRequest } from "../../../recall/read.ts";
import { describeHits } from "../../../session/describe.ts";
import { wholeNumber } from "../command.ts";
import { addSessionCommand, type SessionOptions, withSession } from "../stored.ts";
import { print, printData, write } from "../terminal.ts";

interface ShowOptions extends SessionOptions {
  readonly offset?: number;
  readonly checkpoint?: number;
}

function search(words: string[], options: SessionOptions & { readonly limit?: number }): Promise<void> {
  return withSession(options, async (session) => {
    const hits = await session.search(words.join(" "), { limit: options.limit });
    await printData(options, { hits }, describeHits(hits));
  });
}

async function showText(session: Session, range: ReadRequest): Promise<void> {
  for (let next: ReadRequest | undefined = range; next; ) {
    const page: Page = await session.read(next);
    await (page.next ? write : print)(page.text);
    next = page.next;
  }
}

async function showJson(session: Session, range: ReadRequest): Promise<void> {
  // Reading a page checks the range, before any of the array is printed.
  await session.read(range);
  const { from, to = from, offset = 0 } = range;
  for await (const message of session.messages({ from, to })) {
    const { seq, role, raw } = message;
    const text = flatText(message).slice(seq === from ? offset : 0);
    await write(`${seq === from ? "[" : ","}\n${JSON.stringify({ seq, role, text, message: raw })}`);
  }
  await print("\n]");
}

function show(from: number | undefined, to: number | undefined, options: ShowOptions): Promise<void> {
  const { checkpoint, offset, json } = options;
  if (from !== undefined && checkpoint === undefined) {
    return withSession(options, (session) => (json ? showJson : showText)(session, { from, to, offset }));
  }
  if (from === undefined && checkpoint !== undefined) {
    return withSession(options, async (session) => {
      const found = await session.checkpoint(checkpoint);
      await printData(options, found, found.text);
    });
  }
  throw new ThroughlineError("invalid_input", "Give either a message's number or --checkpoint with a checkpoint's.");
}

export function addRecall(program: Command): void {
  addSessionCommand(program, "search <query...>", "Search a session's original messages and notes")
    .option("--limit <count>", "the most hits to show (default: 10)", wholeNumber(1))
    .action(search);
  addSessionCommand(program, "show", "Print original messages, or a checkpoint")
    .argument("[from]", "the first message's number", wholeNumber(1))
    .argument("[to]", "the last message's number", wholeNumber(1))
    .option("--offset <characters>", "where to begin in the first message", wholeNumber(0))
    .option("--checkpoint <number>", "print that checkpoint instead", wholeNumber(1))
    .action(show);
}
