import type { Command } from "commander";
import { counted, formatCount } from "../../../conversation/text.ts";
import type { Session } from "../../../index.ts";
import { describeHistory } from "../../../session/describe.ts";
import { wholeNumber } from "../command.ts";
import { addSessionCommand, type SessionOptions, sessionId, withSession } from "../stored.ts";
import { printData, tell } from "../terminal.ts";

const NUMBER_HELP = "a checkpoint's number, as history shows it";

function history(options: SessionOptions): Promise<void> {
  return withSession(options, async (session) => {
    const checkpoints = await session.history();
    await printData(options, checkpoints, describeHistory(checkpoints));
  });
}

function rewind(options: SessionOptions, done: string, change: (session: Session) => Promise<void>): Promise<void> {
  return withSession(options, async (session) => {
    await change(session);
    const status = await session.status();
    const { messagesInContext, compactions, tokens, window } = status;
    const content = `${compactions > 0 ? "a checkpoint and " : ""}${counted(messagesInContext, "message")}`;
    const size = `${formatCount(tokens)} of ${formatCount(window)} tokens`;
    await printData(options, status, `${done} The context has ${content}: ${size}.`);
  });
}

function branch(checkpoint: number | undefined, options: SessionOptions & { readonly as?: string }): Promise<void> {
  return withSession(options, async (session) => {
    const { id, owner } = await session.branch(
      options.as ?? `${session.id}-${crypto.randomUUID().slice(0, 8)}`,
      checkpoint,
    );
    tell(`Branched "${session.id}" ${checkpoint === undefined ? "as it is now" : `at checkpoint ${checkpoint}`}.`);
    await printData(options, { id, owner }, id);
  });
}

export function addRevisions(program: Command): void {
  addSessionCommand(program, "history", "List a session's compactions").action(history);
  addSessionCommand(program, "undo", "Take the last compaction back; later messages stay").action(
    (options: SessionOptions) => rewind(options, "Undid the last compaction.", (session) => session.undo()),
  );
  addSessionCommand(program, "restore", "Put an earlier or undone checkpoint back in force")
    .argument("<checkpoint>", NUMBER_HELP, wholeNumber(1))
    .action((number: number, options: SessionOptions) =>
      rewind(options, `Restored checkpoint ${number}.`, (session) => session.restore(number)),
    );
  addSessionCommand(program, "branch", "Start a new session from a checkpoint or from now, and print its id")
    .argument("[checkpoint]", NUMBER_HELP, wholeNumber(1))
    .option("--as <id>", "the new session's id (default: a generated one)", sessionId)
    .action(branch);
}
