import { type Command, Option } from "commander";
import { loadConfig } from "../../../config/load.ts";
import { counted, formatCount } from "../../../conversation/text.ts";
import { ThroughlineError } from "../../../error.ts";
import type { Session } from "../../../index.ts";
import type { OneOffResult, Progress } from "../../../session/one-off/compact.ts";
import { addCommand, tokenCount } from "../command.ts";
import { fromOption, type LogOptions, lastOption, logNamed } from "../last-log.ts";
import { keepHeapSmall } from "../small-heap.ts";
import { OWNER_HELP, type SessionOptions, withSession } from "../stored.ts";
import { cancellable, printData, tell, warn } from "../terminal.ts";

interface Options extends Partial<SessionOptions>, LogOptions {
  readonly focus?: string;
  readonly window?: number;
  readonly keepRecent?: number;
  readonly output?: string;
  readonly preview?: boolean;
  readonly commit?: boolean;
}

type Outcome = Pick<OneOffResult, "compacted" | "window" | "tokensBefore" | "tokensAfter" | "through">;

function showProgress(progress: Progress): void {
  if (progress.type === "warning") warn(progress.text);
  else if (progress.calls === 0) tell(`Summarising ${counted(progress.messages, "message")}…`);
  else tell(`${counted(progress.calls, "model call")} answered…`);
}

function describe({ compacted, window, tokensBefore, tokensAfter, through }: Outcome, verb = "Compacted"): string {
  const [before, after, size] = [tokensBefore, tokensAfter, window].map(formatCount);
  if (!compacted) return `Nothing to compact: ${before} tokens, in a window of ${size}.`;
  const what = through > 0 ? `${verb} ${counted(through, "message")}` : "Clipped";
  const sizes = `${what}: ${before} → ${after} tokens, in a window of ${size}.`;
  return tokensAfter < tokensBefore ? sizes : `${sizes} The context was too short to shrink.`;
}

async function compactFile(file: string, options: Options): Promise<void> {
  const { focus, window, keepRecent: keepRecentTokens, model, output } = options;
  const [{ openTranscript }, { checkOutput, writeCompacted }, { compactTranscript }, config] = await Promise.all([
    import("../../../transcripts/open.ts"),
    import("../../../transcripts/write.ts"),
    import("../../../session/one-off/compact.ts"),
    loadConfig(options.config),
  ]);
  await keepHeapSmall(file);
  const transcript = await openTranscript(file, { session: options.from });
  transcript.warnings.forEach(warn);
  if (output !== undefined) await checkOutput(output, transcript.origin.file);

  // Until the output is written there is nothing to tidy up, so Ctrl-C is left to end the process at once.
  const request = { focus, window, keepRecentTokens, model, onProgress: showProgress };
  const result = await compactTranscript(transcript, config, request);
  if (output !== undefined) await cancellable((signal) => writeCompacted(transcript, result, output, signal));
  tell(describe(result));
  for (const seq of result.clipped) warn(`message ${seq} is too large for the window, and was clipped.`);
  if (output !== undefined) tell(`Wrote ${output}.`);
  const text = [result.standing, result.summary].filter(Boolean).join("\n\n");
  await printData(options, result, result.compacted ? text : "");
}

async function compactStored(session: Session, options: Options, signal: AbortSignal): Promise<void> {
  const { focus, window: asked, keepRecent: keepRecentTokens, preview, commit } = options;
  const request = { focus, window: asked, keepRecentTokens, signal };
  const { tokens, window } = await session.status(request);
  const made = await session[commit ? "commit" : preview ? "preview" : "compact"](request);
  const unchanged = { tokensBefore: tokens, tokensAfter: tokens, summary: "", through: 0 };
  const result = { format: session.format, degraded: false, window, ...unchanged, ...made };
  tell(describe(result, preview ? "Would compact" : "Compacted"));
  if (preview && result.compacted) tell("Nothing has changed yet. --commit puts this very checkpoint in force.");
  const messages = options.json && !preview ? await session.context() : undefined;
  await printData(options, { ...result, messages }, result.summary);
}

async function run(named: string | undefined, options: Options): Promise<void> {
  const { file, from } = await logNamed(named, options);
  const { session, preview, commit } = options;
  if (file !== undefined && session === undefined && !preview && !commit)
    return compactFile(file, { ...options, from });
  if (file === undefined && session !== undefined) {
    return withSession({ ...options, session }, (found) =>
      cancellable((signal) => compactStored(found, options, signal)),
    );
  }
  throw new ThroughlineError(
    "invalid_input",
    file !== undefined && session === undefined
      ? "--preview and --commit are for a stored session. Compacting a file never changes it."
      : "Name either a file to compact (- for standard input), --last, or a stored session with --session.",
  );
}

export function addCompact(program: Command): void {
  addCommand(program, "compact [file]", "Compact a log, a JSON list of messages or a stored session")
    .option("--focus <text>", "what the checkpoint should dwell on")
    .option("--window <tokens>", "the window to fit, such as 200k (default: the model's)", tokenCount(512))
    .option("--keep-recent <tokens>", "how much of the end stays word for word (default: none)", tokenCount(0))
    .option("--model <name>", "the summariser, as provider/model (default: code writes the checkpoint)")
    .addOption(new Option("-o, --output <file>", "write the compacted conversation there").conflicts("session"))
    .addOption(fromOption())
    .addOption(lastOption().conflicts("session"))
    .option("--session <id>", "compact a stored session instead of a file")
    .option("--owner <name>", OWNER_HELP)
    .option("--preview", "show the session's checkpoint without putting it in force")
    .addOption(
      new Option("--commit", "put the last preview in force").conflicts(["preview", "focus", "keepRecent", "model"]),
    )
    .option("--json", "print the result and the new context as JSON")
    .action(run);
}
