import { type Command, InvalidArgumentError } from "commander";
import { counted } from "../../../conversation/text.ts";
import { addCommand, type CommonOptions } from "../command.ts";
import { withStored } from "../stored.ts";
import { printData } from "../terminal.ts";

interface Options extends CommonOptions {
  readonly olderThan?: number;
  readonly owner?: string;
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

/** There is no `m`, which might mean minutes or months. */
const HOURS: Record<string, number> = { h: 1, d: 24, w: 168 };

function age(text: string): number {
  const [, count, unit = ""] = /^(\d{1,6})([hdw])$/.exec(text) ?? [];
  if (count === undefined) throw new InvalidArgumentError("Give hours, days or weeks, such as 12h, 30d or 8w.");
  return Number(count) * (HOURS[unit] ?? 0) * 3_600_000;
}

async function run(folder: string | undefined, options: Options): Promise<void> {
  const { olderThan, owner, dryRun = false } = options;
  const { removeCheckpointCopies } = await import("../../../transcripts/checkpoint-copies.ts");
  const files = folder === undefined ? undefined : await removeCheckpointCopies(folder, { dryRun });
  const sessions =
    olderThan === undefined
      ? undefined
      : await withStored(options, ({ engine }) => engine.cleanup({ olderThan, person: owner, dryRun }));

  const report = (noun: string, names: readonly string[] | undefined): string[] =>
    names
      ? [`${dryRun ? "Would remove" : "Removed"} ${counted(names.length, noun)}.`, ...names.map((name) => `  ${name}`)]
      : [];
  const ids = sessions?.map(({ id, owner }) => (owner ? `${id} (${owner})` : id));
  const text =
    [...report("unused checkpoint file", files), ...report("session", ids)].join("\n") ||
    "Nothing was removed. Give --older-than to forget old sessions, or a folder to remove its unused checkpoint files.";
  await printData(options, { dryRun, sessions: sessions ?? [], files: files ?? [] }, text);
}

export function addCleanup(program: Command): void {
  addCommand(
    program,
    "cleanup [folder]",
    "Forget old sessions, or remove unused checkpoint files from OpenClaw's folder",
  )
    .option("--older-than <age>", "forget the sessions that haven't changed for so long, such as 30d", age)
    .option("--owner <name>", "only this owner's sessions")
    .option("--dry-run", "only say what would be removed")
    .option("--json", "print JSON")
    .action(run);
}
