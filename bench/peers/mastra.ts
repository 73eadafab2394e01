import { randomUUID } from "node:crypto";
import { Agent } from "@mastra/core/agent";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import { Memory } from "@mastra/memory";
import { API_KEY, type ChatMessage, type Contender, type Setup } from "./contender.ts";

/** By default Mastra lets its messages run this far past their threshold before it blocks. */
const OVERRUN = 1.2;

/**
 * An agent with observational memory and its background buffering. Mastra runs the tool loop itself, so a turn ends
 * when a tool is called, and the tool returns what the next turn adds. Its `own` thresholds are the same at any window.
 */
export function startMastra(setup: Setup, thresholds: "scaled" | "own"): Contender {
  const { baseURL, window, tail, system, maxOutputTokens } = setup;
  const model = { id: `bench/${setup.model}`, url: baseURL, apiKey: API_KEY };
  const observationTokens = Math.floor(window / 8);
  const messageTokens = Math.floor((window - maxOutputTokens - observationTokens) / OVERRUN);
  const scaled = { observation: { messageTokens, bufferActivation: tail }, reflection: { observationTokens } };
  const memory = new Memory({
    storage: new InMemoryStore(),
    options: { observationalMemory: { model, ...(thresholds === "scaled" && scaled) } },
  });
  const results = new Map<string, PromiseWithResolvers<unknown>>();
  const resultOf = (id: string): PromiseWithResolvers<unknown> =>
    results.get(id) ?? results.set(id, Promise.withResolvers()).get(id);
  let called = Promise.withResolvers<string>();
  const tools = setup.tools.map(({ function: { name, description, parameters } }) => {
    const execute = (_: unknown, { agent }: { agent: { toolCallId: string } }): Promise<unknown> => {
      if (!results.has(agent.toolCallId)) called.resolve("");
      return resultOf(agent.toolCallId).promise;
    };
    return [name, createTool({ id: name, description, inputSchema: parameters, execute })];
  });
  const agent = new Agent({
    id: "bench",
    name: "bench",
    instructions: system,
    model,
    memory,
    tools: Object.fromEntries(tools),
  });
  // Mastra tracks background work by thread, across the whole process.
  const thread = randomUUID();
  let interrupted = false;
  let run = Promise.resolve("");

  async function generate(messages: readonly ChatMessage[]): Promise<string> {
    const { text, error, tripwire } = await agent.generate([...messages], {
      memory: { thread, resource: thread },
      modelSettings: { maxOutputTokens },
      stopWhen: () => interrupted,
    });
    if (error || tripwire) throw error ?? new Error(tripwire.reason);
    return text;
  }

  return {
    async turn(add) {
      const said = add.filter(({ role }) => role !== "tool");
      called = Promise.withResolvers();
      interrupted = said.length > 0;
      for (const message of add) if (message.role === "tool") resultOf(message.tool_call_id).resolve(message.content);
      if (interrupted) {
        // A failure of the last run has already failed its turn.
        await Promise.allSettled([run]);
        interrupted = false;
        run = generate(said);
      }
      return Promise.race([run, called.promise]);
    },
  };
}
