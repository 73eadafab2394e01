import { fstatSync, type Stats, statSync } from "node:fs";
import { basename, parse } from "node:path";
import type { Command } from "commander";
import { counted, sliceText } from "../../../conversation/text.ts";
import { ThroughlineError } from "../../../error.ts";
import type { Report } from "../../report/report.ts";
import { addCommand, tokenCount, withEngine } from "../command.ts";
import { fromOption, type LogOptions, lastOption, logNamed } from "../last-log.ts";
import { OWNER_HELP, type SessionOptions, sessionId, withSession } from "../stored.ts";
import { cancellable, printData, warn } from "../terminal.ts";

interface Options extends Partial<SessionOptions>, LogOptions {
  readonly output?: string;
  readonly window?: number;
}

interface Inspected {
  readonly report: Report;
  /** What the page is named after, and the file that it must not replace. */
  readonly name: string;
  readonly input?: Stats;
}

const LONGEST_NAME = 48;

/** A session's id may hold anything, such as slashes. */
function pageName(name: string): string {
  const safe = name.replace(/[^\p{L}\p{M}\p{N}_.-]+/gu, "-").replace(/^[.-]+/, "");
  return `${sliceText(safe, 0, LONGEST_NAME) || "session"}.throughline.html`;
}

async function inspectFile(path: string, options: Options): Promise<Inspected> {
  const { buildReport } = await import("../../report/build-report.ts");
  const { from, window } = options;
  const isPiped = path === "-";
  return withEngine({ config: options.config, store: ":memory:" }, async (engine) => {
    const importedAt = Date.now();
    const { id, owner, warnings } = await engine.import(path, { session: "log", from });
    warnings.forEach(warn);
    const title = from ?? (isPiped ? "Standard input" : basename(path));
    return {
      report: await buildReport(await engine.find(id, owner), { config: engine.config, title, window, importedAt }),
      name: from ?? (isPiped ? "stdin" : parse(path).name),
      input: isPiped ? fstatSync(0) : statSync(path, { throwIfNoEntry: false }),
    };
  });
}

async function inspectStored(options: Options & SessionOptions): Promise<Inspected> {
  const { buildReport } = await import("../../report/build-report.ts");
  return withSession(options, async (session, { engine, file }) => ({
    report: await buildReport(session, { config: engine.config, title: session.id, window: options.window }),
    name: session.id,
    input: file,
  }));
}

async function inspect(named: string | undefined, options: Options): Promise<Inspected> {
  const { file, from } = await logNamed(named, options);
  const { session } = options;
  if (file !== undefined && session === undefined) return inspectFile(file, { ...options, from });
  if (file === undefined && session !== undefined) return inspectStored({ ...options, session });
  throw new ThroughlineError(
    "invalid_input",
    "Name either a file to inspect (- for standard input), --last, or a stored session with --session.",
  );
}

async function run(file: string | undefined, options: Options): Promise<void> {
  const { report, name, input } = await inspect(file, options);
  const cut = report.messages.filter(({ omitted }) => omitted).length;
  if (cut > 0) warn(`there is too much text for one page, which lacks the middle of ${counted(cut, "long message")}.`);
  if (options.json && options.output === undefined) return printData(options, report, "");

  const [{ htmlOf }, { writeWhole }] = await Promise.all([
    import("../../report/html.ts"),
    import("../../../transcripts/write.ts"),
  ]);
  const { output = pageName(name) } = options;
  await cancellable(async (signal) => {
    await writeWhole(output, htmlOf(report), { input, signal });
    await printData(options, report, output);
  });
}

export function addInspect(program: Command): void {
  addCommand(program, "inspect [file]", "Write a web page that shows what compaction did to a log or a stored session")
    .option("--session <id>", "inspect a stored session instead of a file", sessionId)
    .option("--owner <name>", OWNER_HELP)
    .addOption(fromOption())
    .addOption(lastOption().conflicts("session"))
    .option("-o, --output <file>", "where to write the page (default: NAME.throughline.html)")
    .option("--window <tokens>", "the window to draw, such as 200k (default: the model's)", tokenCount(512))
    .option("--json", "print the page's data; no page is written without -o")
    .action(run);
}
