import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import { writeLongLog } from "./bulk/inputs.ts";
import { type Forgetting, SESSION, type Wait } from "./bulk/measures.ts";
import { isolated } from "./isolated.ts";
import { figure, type Row, table } from "./markdown.ts";
import { releasedBuild, THIS_BUILD } from "./released.ts";
import { atMostOneIn, atMostTwice, none, type Report } from "./targets.ts";

const MEASURES = import.meta.resolve("./bulk/measures.ts");
const USAGE = join(import.meta.dirname, "bulk/usage.cjs");
const COMMON_WORDS = ["the", "const", "file"];
const PHRASES = ["packages/coding-agent", "why does the session file fail to import the theme"];
const STORE_BYTES_A_MESSAGE = 10_000;
const CACHE_BYTES_A_MESSAGE = 160;

/** Each figure, by its name. */
type Figures = Record<string, number>;

async function runCommand(dist: string, home: string, name: string, args: readonly string[]): Promise<Figures> {
  const command = ["--require", USAGE, join(dist, "hosts/cli/main.js"), name, ...args];
  const child = spawn(process.execPath, command, {
    cwd: home,
    env: { HOME: home },
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  const [told, usage, [status]] = await Promise.all([text(child.stderr), text(child.stdio[3]), once(child, "close")]);
  if (status !== 0) throw new Error(`${name} failed: ${told}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(usage);
  return { [`${name}, CPU (s)`]: (userCPUTime + systemCPUTime) / 1e6, [`${name}, peak memory (MB)`]: maxRSS / 1024 };
}

async function measureBuild(dist: string, home: string, log: string, messages: number): Promise<Figures> {
  mkdirSync(home);
  const store = join(home, "store.sqlite");
  async function measure<T>(name: string, ...args: unknown[]): Promise<T> {
    const result = await isolated<T>(MEASURES, name, [dist, ...args]);
    console.error(`${basename(home)}: ${name} ${JSON.stringify(result)}`);
    return result;
  }
  // CPU time and memory are counted by process, so these can run side by side.
  const [imported, compacted, [amongFew, amongMany], evicting] = await Promise.all([
    runCommand(dist, home, "import", [log, "--session", SESSION, "--store", store]),
    runCommand(dist, home, "compact", [log, "--window", "200k"]),
    measure<number[]>("searchAmongChats", Math.ceil(messages / 10)),
    measure<Wait>("evict", messages * CACHE_BYTES_A_MESSAGE),
  ]);
  const searches = await measure<number[]>("searchLong", store, [...COMMON_WORDS, ...PHRASES]);
  const meanOf = (times: number[]): number => times.reduce((sum, time) => sum + time) / times.length;
  const forgetting = await measure<Forgetting>("forgetInLarge", store, messages * STORE_BYTES_A_MESSAGE);
  rmSync(home, { recursive: true });
  return {
    ...imported,
    ...compacted,
    "search for a common word, CPU (ms)": meanOf(searches.slice(0, COMMON_WORDS.length)),
    "search for several common words, CPU (ms)": meanOf(searches.slice(COMMON_WORDS.length)),
    "search among a tenth of the chats, CPU (ms)": amongFew,
    "search among all the chats, CPU (ms)": amongMany,
    "forget, store (MB)": forgetting.megabytes,
    "forget, duration (s)": forgetting.seconds,
    "forget, longest wait, CPU (ms)": forgetting.cpu,
    "forget, longest wait, wall (ms)": forgetting.wall,
    "forget, opening meanwhile, wall (ms)": forgetting.opening,
    "forget, traces left": Number(!forgetting.isGone),
    "eviction, longest wait, CPU (ms)": evicting.cpu,
  };
}

/** Import, compaction, search and erasure at `messages`, to which the number of chats and the stores are scaled. */
export async function bulkReport(logs: string, messages: number): Promise<Report> {
  if (!Number.isInteger(messages) || messages < 1_000) throw new Error("Give --messages a whole number from 1000.");
  const sources = [join(logs, "pi-large.jsonl"), join(logs, "pi-refactor.jsonl")];
  if (!sources.every(existsSync)) return { markdown: `Skipped: it needs ${sources.join(" and ")}.`, targets: [] };
  const folder = mkdtempSync(join(tmpdir(), "throughline-bench-"));
  try {
    const log = join(folder, "long.jsonl");
    writeLongLog(log, sources, messages);
    const [released, ours] = await Promise.all([
      measureBuild(releasedBuild(), join(folder, "released"), log, messages),
      measureBuild(THIS_BUILD, join(folder, "ours"), log, messages),
    ]);
    const rowOf = (name: string): Row => ({
      [`${figure(messages)} messages`]: name,
      Now: ours[name],
      "0.1.0": released[name],
      Ratio: released[name] ? ours[name] / released[name] : "",
    });
    const against = (parts: number, name: string) =>
      atMostOneIn(parts, `${name}, against 0.1.0`, ours[name], released[name]);
    const [few, many] = [
      ours["search among a tenth of the chats, CPU (ms)"],
      ours["search among all the chats, CPU (ms)"],
    ];
    return {
      markdown: table(Object.keys(ours).map(rowOf)),
      targets: [
        against(4, "import, CPU (s)"),
        against(3, "import, peak memory (MB)"),
        against(4, "compact, CPU (s)"),
        against(3, "compact, peak memory (MB)"),
        against(10, "search for a common word, CPU (ms)"),
        atMostTwice("search among all the chats, against a tenth of them", many, few),
        against(10, "forget, longest wait, CPU (ms)"),
        none("forget, traces left", ours["forget, traces left"]),
        against(10, "eviction, longest wait, CPU (ms)"),
      ],
    };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
