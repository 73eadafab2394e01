import type { Codec } from "../conversation/codec.ts";
import type { CallPart, Part, Role } from "../conversation/message.ts";
import {
  type Dialect,
  mapArguments,
  mapInput,
  mapProse,
  mapResult,
  messageFields,
  noteMedia,
  parseArguments,
  type Rewrite,
  readContent,
  refusal,
  remnant,
  resultParts,
  textParts,
} from "./content.ts";
import { type Fields, fieldsOf, isFields, listOf, mapObjects, stringOf, withField, withoutFields } from "./fields.ts";
import { mediaPart } from "./media.ts";
import { withoutAnthropicDetails } from "./reasoning-details.ts";

export const CHAT_ROLES: ReadonlyMap<string, Role> = new Map([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["assistant", "assistant"],
  ["tool", "tool"],
  ["function", "tool"],
]);

const urlOf = (link: unknown): unknown => (isFields(link) ? link.url : link);

const dialect: Dialect = {
  format: "openai-chat",
  textType: "text",
  readBlock(block) {
    switch (block.type) {
      case "text":
        return textParts(block.text);
      case "refusal":
        return textParts(block.refusal);
      case "thinking":
        return typeof block.thinking === "string" ? { type: "thinking", text: block.thinking } : undefined;
      case "image_url":
        return mediaPart("image/*", urlOf(block.image_url));
      case "video_url":
        return mediaPart("video/*", urlOf(block.video_url));
      case "input_audio": {
        const audio = fieldsOf(block.input_audio);
        return mediaPart(`audio/${stringOf(audio.format) || "*"}`, audio.data);
      }
      case "file":
        return mediaPart("application/pdf", fieldsOf(block.file).file_data);
      default:
        return undefined;
    }
  },
};

/** Gateways repeat one reasoning under several keys, so only the first that has text counts. */
function readThinking(message: Fields): Part[] {
  const joined = (list: unknown, key: string): string =>
    listOf(list)
      .map((item) => stringOf(fieldsOf(item)[key]))
      .join("");
  const text =
    stringOf(message.reasoning_content) ||
    stringOf(message.reasoning) ||
    joined(message.thinking_blocks, "thinking") ||
    joined(message.reasoning_details, "text");
  return text ? [{ type: "thinking", text }] : [];
}

function readFunction(id: unknown, called: Fields): CallPart {
  return { type: "call", id: stringOf(id), name: stringOf(called.name), input: parseArguments(called.arguments) };
}

function readCall(call: unknown): CallPart {
  const { id, custom, function: called } = fieldsOf(call);
  if (isFields(called)) return readFunction(id, called);
  if (isFields(custom)) return { type: "call", id: stringOf(id), name: stringOf(custom.name), input: custom.input };
  throw refusal("openai-chat", 'each tool call must have a "function"');
}

/** The older `function_call` has no id: its answer names the function. */
function readCalls({ tool_calls: calls, function_call: older }: Fields): CallPart[] {
  if (listOf(calls).length === 0 && isFields(older)) return [readFunction(older.name, older)];
  return listOf(calls).map(readCall);
}

const callIdOf = (message: Fields): unknown => message.tool_call_id ?? message.name;

function mapFunction(called: unknown, rewrite: Rewrite): unknown {
  return isFields(called) ? withField(called, "arguments", mapArguments(called.arguments, rewrite)) : called;
}

function mapCall(call: Fields, rewrite: Rewrite): Fields {
  if (isFields(call.function)) return withField(call, "function", mapFunction(call.function, rewrite));
  const custom = fieldsOf(call.custom);
  return withField(call, "custom", withField(custom, "input", mapInput(custom.input, rewrite)));
}

/** LiteLLM carries Anthropic's blocks as they are, under this key. */
function withoutThinkingBlocks(holder: Fields): Fields {
  return listOf(holder.thinking_blocks).length > 0 ? withoutFields(holder, "thinking_blocks") : holder;
}

export const openAiChatCodec: Codec = {
  format: "openai-chat",
  closesAbandonedCalls: false,

  read(raw) {
    const message = messageFields("openai-chat", raw);
    const role = CHAT_ROLES.get(message.role) ?? "foreign";
    const parts = readContent(dialect, message.content);
    if (role === "tool") return { role, parts: resultParts(callIdOf(message), parts, false) };
    if (role === "assistant") {
      return {
        role,
        parts: [...readThinking(message), ...parts, ...textParts(message.refusal), ...readCalls(message)],
      };
    }
    return role === "user" && stringOf(message.name)
      ? { role, parts, sender: stringOf(message.name) }
      : { role, parts };
  },

  write: (role, text) => ({ role, content: text }),

  mapText(raw, rewrite) {
    let message: Fields = messageFields("openai-chat", raw);
    if (CHAT_ROLES.get(stringOf(message.role)) === "tool") {
      return withField(message, "content", mapResult(dialect, message.content, callIdOf(message), rewrite));
    }
    message = withField(message, "content", mapProse(dialect, message.content, rewrite));
    if (message.role !== "assistant") return message;
    message = withField(message, "refusal", mapProse(dialect, message.refusal, rewrite));
    message = withField(message, "function_call", mapFunction(message.function_call, rewrite));
    return withField(
      message,
      "tool_calls",
      mapObjects(message.tool_calls, (call) => mapCall(call, rewrite)),
    );
  },

  replaceMedia(raw, note) {
    const message = messageFields("openai-chat", raw);
    return withField(message, "content", noteMedia(dialect, message.content, note));
  },

  stripThinking(raw) {
    let message = withoutThinkingBlocks(withoutAnthropicDetails(messageFields("openai-chat", raw)));
    if (isFields(message.provider_specific_fields)) {
      const extra = withoutThinkingBlocks(withoutAnthropicDetails(message.provider_specific_fields));
      message = withField(message, "provider_specific_fields", extra);
    }
    const isSigned = (block: Fields): boolean =>
      block.type === "redacted_thinking" || (block.type === "thinking" && "signature" in block);
    const content = mapObjects(message.content, (block) => (isSigned(block) ? undefined : block));
    message = withField(message, "content", content);
    if (message === raw) return raw;
    // These repeat the signed text, and a gateway would turn them back into a block with no signature.
    const left = remnant(openAiChatCodec, raw, withoutFields(message, "reasoning", "reasoning_content"));
    return isFields(left) && Array.isArray(left.content) && left.content.length === 0
      ? { ...left, content: null }
      : left;
  },
};
