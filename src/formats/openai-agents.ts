import type { Codec } from "../conversation/codec.ts";
import type { Part } from "../conversation/message.ts";
import { type Dialect, mapProse, mapResult, noteMedia, opaquePart, readContent, resultParts } from "./content.ts";
import { type Fields, fieldsOf, isFields, listOf, stringOf, withField, withoutFields } from "./fields.ts";
import { mediaPart } from "./media.ts";
import { readTextBlock, openAiResponsesCodec as responses } from "./openai-responses.ts";

// The Agents SDK's items are the Responses API's, but for the spelling of call ids, function results and media.

const dataOf = (value: unknown): unknown => (isFields(value) ? (value.data ?? value.url) : value);

const dialect: Dialect = {
  format: "openai-agents",
  textType: "input_text",
  readBlock(block) {
    switch (block.type) {
      case "input_image":
      case "image":
        return mediaPart(stringOf(fieldsOf(block.image).mediaType) || "image/*", dataOf(block.image));
      case "input_file":
      case "file":
        return mediaPart(stringOf(fieldsOf(block.file).mediaType) || "application/pdf", dataOf(block.file));
      case "audio":
        return mediaPart("audio/*", block.audio);
      default:
        return readTextBlock(block);
    }
  },
};

const isMessage = ({ type = "message", role }: Fields): boolean => type === "message" && typeof role === "string";
const isResult = ({ type }: Fields): boolean => type === "function_call_result" || type === "program_output";

/** A result's output is text, one block, or a list of blocks. */
function blocksOf({ output }: Fields): unknown {
  return isFields(output) ? [output] : output;
}

function withOutput(item: Fields, change: (blocks: unknown) => unknown): Fields {
  const before = blocksOf(item);
  const after = change(before);
  if (after === before) return item;
  return { ...item, output: isFields(item.output) ? { ...fieldsOf(listOf(after)[0]), type: "text" } : after };
}

function asResponsesItem(raw: unknown): unknown {
  if (!isFields(raw) || !("callId" in raw)) return raw;
  const item = { ...raw, call_id: raw.callId };
  if (raw.type !== "computer_call_result") return item;
  const output = { type: "computer_screenshot", image_url: fieldsOf(raw.output).data };
  return { ...item, type: "computer_call_output", output };
}

function readReasoning({ content, rawContent, providerData }: Fields): Part[] {
  const pieces = listOf(listOf(rawContent).length > 0 ? rawContent : content);
  const { encryptedContent, encrypted_content: hidden = encryptedContent } = fieldsOf(providerData);
  const text = pieces.map((piece) => stringOf(fieldsOf(piece).text)).join("\n");
  return [{ type: "thinking", text }, ...(hidden ? [opaquePart({ type: "reasoning", content: hidden })] : [])];
}

function readResult(item: Fields): Part[] {
  return resultParts(item.callId, readContent(dialect, blocksOf(item)), item.status === "incomplete");
}

export const openAiAgentsCodec: Codec = {
  format: "openai-agents",
  closesAbandonedCalls: false,

  read(raw) {
    const item = fieldsOf(raw);
    if (isResult(item)) return { role: "tool", parts: readResult(item) };
    if (item.type === "reasoning") return { role: "assistant", parts: readReasoning(item) };
    if (item.type === "program") {
      const call = { id: stringOf(item.callId), name: "program", input: item.code };
      return { role: "assistant", parts: [{ type: "call", ...call }] };
    }
    const reading = responses.read(asResponsesItem(raw));
    if (item.type === "shell_call_output") {
      const isError = listOf(item.output).some((run) => fieldsOf(fieldsOf(run).outcome).exitCode !== 0);
      return { ...reading, parts: reading.parts.map((part) => (part.type === "result" ? { ...part, isError } : part)) };
    }
    return isMessage(item) ? { ...reading, parts: readContent(dialect, item.content) } : reading;
  },

  write: (role, text) =>
    role === "user"
      ? { type: "message", role, content: text }
      : { type: "message", role, status: "completed", content: [{ type: "output_text", text }] },

  mapText(raw, rewrite) {
    const item = fieldsOf(raw);
    if (isMessage(item)) return withField(item, "content", mapProse(dialect, item.content, rewrite));
    if (isResult(item)) {
      // A lone image or file has no text, and no room for any.
      if (isFields(item.output) && item.output.type !== "text") return raw;
      return withOutput(item, (blocks) => mapResult(dialect, blocks, item.callId, rewrite));
    }
    const before = asResponsesItem(raw);
    const after = responses.mapText(before, rewrite);
    return after === before ? raw : withoutFields(fieldsOf(after), "call_id");
  },

  replaceMedia(raw, note) {
    const item = fieldsOf(raw);
    if (isMessage(item)) return withField(item, "content", noteMedia(dialect, item.content, note));
    if (isResult(item)) return withOutput(item, (blocks) => noteMedia(dialect, blocks, note));
    if (item.type !== "computer_call_result") return raw;
    const { image_url: blank } = fieldsOf(fieldsOf(responses.replaceMedia(asResponsesItem(raw), note)).output);
    return withField(item, "output", withField(fieldsOf(item.output), "data", blank));
  },

  stripThinking(raw) {
    const { type, providerData } = fieldsOf(raw);
    const { anthropic, bedrock } = fieldsOf(providerData);
    return type === "reasoning" && (anthropic || bedrock) ? undefined : raw;
  },
};

export function isAgentsItem(item: Fields): boolean {
  if (typeof item.type === "string" && "callId" in item) return true;
  if (item.type === "reasoning") return Array.isArray(item.content) && !("summary" in item);
  const hasOwnMedia = ({ type, image, file }: Fields): boolean =>
    (type === "input_image" && image !== undefined) || (type === "input_file" && file !== undefined);
  return "providerData" in item || listOf(item.content).map(fieldsOf).some(hasOwnMedia);
}
