import { basename } from "node:path";
import type { Command } from "commander";
import { loadConfig } from "../../../config/load.ts";
import { counted, formatCount } from "../../../conversation/text.ts";
import { ThroughlineError } from "../../../error.ts";
import type { Prices } from "../../../models/catalog.ts";
import type { Bill } from "../../../session/savings/savings.ts";
import { fromOption, type LogOptions, lastOption, logNamed } from "../last-log.ts";
import { printData, warn } from "../terminal.ts";

interface Options extends LogOptions {
  readonly config?: string;
  readonly json?: boolean;
}

type Row = Bill & { readonly file: string };

const ASSUMPTIONS = [
  "The first figure includes the agent's own compactions. Neither shrinks the system prompt and tools.",
  "The agent does the same work after a compaction, and neither reads again nor recalls what it lost.",
  "Each checkpoint and summary is as long as its budget allows, and the same model writes it from the cached prompt.",
  "The cache is missed wherever the log missed it, and after each compaction.",
  "Prices are today's API prices, with cache writes at the shortest lifetime. A subscription is billed otherwise.",
  "Calls that the log doesn't record, such as titles and the agent's own summaries, are in neither figure.",
];

const dollars = (amount: number): string => `$${amount.toFixed(2)}`;

function table(rows: readonly Row[]): string[] {
  const cells = rows.map(({ calls, logged, economy, file }) => {
    const saved = logged > 0 ? `${Math.round((1 - economy / logged) * 100)}%` : "-";
    return [formatCount(calls), dollars(logged), dollars(economy), saved, basename(file)];
  });
  return [["Calls", "As logged", "Economy", "Saved", "Log"], ...cells].map((line) =>
    line.map((cell, column) => (column < line.length - 1 ? cell.padStart(10) : cell)).join("  "),
  );
}

function describe(logs: readonly Row[], total: Bill, prices: readonly [string, Prices][]): string {
  const { compactions, summaries, cacheMisses } = total;
  const rate = (amount: number): string => `$${Number(amount.toPrecision(4))}`;
  return [
    ...table(logs.length > 1 ? [...logs, { ...total, file: "Total" }] : logs),
    "",
    compactions === 0
      ? "No conversation grew long enough for a compaction to pay."
      : `Economy includes ${counted(compactions, "compaction")}: ${dollars(summaries)} for summaries and ${dollars(cacheMisses)} for cache misses.`,
    "",
    "Prices for a million tokens of input, output, cache reads and cache writes:",
    ...prices.map(([model, { input, output, cacheRead, cacheWrite, tiers }]) => {
      const higher = tiers?.[0] ? `; more above ${formatCount(tiers[0].above)} tokens` : "";
      return `- ${model}: ${[input, output, cacheRead, cacheWrite].map(rate).join(", ")}${higher}`;
    }),
    "",
    "Assumptions:",
    ...ASSUMPTIONS.map((assumption) => `- ${assumption}`),
  ].join("\n");
}

async function run(named: string[], options: Options): Promise<void> {
  const { file: first, from } = await logNamed(named[0], options);
  if (first === undefined) throw new ThroughlineError("invalid_input", "Name one or more logs, or give --last.");
  const [{ openTranscript }, { Savings, totalOf }] = await Promise.all([
    import("../../../transcripts/open.ts"),
    import("../../../session/savings/savings.ts"),
  ]);
  const savings = new Savings(await loadConfig(options.config));
  const logs: Row[] = [];
  for (const file of [first, ...named.slice(1)]) {
    try {
      const transcript = await openTranscript(file, { session: from });
      logs.push({ file, ...(await savings.add(transcript)) });
      transcript.warnings.forEach(warn);
    } catch (error) {
      // A folder of logs usually has a few that hold no conversation.
      if (named.length < 2 || !(error instanceof ThroughlineError)) throw error;
      warn(`${error.message} It was left out.`);
    }
  }

  const priced = [...savings.prices].filter((entry): entry is [string, Prices] => entry[1] !== undefined);
  const unpriced = [...savings.prices.keys()].filter((model) => !savings.prices.get(model));
  const noPrice = `No price is known for ${unpriced.join(", ")}. Give the model's "cost" in the config.`;
  const total = totalOf(logs);
  if (total.calls === 0) {
    const noUsage = "No model call has its token usage recorded here. Give a coding agent's own log.";
    throw new ThroughlineError("invalid_input", unpriced.length > 0 ? noPrice : noUsage);
  }
  if (unpriced.length > 0) warn(`${noPrice} Those calls were left out.`);
  const data = { logs, total, prices: Object.fromEntries(priced), unpriced, assumptions: ASSUMPTIONS };
  await printData(options, data, describe(logs, total, priced));
}

export function addSavings(program: Command): void {
  program
    .command("savings [logs...]")
    .description("Show what logs cost, and what they would have cost with the economy strategy")
    .option("--config <file>", "a JSON5 config, or an openclaw.json")
    .addOption(fromOption())
    .addOption(lastOption())
    .option("--json", "print JSON")
    .action(run);
}
