import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, jsonSchema, wrapLanguageModel } from "ai";
import { compactionMiddleware, recallTools } from "../../../src/hosts/ai-sdk/index.ts";
import type { Driver } from "../driver.ts";

globalThis.AI_SDK_LOG_WARNINGS = false;

function toModelMessages(messages) {
  const names = new Map(
    messages.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => [call.id, call.function.name])),
  );
  return messages.map(({ role, content, tool_calls, tool_call_id: toolCallId }) => {
    if (role === "tool") {
      const output = { type: "text", value: content };
      return { role, content: [{ type: "tool-result", toolCallId, toolName: names.get(toolCallId), output }] };
    }
    const calls = tool_calls?.map(({ id, function: call }) => {
      return { type: "tool-call", toolCallId: id, toolName: call.name, input: JSON.parse(call.arguments) };
    });
    return { role, content: calls ?? [{ type: "text", text: content }] };
  });
}

function toChatMessages({ text, toolCalls, content }) {
  if (toolCalls.length === 0) return [{ role: "assistant", content: text }];
  const tool_calls = toolCalls.map(({ toolCallId, toolName, input }) => {
    return { id: toolCallId, type: "function", function: { name: toolName, arguments: JSON.stringify(input) } };
  });
  const results = content
    .filter(({ type }) => type === "tool-result" || type === "tool-error")
    .map(({ toolCallId, output, error }) => {
      return { role: "tool", tool_call_id: toolCallId, content: JSON.stringify(output ?? String(error)) };
    });
  return [{ role: "assistant", content: null, tool_calls }, ...results];
}

export const middleware: Driver = async ({ provider, providers, window, store, config, logger, onEvent, now }) => {
  const { baseURL } = provider;
  const middleware = compactionMiddleware({ window, store, config: { providers, ...config }, logger, onEvent, now });
  const model = wrapLanguageModel({ model: createOpenAICompatible({ name: "mock", baseURL })("m"), middleware });
  const { recall_search } = recallTools(middleware);
  const tools = { recall_search, read: { inputSchema: jsonSchema({ type: "object" }) } };
  const engine = await middleware.engine();
  const sessionOf = ({ messages, system, session, owner }) => {
    const opening = system ? [{ role: "system", content: system }] : [];
    return engine.resume({ format: "ai-sdk", messages: [...opening, ...toModelMessages(messages)], session, owner });
  };
  return {
    engine,
    async ask({ messages, system, session, owner, headers }) {
      const providerOptions = { throughline: { session, owner } };
      const call = { model, tools, system, headers, providerOptions, maxRetries: 0 };
      return toChatMessages(await generateText({ ...call, messages: toModelMessages(messages) }));
    },
    compact: async (request) => (await sessionOf(request)).compact({ model: "mock/m" }),
    undo: async (request) => (await sessionOf(request)).undo(),
    idle: () => engine.idle(),
    close: () => middleware.close(),
  };
};
