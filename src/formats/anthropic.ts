import type { Codec } from "../conversation/codec.ts";
import type { MediaPart, Part, Role } from "../conversation/message.ts";
import {
  type Dialect,
  mapInput,
  mapProse,
  mapResult,
  messageFields,
  noteMedia,
  readContent,
  remnant,
  resultParts,
  textParts,
} from "./content.ts";
import { type Fields, fieldsOf, listOf, mapObjects, stringOf, withField, withoutFields } from "./fields.ts";
import { mediaPart, textFilePart } from "./media.ts";

function readMedia(block: Fields): MediaPart {
  const source = fieldsOf(block.source);
  if (source.type === "text") return textFilePart("text/plain", stringOf(source.data));
  if (source.type === "content") return textFilePart("text/plain", JSON.stringify(source.content ?? ""));
  return mediaPart(
    stringOf(source.media_type) || (block.type === "image" ? "image/*" : "application/pdf"),
    source.data,
  );
}

function readResult(block: Fields): Part[] {
  const isError = block.is_error === true || block.status === "failed";
  const [result, ...others] = resultParts(block.tool_use_id, readContent(dialect, block.content), isError);
  return [block.status === "running" ? { ...result, running: true } : result, ...others];
}

const dialect: Dialect = {
  format: "anthropic",
  textType: "text",
  readBlock(block) {
    switch (block.type) {
      case "text":
        return textParts(block.text);
      case "thinking":
        return { type: "thinking", text: stringOf(block.thinking) };
      case "tool_use":
        return { type: "call", id: stringOf(block.id), name: stringOf(block.name), input: block.input ?? {} };
      case "tool_result":
        return readResult(block);
      case "image":
      case "document":
        return readMedia(block);
      default:
        return undefined;
    }
  },
};

/** Some compatible servers report a tool that they ran themselves as a plain result inside the reply. */
const replyDialect: Dialect = {
  ...dialect,
  readBlock: (block) => (block.type === "tool_result" ? undefined : dialect.readBlock(block)),
};

const isResult = (message: Fields, block: Fields): boolean =>
  block.type === "tool_result" && message.role !== "assistant";

function roleOf({ role, content }: Fields): Role {
  if (role === "assistant" || role === "system") return role;
  if (role !== "user") return "foreign";
  const blocks = listOf(content);
  return blocks.length > 0 && blocks.every((block) => fieldsOf(block).type === "tool_result") ? "tool" : "user";
}

export function withoutCitations(block: Fields): Fields {
  const kept = mapObjects(block.citations, (cited) =>
    "document_index" in cited || "search_result_index" in cited ? undefined : cited,
  );
  if (kept === block.citations) return block;
  return listOf(kept).length > 0 ? { ...block, citations: kept } : withoutFields(block, "citations");
}

export const anthropicCodec: Codec = {
  format: "anthropic",
  closesAbandonedCalls: false,

  read(raw) {
    const message = messageFields("anthropic", raw);
    return {
      role: roleOf(message),
      parts: readContent(message.role === "assistant" ? replyDialect : dialect, message.content),
    };
  },

  write: (role, text) => ({ role, content: text }),

  mapText(raw, rewrite) {
    const message = messageFields("anthropic", raw);
    const content = mapProse(dialect, message.content, rewrite, (block) => {
      if (block.type === "tool_use") return withField(block, "input", mapInput(block.input, rewrite));
      if (!isResult(message, block)) return block;
      return withField(block, "content", mapResult(dialect, block.content, block.tool_use_id, rewrite));
    });
    return withField(message, "content", content);
  },

  replaceMedia(raw, note) {
    const message = messageFields("anthropic", raw);
    const content = noteMedia(dialect, message.content, note, (block) =>
      isResult(message, block) ? withField(block, "content", noteMedia(dialect, block.content, note)) : block,
    );
    return withField(message, "content", content);
  },

  stripThinking(raw) {
    const message = messageFields("anthropic", raw);
    const content = mapObjects(message.content, (block) =>
      block.type === "thinking" || block.type === "redacted_thinking" ? undefined : block,
    );
    return remnant(anthropicCodec, raw, withField(message, "content", content));
  },

  stripCitations(raw) {
    const message = messageFields("anthropic", raw);
    return withField(message, "content", mapObjects(message.content, withoutCitations));
  },
};
