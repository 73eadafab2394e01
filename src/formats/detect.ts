import type { Format } from "../conversation/codec.ts";
import { type Fields, fieldsOf, isFields, listOf, stringOf } from "./fields.ts";
import { isLangChainMessage } from "./langchain.ts";
import { isAgentsItem } from "./openai-agents.ts";

const PI_ROLES = /^(toolResult|bashExecution|branchSummary|compactionSummary|hookMessage)$/;
const RESPONSES_ITEMS = /^(message|reasoning|compaction|item_reference|mcp_\w+)$|_call(_output)?$/;
const CHAT_FIELDS = [
  "tool_calls",
  "tool_call_id",
  "function_call",
  "reasoning_content",
  "reasoning_details",
  "thinking_blocks",
];

function formatOfBlock(block: Fields): Format | undefined {
  const type = stringOf(block.type);
  if (
    type === "toolCall" ||
    "thinkingSignature" in block ||
    (type === "image" && "mimeType" in block && "data" in block)
  )
    return "pi";
  if (/^(tool-|reasoning)/.test(type) || "providerOptions" in block || "image" in block || "mediaType" in block)
    return "ai-sdk";
  if (/^(input_(text|image|file)|output_text)$/.test(type)) return "openai-responses";
  if (/^(image_url|video_url|input_audio)$/.test(type) || "file" in block) return "openai-chat";
  if (/tool_(use|result)$|^(redacted_thinking|compaction)$/.test(type) || "source" in block || "signature" in block)
    return "anthropic";
  return undefined;
}

/** The AI SDK's UI messages and OpenCode's have `parts` too, each with a `type`. */
function isGeminis(message: Fields): boolean {
  const parts = listOf(message.parts);
  return !("content" in message) && parts.length > 0 && parts.every((part) => isFields(part) && !("type" in part));
}

function isOllamas(message: Fields): boolean {
  if (Array.isArray(message.content) || message.tool_call_id) return false;
  const calls = listOf(message.tool_calls).map(fieldsOf);
  if (calls.length > 0) return calls.every((call) => !call.type && isFields(fieldsOf(call.function).arguments));
  return [message.tool_name, message.thinking, listOf(message.images)[0]].some((value) => stringOf(value) !== "");
}

/** The format that one message gives away, if it has anything that only one format has. */
export function formatOfMessage(raw: unknown): Format | undefined {
  const message = fieldsOf(raw);
  if (isLangChainMessage(message)) return "langchain";
  if (isAgentsItem(message)) return "openai-agents";
  if (PI_ROLES.test(stringOf(message.role)) || "stopReason" in message || "customType" in message) return "pi";
  if (isGeminis(message)) return "gemini";
  if (isOllamas(message)) return "ollama";
  if (CHAT_FIELDS.some((key) => message[key])) return "openai-chat";
  if ("providerOptions" in message) return "ai-sdk";
  // A reply from Anthropic's API, kept whole, also has the type "message".
  if ("stop_reason" in message) return "anthropic";
  for (const block of listOf(message.content)) {
    const format = formatOfBlock(fieldsOf(block));
    if (format) return format;
  }
  return RESPONSES_ITEMS.test(stringOf(message.type)) ? "openai-responses" : undefined;
}

function formatOfBody(body: Fields): Format | undefined {
  if ("input" in body && !("messages" in body)) return "openai-responses";
  if ("contents" in body) return "gemini";
  if (isFields(body.options) || "keep_alive" in body) return "ollama";
  const hasSchema = listOf(body.tools).some((tool) => "input_schema" in fieldsOf(tool));
  return hasSchema || "system" in body || "anthropic_version" in body ? "anthropic" : undefined;
}

/** What the messages so far give away, with one more. The Agents SDK's plain messages are also the Responses API's. */
export function formatWith(detected: Format | undefined, raw: unknown): Format | undefined {
  if (detected === "openai-responses" && isAgentsItem(fieldsOf(raw))) return "openai-agents";
  return detected ?? formatOfMessage(raw);
}

/** Tells the format from the messages or else from the request around them. Plain chat is `openai-chat`. */
export function detectFormat(messages: readonly unknown[], body?: unknown): Format {
  return messages.reduce(formatWith, undefined) ?? formatOfBody(fieldsOf(body)) ?? "openai-chat";
}
