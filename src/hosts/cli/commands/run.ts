import { constants } from "node:os";
import type { Command } from "commander";
import { loadConfig } from "../../../config/load.ts";
import type { Logger } from "../../../index.ts";
import { addCommand, type CommonOptions, tokenCount } from "../command.ts";
import { warn } from "../terminal.ts";

interface Options extends CommonOptions {
  readonly upstream?: string;
  readonly window?: number;
}

const MOST_WARNINGS = 10;

async function run(agent: string, args: string[], { config, ...options }: Options): Promise<void> {
  const { runAgent } = await import("../../run/run.ts");
  // The terminal is the agent's, so warnings wait until it has ended.
  const warnings = new Set<string>();
  const logger: Logger = {
    info: () => {},
    warn({ reason }: { reason?: string }, text) {
      if (warnings.size < MOST_WARNINGS) warnings.add(reason ? `${text}: ${reason}` : text);
    },
  };
  const exit = await runAgent(agent, args, { ...options, config: await loadConfig(config), logger });
  for (const text of warnings) warn(`Throughline: ${text}`);
  process.exitCode = typeof exit === "number" ? exit : 128 + constants.signals[exit];
  if (exit === "SIGINT" || exit === "SIGTERM" || exit === "SIGHUP") process.kill(process.pid, exit);
}

export function addRun(program: Command): void {
  addCommand(program, "run", "Run claude, codex, gemini or opencode behind a private compacting proxy")
    .usage("[options] -- <agent> [its arguments...]")
    .argument("<agent>", "the agent's command or path")
    .argument("[arguments...]", "passed on to it")
    .option("--upstream <url>", "the provider's base URL (default: the one that the agent uses)")
    .option("--window <tokens>", "the window to work to, such as 200k (default: the agent's)", tokenCount(512))
    .action(run);
}
