import type { Codec } from "../conversation/codec.ts";
import type { Part, Role } from "../conversation/message.ts";
import { withoutCitations } from "./anthropic.ts";
import {
  type Dialect,
  mapArguments,
  mapInput,
  mapProse,
  mapResult,
  messageFields,
  noteMedia,
  type Rewrite,
  readContent,
  remnant,
  resultParts,
  textParts,
} from "./content.ts";
import { type Fields, fieldsOf, isFields, listOf, mapObjects, stringOf, withField, withoutFields } from "./fields.ts";
import { mediaPart, textFilePart } from "./media.ts";

/** By a message's type, its class, or the role that LangChain takes in place of either. */
const ROLES = new Map<string, Role>([
  ["human", "user"],
  ["user", "user"],
  ["function", "user"],
  ["ai", "assistant"],
  ["assistant", "assistant"],
  ["system", "system"],
  ["developer", "system"],
  ["tool", "tool"],
]);
const TYPES = /^(?:human|ai|system|tool|function|generic)$/;
/** Providers repeat `tool_calls` in the content, each under its own name. */
const CALL_BLOCKS = /^(?:tool_use|tool_call|tool_call_chunk|input_json_delta|functionCall)$/;

const dialect: Dialect = {
  format: "langchain",
  textType: "text",
  readBlock(block) {
    const type = stringOf(block.type);
    const source = fieldsOf(block.source);
    const declared = stringOf(block.mimeType ?? block.mime_type ?? source.media_type);
    const data = block.data ?? block.url ?? source.data;
    if (CALL_BLOCKS.test(type)) return [];
    switch (type) {
      case "text":
        return textParts(block.text);
      case "thinking":
      case "reasoning":
        return { type: "thinking", text: stringOf(block[type]) };
      case "reasoning_content":
        return { type: "thinking", text: stringOf(fieldsOf(block.reasoningText).text) };
      case "image_url":
        return mediaPart("image/*", fieldsOf(block.image_url).url ?? block.image_url);
      case "image":
      case "audio":
      case "video":
        return mediaPart(declared || `${type}/*`, data);
      case "file":
      case "document":
      case "media":
        return mediaPart(declared || "application/pdf", data ?? fieldsOf(block.file).file_data);
      case "text-plain":
        return textFilePart("text/plain", stringOf(block.text ?? block.data));
      default:
        return undefined;
    }
  },
};

/** A message's fields, and how to make a changed one in the same shape. */
interface Opened {
  readonly type: string;
  readonly fields: Fields;
  readonly close: (fields: Fields) => unknown;
}

const isInstance = (raw: unknown): raw is Fields => fieldsOf(raw).lc_serializable === true;
const isSerialized = ({ lc, kwargs }: Fields): boolean => lc === 1 && isFields(kwargs);

function construct(like: object, fields: Fields): unknown {
  return Reflect.construct(like.constructor, [withoutFields(fields, "lc_serializable", "lc_kwargs", "lc_namespace")]);
}

/** A message is an instance of its class, that as JSON, its stored form `{ type, data }`, or a plain object. */
function open(raw: unknown): Opened {
  const outer = fieldsOf(raw);
  const within = (key: string, type: string): Opened => ({
    type,
    fields: fieldsOf(outer[key]),
    close: (fields) => withField(outer, key, fields),
  });
  if (isSerialized(outer)) {
    const name = stringOf(listOf(outer.id).at(-1));
    return within("kwargs", name.replace(/Message(?:Chunk)?$/, "").toLowerCase());
  }
  if (typeof outer.type === "string" && isFields(outer.data)) return within("data", outer.type);
  const type = typeof outer.type === "string" ? outer.type : messageFields("langchain", raw).role;
  return {
    type,
    fields: outer,
    close: (fields) => (fields !== raw && isInstance(raw) ? construct(raw, fields) : fields),
  };
}

function roleOf({ type, fields }: Opened): Role {
  const isChatMessage = type === "generic" || type === "chat";
  return isChatMessage ? (ROLES.get(stringOf(fields.role)) ?? "user") : (ROLES.get(type) ?? "foreign");
}

function readCall(call: unknown): Part {
  const { id, name, args } = fieldsOf(call);
  return { type: "call", id: stringOf(id), name: stringOf(name), input: args ?? {} };
}

