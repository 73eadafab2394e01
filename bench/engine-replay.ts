import { readdirSync } from "node:fs";
import { join } from "node:path";
import { startAgent } from "../test/support/agent.ts";
import { type Recording, recordingOf } from "../test/support/replay.ts";
import { slowSummarizer } from "./slow-summarizer.ts";

export interface Replayed {
  turns: number;
  compactions: number;
  /** Compactions that made a turn wait or ended degraded. */
  troubled: number;
  /** Times that old tool results were trimmed so that a turn needn't wait. */
  bridged: number;
  summaryCalls: number;
  /** Tokens of summary calls that no checkpoint came of, those of a draft still waiting at the end included. */
  unusedTokens: number;
  summaryInput: number;
  summaryCached: number;
  /** Requests that the provider refused, for their size or their shape. */
  refused: number;
}

/** Replays one log through the engine, with slow summaries of the full length. */
export async function replay({ system, tools, steps }: Recording, window: number): Promise<Replayed> {
  let current = steps[0];
  const slow = slowSummarizer(() => current.script);
  const agent = await startAgent({
    window,
    provider: { respond: slow.respond, minCacheTokens: 1_024 },
    request: { system, tools: tools.map((name) => ({ type: "function", function: { name } })) },
    onEvent: (event) => event.type === "compaction-start" && event.waiting && slow.hurry(),
  });
  try {
    for (current of steps) {
      await agent.step(current.add);
      if (slow.turnEnded()) await agent.engine.idle(2_000);
    }
    const { sideCalls } = await agent.session.status();
    const { requests } = agent.provider;
    const sum = (list, pick) => list.reduce((total, item) => total + pick(item), 0);
    const summaries = agent.summaryCalls();
    return {
      turns: steps.length,
      compactions: agent.checkpoints().length,
      troubled: agent.checkpoints().filter((made) => made.degraded || made.waitedMilliseconds !== undefined).length,
      bridged: agent.eventsOf("bridged").length,
      summaryCalls: summaries.length,
      unusedTokens: sideCalls.tokens - sideCalls.usedTokens,
      summaryInput: sum(summaries, (request) => request.tokens),
      summaryCached: sum(summaries, (request) => request.cachedTokens),
      refused: requests.filter(({ outcome }) => ["invalid", "overflow"].includes(outcome)).length,
    };
  } finally {
    await agent.close();
  }
}

export function total(runs: Replayed[]): Replayed {
  const keys = Object.keys(runs[0]);
  return Object.fromEntries(keys.map((key) => [key, runs.reduce((sum, run) => sum + run[key], 0)])) as Replayed;
}

if (import.meta.main) {
  const [folder, ...windows] = process.argv.slice(2);
  for (const window of windows.length > 0 ? windows.map(Number) : [32_000, 64_000, 200_000]) {
    const rows = {};
    for (const name of readdirSync(folder)) {
      rows[name] = await replay(await recordingOf(join(folder, name), "openai-chat"), window);
    }
    rows[`all at ${window}`] = total(Object.values(rows));
    console.table(rows);
  }
}
