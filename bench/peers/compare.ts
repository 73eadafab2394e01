import { basename } from "node:path";
import { countTokens } from "../../test/support/provider/tokens.ts";
import { recordingOf } from "../../test/support/replay.ts";
import { isolated } from "../isolated.ts";
import { percent, table } from "../markdown.ts";
import { atMostOneIn, none, type Report, type Target } from "../targets.ts";
import { dollarsOf, PRICES } from "./bill.ts";
import { TOKENS_A_SECOND, TURN_SECONDS } from "./clock.ts";
import type { ContenderName } from "./contender.ts";
import { openClawFolder, piFolder } from "./packages.ts";
import type { Replayed } from "./replay.ts";

/** Every contender's sums over the same logs at one window. */
export interface Heat {
  readonly window: number;
  readonly logs: readonly string[];
  readonly totals: ReadonlyMap<ContenderName, Replayed>;
}

const CACHE_READ_PRICE = 0.1;
/** The most that economy may cost, as a share of the cheapest peer's bill. */
const BILL_TARGETS: Record<number, number> = { 200000: 2 / 3, 1000000: 1 / 2 };
/** Mastra prepares its observations in the background, so it is no measure of a blocking compaction. */
const BLOCKING: readonly ContenderName[] = ["OpenClaw default", "OpenClaw safeguard", "pi", "LangChain"];

export const billed = (run: Replayed): number => run.summaryInput - run.summaryCached * (1 - CACHE_READ_PRICE);
export const shownShare = (run: Replayed): number => run.shownWords / run.compactedWords;

export const isOurs = (name: ContenderName): boolean => name.startsWith("Throughline");
export const windowName = (window: number): string => (window < 1e6 ? `${window / 1e3}k` : `${window / 1e6}M`);
export const dollars = (amount: number): string => `$${amount.toFixed(2)}`;

/** Only Throughline is charged for its CPU time. */
export const waiting = (name: ContenderName, run: Replayed): number => run.modelWait + (isOurs(name) ? run.cpu : 0);

export function total(runs: readonly Replayed[]): Replayed {
  const sums = Object.keys(runs[0]).map((key) => [key, runs.reduce((sum, run) => sum + run[key], 0)]);
  return Object.fromEntries(sums);
}

async function tokensOf(path: string): Promise<number> {
  const { steps } = await recordingOf(path, "openai-chat");
  const texts = steps.flatMap(({ add, script }) => [
    ...add.map(({ content }) => content),
    script.text,
    ...script.toolCalls.map(({ input }) => JSON.stringify(input)),
  ]);
  return countTokens(texts.join(""));
}

export interface Entry {
  readonly window: number;
  readonly names: readonly ContenderName[];
  /** The tokens that a log must exceed to be replayed: by default, the window. */
  readonly longerThan?: number;
}

/** Replays the logs that are long enough, or only the shortest of them. Undefined if there is none. */
export async function runHeat(
  paths: readonly string[],
  { window, names, longerThan = window }: Entry,
  shortest: boolean,
): Promise<Heat | undefined> {
  const sized = await Promise.all(paths.map(async (path) => ({ path, tokens: await tokensOf(path) })));
  const long = sized.filter(({ tokens }) => tokens > longerThan).sort((a, b) => a.tokens - b.tokens);
  const logs = long.slice(0, shortest ? 1 : undefined).map(({ path }) => path);
  if (logs.length === 0) return undefined;
  // Installed from here, since the replays don't get the caller's npm settings.
  openClawFolder();
  piFolder();
  const totals = new Map<ContenderName, Replayed>();
  for (const name of names) {
    console.error(`Replaying through ${name} at ${window}`);
    totals.set(name, total(await isolated(import.meta.resolve("./replay.ts"), "replayAll", [name, logs, window])));
  }
  return { window, logs: logs.map((path) => basename(path)), totals };
}

function billTargets({ window, totals }: Heat): Target[] {
  const [economy, most] = [totals.get("Throughline economy"), BILL_TARGETS[window]];
  if (!economy || !most) return [];
  const peers = [...totals].filter(([name]) => !isOurs(name));
  const [[name, cheapest]] = peers.sort((a, b) => dollarsOf(a[1]) - dollarsOf(b[1]));
  const share = dollarsOf(economy) / dollarsOf(cheapest);
  const measure = `The bill with economy at ${windowName(window)}, against the cheapest peer (${name})`;
  return [{ measure, target: `at most ${most.toFixed(2)}`, measured: share.toFixed(2), met: share <= most }];
}

function targetsOf({ window, totals }: Heat): Target[] {
  const at = `at ${windowName(window)}`;
  const ours = totals.get("Throughline");
  if (!ours) return [];
  const [[best, least]] = BLOCKING.filter((name) => totals.has(name))
    .map((name) => [name, waiting(name, totals.get(name))] as const)
    .sort((a, b) => a[1] - b[1]);
  const share = shownShare(ours);
  const safeguard = window >= 200_000 && totals.get("OpenClaw safeguard");
  return [
    atMostOneIn(20, `Waiting ${at}, against the best peer that blocks (${best})`, waiting("Throughline", ours), least),
    none(`Degraded compactions ${at}`, ours.degraded),
    safeguard && atMostOneIn(4, `Billed summary input ${at}, against safeguard mode`, billed(ours), billed(safeguard)),
    { measure: `Shown to the summariser ${at}`, target: "100%", measured: percent(share), met: share === 1 },
    none(`Failed turns and invalid requests ${at}`, ours.failedTurns + ours.invalid),
  ].filter(Boolean);
}

function tableOf({ window, logs, totals }: Heat): string {
  const rows = [...totals].map(([name, run]) => ({
    "": name,
    Compactions: run.compactions,
    "Summary calls": run.summaryCalls,
    "Waiting (s)": waiting(name, run),
    "Whole bill": dollars(dollarsOf(run)),
    "Of it, summaries": dollars(run.summaryDollars),
    "Of it, cache misses": dollars(run.missDollars),
    "Billed summary input": billed(run),
    "Shown to the summariser": run.compactedWords > 0 ? percent(shownShare(run)) : "-",
    "Failed turns": run.failedTurns,
    "Invalid requests": run.invalid,
    Overflows: run.overflows,
  }));
  const [[name, { turns, modelWait, cpu, trims }]] = totals;
  return [
    `### Window of ${windowName(window)}: ${turns} turns of ${logs.join(", ")}\n`,
    table(rows),
    `${name} waited ${modelWait.toFixed(1)} s for the model and ${cpu.toFixed(1)} s of CPU time.`,
    `Times that it trimmed old results to avoid a wait: ${trims}.\n`,
  ].join("\n");
}

const METHOD = `The model's speed is simulated: a turn takes ${TURN_SECONDS} s and a summary is written at ${TOKENS_A_SECOND} tokens a second, with no pause
between turns. A million tokens cost $${PRICES.input} as input, $${PRICES.output} as output, $${PRICES.cacheRead} read from the cache and $${PRICES.cacheWrite} written to it.
Only Throughline's waiting includes CPU time. Billed input is in tokens, with cache reads at ${CACHE_READ_PRICE}. It includes
Throughline's memory notes, and not OpenClaw's memory flush, which only its gateway runs.\n`;

export function peersReport(heats: readonly Heat[]): Report {
  const targets = [...heats.flatMap(targetsOf), ...heats.flatMap(billTargets)];
  return { markdown: [METHOD, ...heats.map(tableOf)].join("\n"), targets };
}
