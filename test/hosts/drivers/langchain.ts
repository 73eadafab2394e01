import { coerceMessageLikeToMessage } from "@langchain/core/messages";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, createMiddleware, tool } from "langchain";
import { compactionMiddleware } from "../../../src/hosts/langchain/index.ts";
import type { Driver } from "../driver.ts";

process.env.LANGSMITH_TRACING = "false";
process.env.LANGCHAIN_TRACING_V2 = "false";

const toMessages = (messages) =>
  messages.map((message) => coerceMessageLikeToMessage({ ...message, content: message.content ?? "" }));

function toChatMessage({ type, content, tool_calls = [], tool_call_id }) {
  if (type === "tool") return { role: "tool", tool_call_id, content };
  const calls = tool_calls.map(({ id, name, args }) => {
    return { id, type: "function", function: { name, arguments: JSON.stringify(args) } };
  });
  return calls.length > 0 ? { role: "assistant", content: null, tool_calls: calls } : { role: "assistant", content };
}

const read = tool(() => "", { name: "read", description: "", schema: { type: "object", properties: {} } });

/** The suites run their own tool. */
const stopAtRead = createMiddleware({
  name: "StopAtRead",
  afterModel: {
    canJumpTo: ["end"],
    hook: ({ messages }) => (messages.at(-1).tool_calls?.[0]?.name === "read" ? { jumpTo: "end" } : undefined),
  },
});

export const langchain: Driver = async ({ provider, providers, window, store, config, logger, onEvent, now }) => {
  const compaction = compactionMiddleware({ window, store, config: { providers, ...config }, logger, onEvent, now });
  const engine = await compaction.engine();
  const sessionOf = ({ messages, system = "", session, owner }) =>
    engine.resume({ format: "langchain", messages: toMessages(messages), system, session, owner });
  return {
    engine,
    async ask({ messages, system, session, owner, headers }) {
      const configuration = { baseURL: provider.baseURL, defaultHeaders: headers };
      const model = new ChatOpenAI({ model: "m", apiKey: "dummy", maxRetries: 0, configuration });
      const agent = createAgent({ model, systemPrompt: system, tools: [read], middleware: [compaction, stopAtRead] });
      const configurable = { thread_id: session, throughline: { owner } };
      const state = await agent.invoke({ messages: toMessages(messages) }, { configurable });
      return state.messages.slice(messages.length).map(toChatMessage);
    },
    compact: async (request) => (await sessionOf(request)).compact({ model: "mock/m" }),
    undo: async (request) => (await sessionOf(request)).undo(),
    idle: () => engine.idle(),
    close: () => compaction.close(),
  };
};
