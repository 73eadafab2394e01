// Replays recorded sessions through the proxy with the official clients, streaming, against the strict provider.
// Usage: scripts/with-node24 node bench/proxy-replay.ts FOLDER_OF_LOGS [PROTOCOL...] [WINDOW...]
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Chat, PROTOCOLS } from "../test/proxy/clients.ts";
import { startProvider } from "../test/support/provider/provider.ts";
import { isSummaryRequest } from "../test/support/provider/summaries.ts";
import { startTestProxy } from "../test/support/proxy.ts";
import { type Recording, recordingOf } from "../test/support/replay.ts";
import { slowSummarizer } from "./slow-summarizer.ts";

export interface Replayed {
  turns: number;
  /** Turns that the client saw fail. */
  rejected: number;
  /** Requests that the provider refused for their shape, and for their size. */
  invalid: number;
  overflows: number;
  sessions: number;
  compactions: number;
  /** Compactions that made a turn wait or ended degraded. */
  troubled: number;
  summaryInput: number;
  summaryCached: number;
}

/** Every reply has signed thinking, and summaries are slow and of the full length. */
export async function replay({ system, steps }: Recording, protocol: string, window: number): Promise<Replayed> {
  let current = steps[0];
  const slow = slowSummarizer(() => ({ ...current.script, thinking: "Weighing the next step." }));
  const summaries = [];
  const provider = await startProvider({
    window,
    keepBodies: false,
    respond: (request) => {
      if (isSummaryRequest(request)) summaries.push(request);
      return slow.respond(request);
    },
  });
  const proxy = await startTestProxy({
    upstream: provider.url,
    window,
    onEvent: (event) => event.type === "compaction-start" && event.waiting && slow.hurry(),
  });
  const app = Object.assign(new Chat(proxy.url, protocol, { stream: true }), { system });
  if (protocol === "anthropic") app.extra = { max_tokens: Math.min(window / 4, 8_192) };
  let rejected = 0;
  try {
    for (current of steps) {
      app.history.push(...current.add);
      await app.step().catch((error) => {
        console.error(`Turn ${steps.indexOf(current) + 1}: ${error.message}`);
        app.history.push(...current.reply);
        rejected++;
      });
      if (slow.turnEnded()) await proxy.engine.idle(2_000);
    }
    const made = proxy.events.flatMap((event) => (event.type === "compaction-complete" ? event.checkpoint : []));
    return {
      turns: steps.length,
      rejected,
      invalid: provider.invalid.length,
      overflows: provider.requests.filter(({ outcome }) => outcome === "overflow").length,
      sessions: (await proxy.engine.sessions()).length,
      compactions: made.length,
      troubled: made.filter(({ degraded, waitedMilliseconds }) => degraded || waitedMilliseconds !== undefined).length,
      summaryInput: summaries.reduce((sum, { tokens }) => sum + tokens, 0),
      summaryCached: summaries.reduce((sum, { cachedTokens }) => sum + cachedTokens, 0),
    };
  } finally {
    await proxy.close();
    await provider.close();
  }
}

if (import.meta.main) {
  const [folder, ...chosen] = process.argv.slice(2);
  const protocols = chosen.filter((word) => PROTOCOLS.includes(word));
  const windows = chosen.map(Number).filter(Boolean);
  for (const window of windows.length > 0 ? windows : [32_000, 64_000, 200_000]) {
    for (const protocol of protocols.length > 0 ? protocols : PROTOCOLS) {
      const rows: Record<string, Replayed> = {};
      for (const name of readdirSync(folder)) {
        rows[name] = await replay(await recordingOf(join(folder, name), protocol), protocol, window);
      }
      const runs = Object.values(rows);
      const sums = Object.keys(runs[0]).map((key) => [key, runs.reduce((sum, run) => sum + run[key], 0)]);
      console.table({ ...rows, [`all, ${protocol} at ${window}`]: Object.fromEntries(sums) });
    }
  }
}
