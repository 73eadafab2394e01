import { join } from "node:path";
import OpenAI from "openai";
import { chatUsage } from "../../src/formats/usage.ts";
import { createEngine } from "../../src/index.ts";
import { PRICES } from "./bill.ts";
import { API_KEY, type ChatMessage, type Contender, type Setup } from "./contender.ts";

const STOPS = { stop: "end", length: "length", tool_calls: "tool" };

/** The library with its default settings and a SQLite file. */
export async function startThroughline(setup: Setup, strategy: "window" | "economy" = "window"): Promise<Contender> {
  const { baseURL, model, window, system, maxOutputTokens, folder } = setup;
  const tools = setup.tools.length > 0 ? [...setup.tools] : undefined;
  const client = new OpenAI({ baseURL, apiKey: API_KEY, maxRetries: 0 });
  const models = [{ id: model, contextWindow: window, maxTokens: maxOutputTokens, cost: PRICES }];
  const counts = { degraded: 0, trims: 0 };
  const engine = await createEngine({
    store: join(folder, "throughline.sqlite"),
    config: {
      model: `bench/${model}`,
      providers: { bench: { baseUrl: baseURL, apiKey: API_KEY, api: "openai-completions", models } },
      workspace: folder,
      // The probe's model may run on a slow CPU, and the peers set no deadline.
      compaction: { strategy, keepRecentTokens: setup.tail, timeoutSeconds: 3_600 },
    },
    onEvent(event) {
      if (event.type === "bridged") counts.trims++;
      if (event.type === "compaction-complete" && event.checkpoint.degraded) counts.degraded++;
    },
  });
  const session = await engine.session("bench", { format: "openai-chat" });

  async function send(messages: ChatMessage[], limits: { maxOutputTokens?: number; signal?: AbortSignal }) {
    const { choices, usage } = await client.chat.completions.create(
      {
        model,
        tools,
        max_tokens: limits.maxOutputTokens,
        messages: [{ role: "system", content: system }, ...messages],
      },
      { signal: limits.signal },
    );
    const [{ message, finish_reason }] = choices;
    return { messages: [message], text: message.content ?? "", stop: STOPS[finish_reason], usage: chatUsage(usage) };
  }
  const request = { model: `bench/${model}`, system, tools, maxOutputTokens, aside: send };

  return {
    counts,
    turn: async (add) => (await session.turn({ ...request, add, call: (asked) => send(asked.messages, asked) })).text,
    compact: async () => (await session.compact(request)).compacted,
    close: () => engine.close(),
  };
}
