import { pairingProblems } from "./pairing.ts";
import { callPart, message, opaquePart, partsOf, resultPart, roleOf } from "./parts.ts";
import { readAnthropicMessages } from "./protocols/anthropic.ts";
import { readGeminiContents } from "./protocols/gemini.ts";
import { readOllamaMessage } from "./protocols/ollama.ts";
import { readChatMessages } from "./protocols/openai-chat.ts";
import { readResponsesItems } from "./protocols/openai-responses.ts";
import type { Message } from "./types.ts";

function readAiSdkMessages(messages): Message[] {
  const roles = { system: "system", user: "user", assistant: "assistant", tool: "tool" };
  const blocks = messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  // Tools that the provider runs are answered inside the assistant's own message, or not at all.
  const providerRun = new Set(blocks.filter((block) => block.providerExecuted).map((block) => block.toolCallId));
  const readBlock = (block) => {
    if (providerRun.has(block.toolCallId)) return opaquePart(block.type);
    if (block.type === "tool-call") return callPart(block.toolCallId, block.toolName, "");
    return block.type === "tool-result" ? resultPart(block.toolCallId, []) : opaquePart(block.type);
  };
  return messages.map(({ role, content }) => message(roleOf(role, roles), partsOf(content, readBlock)));
}

const PI_ROLES = {
  system: "system",
  user: "user",
  assistant: "assistant",
  bashExecution: "user",
  custom: "user",
  hookMessage: "user",
  branchSummary: "user",
  compactionSummary: "user",
};

function readPiMessages(messages): Message[] {
  const readBlock = (block) =>
    block.type === "toolCall" ? callPart(block.id, block.name, "") : opaquePart(block.type);
  return messages
    .filter(({ stopReason, excludeFromContext }) => !["aborted", "error"].includes(stopReason) && !excludeFromContext)
    .map(({ role, content, toolCallId }) =>
      role === "toolResult"
        ? message("tool", [resultPart(toolCallId, [])])
        : message(roleOf(role, PI_ROLES), partsOf(content, readBlock)),
    );
}

function readLangChainMessages(messages): Message[] {
  const roles = { system: "system", human: "user", ai: "assistant" };
  return messages.map(({ type, content, tool_calls = [], tool_call_id }) => {
    if (type === "tool") return message("tool", [resultPart(tool_call_id, [])]);
    const calls = tool_calls.map(({ id, name }) => callPart(id, name, ""));
    return message(roleOf(type, roles), [...partsOf(content, (block) => opaquePart(block.type)), ...calls]);
  });
}

function asResponsesItem({ callId, ...item }) {
  if (item.type === "reasoning") return { ...item, summary: [] };
  if (item.type === "function_call_result") return { type: "function_call_output", call_id: callId, output: "" };
  return callId ? { ...item, call_id: callId } : { role: item.role, content: "said" };
}

const READERS = {
  "openai-chat": readChatMessages,
  "openai-responses": readResponsesItems,
  anthropic: readAnthropicMessages,
  gemini: readGeminiContents,
  ollama: (messages) => messages.map(readOllamaMessage),
  "ai-sdk": readAiSdkMessages,
  pi: readPiMessages,
  langchain: readLangChainMessages,
  "openai-agents": (items) => readResponsesItems(items.map(asResponsesItem)),
};

/** The provider's role, pairing and order rules without HTTP. `allowPending` lets the last calls await their results. */
export function problemsIn(
  format: keyof typeof READERS,
  messages: readonly unknown[],
  options: { allowPending?: boolean } = {},
): string[] {
  return pairingProblems(format === "openai-agents" ? "openai-responses" : format, READERS[format](messages), options);
}