function mapCallBlock(block: Fields, rewrite: Rewrite): Fields {
  if (!CALL_BLOCKS.test(stringOf(block.type))) return block;
  if (isFields(block.functionCall)) {
    const { functionCall: call } = block;
    return withField(block, "functionCall", withField(call, "args", mapInput(call.args, rewrite)));
  }
  const key = "input" in block ? "input" : "args";
  return withField(block, key, mapArguments(block[key], rewrite));
}

/** OpenAI's integration keeps the reply as it came too, and would send that in place of the changed one. */
function withoutWireCopies(fields: Fields): Fields {
  const drop = (from: Fields, holder: string, key: string): Fields =>
    isFields(from[holder]) ? withField(from, holder, withoutFields(from[holder], key)) : from;
  return drop(drop(fields, "additional_kwargs", "tool_calls"), "response_metadata", "output");
}

function isSignedThinking({ type, signature, reasoningText, redactedContent }: Fields): boolean {
  if (type === "reasoning_content") return Boolean(fieldsOf(reasoningText).signature || redactedContent);
  return type === "redacted_thinking" || ((type === "thinking" || type === "reasoning") && Boolean(signature));
}

export const langChainCodec: Codec = {
  format: "langchain",
  closesAbandonedCalls: false,

  read(raw) {
    const opened = open(raw);
    const { type, fields } = opened;
    const role = roleOf(opened);
    const content = readContent(dialect, fields.content);
    if (role === "tool") return { role, parts: resultParts(fields.tool_call_id, content, fields.status === "error") };
    if (role !== "assistant") {
      const sender = stringOf(fields.name);
      return { role, parts: content, ...(type === "function" ? { injected: true } : sender && { sender }) };
    }
    const thought = stringOf(fieldsOf(fields.additional_kwargs).reasoning_content);
    const isShown = content.some((part) => part.type === "thinking");
    const thinking: Part[] = thought && !isShown ? [{ type: "thinking", text: thought }] : [];
    return { role, parts: [...thinking, ...content, ...listOf(fields.tool_calls).map(readCall)] };
  },

  write: (role, content) => ({ type: role === "user" ? "human" : "ai", content }),

  mapText(raw, rewrite) {
    const opened = open(raw);
    const { fields, close } = opened;
    if (roleOf(opened) === "tool") {
      return close(withField(fields, "content", mapResult(dialect, fields.content, fields.tool_call_id, rewrite)));
    }
    const content = mapProse(dialect, fields.content, rewrite, (block) => mapCallBlock(block, rewrite));
    const calls = mapObjects(fields.tool_calls, (call) => withField(call, "args", mapInput(call.args, rewrite)));
    const changed = withField(withField(fields, "content", content), "tool_calls", calls);
    return changed === fields ? raw : close(withoutWireCopies(changed));
  },

  replaceMedia(raw, note) {
    const { fields, close } = open(raw);
    return close(withField(fields, "content", noteMedia(dialect, fields.content, note)));
  },

  stripThinking(raw) {
    const { fields, close } = open(raw);
    const content = mapObjects(fields.content, (block) => (isSignedThinking(block) ? undefined : block));
    if (content === fields.content) return raw;
    const left = remnant(langChainCodec, raw, { ...fields, type: "ai", content });
    return left === undefined ? undefined : close({ ...fields, content: fieldsOf(left).content });
  },

  stripCitations(raw) {
    const { fields, close } = open(raw);
    return close(withField(fields, "content", mapObjects(fields.content, withoutCitations)));
  },
};

export function isLangChainMessage(message: Fields): boolean {
  if (isSerialized(message)) return listOf(message.id).includes("messages");
  return TYPES.test(stringOf(message.type)) && ("content" in message || "content" in fieldsOf(message.data));
}

/** Gives a checkpoint the shape of the user's own messages, so that a list of instances stays one. */
export function inShapeOf(originals: readonly unknown[], raw: unknown): unknown {
  const isPlain = (message: unknown): boolean => !isInstance(message) && open(message).fields === message;
  if (!isPlain(raw) || open(raw).type !== "human") return raw;
  const like = originals.find((original) => open(original).type === "human");
  return like === undefined || isPlain(like) ? raw : open(like).close(withoutFields(fieldsOf(raw), "type"));
}
