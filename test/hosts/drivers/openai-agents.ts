import { Agent, OpenAIResponsesModel, Runner, setTracingDisabled, tool } from "@openai/agents";
import OpenAI from "openai";
import { createCompaction } from "../../../src/hosts/openai-agents/index.ts";
import type { Driver } from "../driver.ts";

setTracingDisabled(true);

const toBlock = ({ text, image_url }) =>
  image_url ? { type: "input_image", image: image_url.url } : { type: "input_text", text };

function toItems({ role, content, tool_calls, tool_call_id: callId }) {
  if (role === "user") return { role, content: Array.isArray(content) ? content.map(toBlock) : content };
  if (role === "tool")
    return { type: "function_call_result", callId, name: "tool", status: "completed", output: content };
  if (tool_calls) return tool_calls.map(({ id, function: call }) => ({ type: "function_call", callId: id, ...call }));
  return { type: "message", role, status: "completed", content: [{ type: "output_text", text: content }] };
}

function toChatMessages({ type, callId: id, name, arguments: input, output, content }) {
  if (type === "message") return { role: "assistant", content: content.map(({ text }) => text).join("") };
  // The suites run their own tool.
  if (type === "function_call_result")
    return name === "read" ? [] : { role: "tool", tool_call_id: id, content: output.text };
  return {
    role: "assistant",
    content: null,
    tool_calls: [{ id, type: "function", function: { name, arguments: input } }],
  };
}

const parameters = { type: "object", properties: {}, required: [], additionalProperties: true };
const read = tool({ name: "read", description: "", parameters, strict: false, execute: () => "" });

/** It streams, which takes the turn in steps. */
export const openAiAgents: Driver = async ({ provider, providers, window, store, config, logger, onEvent, now }) => {
  const compaction = createCompaction({ window, store, config: { providers, ...config }, logger, onEvent, now });
  const engine = await compaction.engine();
  const sessionOf = ({ messages, system, session, owner }) =>
    engine.resume({ format: "openai-agents", messages: messages.flatMap(toItems), system, session, owner });
  return {
    engine,
    async ask({ messages, system, session, owner, headers: defaultHeaders }) {
      const client = new OpenAI({ baseURL: provider.baseURL, apiKey: "dummy", maxRetries: 0, defaultHeaders });
      const agent = new Agent({
        name: "Clerk",
        instructions: system,
        model: new OpenAIResponsesModel(client, "m"),
        tools: [read],
        toolUseBehavior: { stopAtToolNames: ["read"] },
      });
      const runner = new Runner({ modelSettings: { providerData: { throughline: { session, owner } } } });
      const result = await runner.run(compaction.agent(agent), messages.flatMap(toItems), { stream: true });
      await result.completed;
      return result.output.flatMap(toChatMessages);
    },
    compact: async (request) => (await sessionOf(request)).compact({ model: "mock/m" }),
    undo: async (request) => (await sessionOf(request)).undo(),
    idle: () => engine.idle(),
    close: () => compaction.close(),
  };
};
