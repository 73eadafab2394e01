import type { Codec, Format } from "../conversation/codec.ts";
import type { MediaPart, OpaquePart, Part, ResultPart } from "../conversation/message.ts";
import { ThroughlineError } from "../error.ts";
import { type Fields, isFields, mapObjects, mapStrings, stringOf, withField } from "./fields.ts";

export type Rewrite = Parameters<Codec["mapText"]>[1];

/** How one format spells the blocks of a `content` list. Every format also allows a bare string in its place. */
export interface Dialect {
  readonly format: Format;
  /** The `type` of a text block that we write. */
  readonly textType: string;
  /** The reading of one block, or undefined to carry it as opaque. */
  readBlock(block: Fields): Part | Part[] | undefined;
}

const CACHE_MARKERS = ["cache_control", "prompt_cache_breakpoint"];

export function refusal(format: Format, reason: string): ThroughlineError {
  return new ThroughlineError("invalid_input", `Not a message of the ${format} format: ${reason}.`);
}

export function messageFields(format: Format, raw: unknown): Fields & { readonly role: string } {
  if (!isFields(raw)) throw refusal(format, "it must be an object");
  if (typeof raw.role !== "string") throw refusal(format, 'it has no "role"');
  // Gemini's contents and the AI SDK's UI messages would otherwise read as empty.
  if ("parts" in raw && !("content" in raw)) throw refusal(format, 'it has "parts" in place of "content"');
  return raw as Fields & { role: string };
}

/** Clients move cache markers and drop nulls between requests, so neither counts towards the size. */
export function opaquePart(block: Fields, kind: string = stringOf(block.type) || "unknown"): OpaquePart {
  const stable = Object.entries(block).filter(([key, value]) => value !== null && !CACHE_MARKERS.includes(key));
  return { type: "opaque", kind, size: JSON.stringify(Object.fromEntries(stable)).length };
}

/** No part for empty text, which clients spell as "", null or nothing. */
export function textParts(text: unknown): Part[] {
  return typeof text === "string" && text !== "" ? [{ type: "text", text }] : [];
}

/** Formats put a file's name on the block, or one level down. */
function withName(media: MediaPart, block: Fields): MediaPart {
  const holders = [block, block.file, block.source, block.image_url].filter(isFields);
  const name = ["filename", "title", "file_id", "file_url", "url", "image_url"]
    .flatMap((key) => holders.map((holder) => stringOf(holder[key])))
    .find((value) => value !== "" && !value.startsWith("data:"));
  return name ? { ...media, name } : media;
}

export function readContent(dialect: Dialect, content: unknown): Part[] {
  if (content === undefined || content === null || typeof content === "string") return textParts(content);
  if (!Array.isArray(content)) throw refusal(dialect.format, "its content must be text or a list of blocks");
  return content.flatMap((block) => {
    if (!isFields(block)) throw refusal(dialect.format, "each block of its content must be an object");
    const read = dialect.readBlock(block);
    if (read) return !Array.isArray(read) && read.type === "media" ? withName(read, block) : read;
    // Bedrock's Converse names a block by its key, so its text would pass for an unknown block and be lost.
    if (block.type === undefined && ["text", "toolUse", "toolResult"].some((key) => key in block)) {
      throw refusal(dialect.format, 'a block of its content has no "type"');
    }
    return opaquePart(block);
  });
}

/** One result that holds all the text among `parts`, followed by the others. */
export function resultParts(callId: unknown, parts: Part[], isError: boolean): [ResultPart, ...Part[]] {
  const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
  return [{ type: "result", callId: stringOf(callId), text, isError }, ...parts.filter((part) => part.type !== "text")];
}

function reads(dialect: Dialect, block: Fields, type: Part["type"]): boolean {
  const read = dialect.readBlock(block);
  return (Array.isArray(read) ? read[0] : read)?.type === type;
}

const textKey = (block: Fields): string => (block.type === "refusal" ? "refusal" : "text");

/** Rewrites the prose of a content value, and hands every other block to `other`. */
export function mapProse(
  dialect: Dialect,
  content: unknown,
  rewrite: Rewrite,
  other: (block: Fields) => Fields = (block) => block,
): unknown {
  if (typeof content === "string") return content && rewrite(content, { kind: "text" });
  return mapObjects(content, (block) => {
    if (!reads(dialect, block, "text")) return other(block);
    return withField(block, textKey(block), rewrite(stringOf(block[textKey(block)]), { kind: "text" }));
  });
}

/** Rewrites a result's content as one text. If it changes, it takes the place of the first text block. */
export function mapResult(dialect: Dialect, content: unknown, callId: unknown, rewrite: Rewrite): unknown {
  const [result] = resultParts(callId, readContent(dialect, content), false);
  const text = rewrite(result.text, { kind: "result", callId: result.callId });
  if (text === result.text) return content;
  if (!Array.isArray(content)) return text;
  const isText = (block: Fields): boolean => reads(dialect, block, "text");
  const merged = content.filter(isText).reduce((all, block) => Object.assign(all, block), { type: dialect.textType });
  return content
    .filter((block) => !isText(block))
    .toSpliced(Math.max(0, content.findIndex(isText)), 0, { ...merged, text });
}

export function mapInput(input: unknown, rewrite: Rewrite): unknown {
  return mapStrings(input, (text) => rewrite(text, { kind: "argument" }));
}

/** Call arguments that travel as a JSON string. Models do write broken ones, which read as the string itself. */
export function parseArguments(text: unknown): unknown {
  if (typeof text !== "string") return text ?? {};
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Takes arguments as a JSON string or as a value, and returns them in the same form. */
export function mapArguments(text: unknown, rewrite: Rewrite): unknown {
  const input = parseArguments(text);
  const mapped = mapInput(input, rewrite);
  if (mapped === input) return text;
  return input === text ? mapped : JSON.stringify(mapped);
}

/** Puts a note in place of each media block, and hands every other block to `other`. */
export function noteMedia(
  dialect: Dialect,
  content: unknown,
  note: string,
  other: (block: Fields) => Fields = (block) => block,
): unknown {
  return mapObjects(content, (block) => {
    if (!reads(dialect, block, "media")) return other(block);
    const markers = Object.entries(block).filter(([key]) => CACHE_MARKERS.includes(key));
    return { type: dialect.textType, text: note, ...Object.fromEntries(markers) };
  });
}

/** What is left of a message that lost thinking, or undefined if an API would refuse it as empty. */
export function remnant(codec: Codec, before: unknown, after: Fields): unknown {
  if (after === before) return before;
  const isBlank = (block: Fields): boolean => block.type === "text" && stringOf(block.text).trim() === "";
  const left = withField(
    after,
    "content",
    mapObjects(after.content, (block) => (isBlank(block) ? undefined : block)),
  );
  const canSend = (part: Part): boolean => (part.type === "text" ? part.text.trim() !== "" : part.type !== "thinking");
  return codec.read(left).parts.some(canSend) ? left : undefined;
}
