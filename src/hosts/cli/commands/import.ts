import type { Command } from "commander";
import { counted, formatCount } from "../../../conversation/text.ts";
import { ThroughlineError } from "../../../error.ts";
import type { ImportResult } from "../../../session/import/import.ts";
import { withEngine } from "../command.ts";
import { fromOption, type LogOptions, lastOption, logNamed } from "../last-log.ts";
import { keepHeapSmall } from "../small-heap.ts";
import { addSessionCommand, type SessionOptions } from "../stored.ts";
import { printData, tell, warn } from "../terminal.ts";

const PROGRESS_MILLISECONDS = 2_000;

function describe({ id, messages, added, replaced, checkpoints }: ImportResult): string {
  const total = counted(messages, "message");
  if (added + checkpoints === 0) return `No new messages: the session "${id}" has ${total}.`;
  const what = `${counted(added, "message")}${checkpoints > 0 ? ` and ${counted(checkpoints, "checkpoint")}` : ""}`;
  const place = replaced > 0 ? ` The file no longer has the last ${counted(replaced, "message")} imported before.` : "";
  return `Imported ${what} into "${id}"${added < messages ? `, which now has ${total}` : ""}.${place}`;
}

async function run(named: string | undefined, options: SessionOptions & LogOptions): Promise<void> {
  const { session, owner } = options;
  const { file, from } = await logNamed(named, options);
  if (file === undefined)
    throw new ThroughlineError("invalid_input", "Name a file to import (- for standard input), or give --last.");
  let shown = Date.now();
  const onProgress = (stored: number, total: number): void => {
    if (stored === total || Date.now() - shown < PROGRESS_MILLISECONDS) return;
    shown = Date.now();
    tell(`Stored ${formatCount(stored)} of ${counted(total, "message")}…`);
  };
  const result = await withEngine(options, async (engine) => {
    await keepHeapSmall(file);
    return engine.import(file, { session, owner, from, onProgress });
  });
  result.warnings.forEach(warn);
  await printData(options, result, describe(result));
}

export function addImport(program: Command): void {
  addSessionCommand(program, "import [file]", "Store a log or an archive as a session, or add what is new in it")
    .addOption(fromOption())
    .addOption(lastOption())
    .action(run);
}
