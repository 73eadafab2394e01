import type { Codec } from "../conversation/codec.ts";
import type { Part, Role } from "../conversation/message.ts";
import { mapInput, opaquePart, type Rewrite, refusal, resultParts, textParts } from "./content.ts";
import { type Fields, fieldsOf, isFields, listOf, mapObjects, stringOf, withField } from "./fields.ts";
import { mediaPart } from "./media.ts";

/** A content with no role is the user's. Older clients send results under the role `function`. */
const ROLES = new Map<unknown, Role>([
  ["", "user"],
  ["user", "user"],
  ["function", "user"],
  ["tool", "user"],
  ["model", "assistant"],
  ["system", "system"],
]);

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** Google's APIs take every field in snake case too. This is the spelling that `fields` uses. */
export function spelling(fields: Fields, name: string): string {
  if (name in fields) return name;
  return snakeCase(name) in fields ? snakeCase(name) : name;
}

export const field = (fields: unknown, name: string): unknown => fieldsOf(fields)[spelling(fieldsOf(fields), name)];

export const geminiRole = (content: unknown): Role => ROLES.get(fieldsOf(content).role ?? "") ?? "foreign";

/** The API takes a single value wherever it takes a list. */
export const repeated = (value: unknown): readonly unknown[] => (isFields(value) ? [value] : listOf(value));

function contentFields(raw: unknown): Fields {
  if (!isFields(raw)) throw refusal("gemini", "it must be an object");
  // A reply that was stopped before its first part has only its role.
  const isEmptyReply = raw.role === "model" && raw.parts == null && !("content" in raw);
  if (!isEmptyReply && !Array.isArray(raw.parts) && !isFields(raw.parts)) throw refusal("gemini", 'it has no "parts"');
  if (!repeated(raw.parts).every(isFields)) throw refusal("gemini", "each of its parts must be an object");
  return raw;
}

function mapParts(holder: Fields, change: (part: Fields) => Fields): Fields {
  return withField(holder, "parts", isFields(holder.parts) ? change(holder.parts) : mapObjects(holder.parts, change));
}

/** A response is an object, which nearly always wraps one text, as `{ output }` or `{ error }` does. */
function wrappedText(response: unknown): [key: string, text: string] | undefined {
  const [only, ...others] = Object.entries(fieldsOf(response));
  return only && others.length === 0 && typeof only[1] === "string" ? [only[0], only[1]] : undefined;
}

const responseText = (response: unknown): string => wrappedText(response)?.[1] ?? JSON.stringify(response ?? {});

function readMedia(part: Fields): Part | undefined {
  const file = field(part, "inlineData") ?? field(part, "fileData");
  if (!isFields(file)) return undefined;
  return mediaPart(stringOf(field(file, "mimeType")) || "application/octet-stream", file.data);
}

/** Calls pair with results by name and order. Ids are optional, and clients make one up for the result alone. */
function readPart(part: Fields): Part | Part[] {
  const call = field(part, "functionCall");
  if (isFields(call))
    return { type: "call", id: stringOf(call.name), name: stringOf(call.name), input: call.args ?? {} };
  const result = field(part, "functionResponse");
  if (isFields(result)) {
    const media = repeated(result.parts).flatMap((inner) => readMedia(fieldsOf(inner)) ?? []);
    const isError = Boolean(fieldsOf(result.response).error);
    return resultParts(result.name, [...textParts(responseText(result.response)), ...media], isError);
  }
  if (typeof part.text === "string") return part.thought ? { type: "thinking", text: part.text } : textParts(part.text);
  return readMedia(part) ?? opaquePart(part, Object.keys(part)[0]);
}

/** A streamed reply reads the same whether or not its client has joined the pieces of its text. */
function joinText(parts: readonly Part[]): Part[] {
  const joined: Part[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (last?.type === "text" && part.type === "text")
      joined[joined.length - 1] = { ...last, text: last.text + part.text };
    else joined.push(part);
  }
  return joined;
}

function mapResponse(result: Fields, rewrite: Rewrite): Fields {
  const before = responseText(result.response);
  const text = rewrite(before, { kind: "result", callId: stringOf(result.name) });
  if (text === before) return result;
  const key = wrappedText(result.response)?.[0] ?? (fieldsOf(result.response).error ? "error" : "output");
  return { ...result, response: { [key]: text } };
}

function mapPart(part: Fields, rewrite: Rewrite): Fields {
  const call = field(part, "functionCall");
  if (isFields(call)) {
    return withField(part, spelling(part, "functionCall"), withField(call, "args", mapInput(call.args, rewrite)));
  }
  const result = field(part, "functionResponse");
  if (isFields(result)) return withField(part, spelling(part, "functionResponse"), mapResponse(result, rewrite));
  if (part.thought || !stringOf(part.text)) return part;
  return withField(part, "text", rewrite(stringOf(part.text), { kind: "text" }));
}

/** A result's own parts can hold only media, so there the note joins the response. */
function withoutMedia(part: Fields, note: string): Fields {
  if (readMedia(part)) return { text: note };
  const { parts, ...result } = fieldsOf(field(part, "functionResponse"));
  if (repeated(parts).length === 0) return part;
  return { ...part, [spelling(part, "functionResponse")]: mapResponse(result, (text) => `${text}\n${note}`) };
}

/** The `contents` of Google's `generateContent`. */
export const geminiCodec: Codec = {
  format: "gemini",
  closesAbandonedCalls: false,

  read(raw) {
    const content = contentFields(raw);
    const blocks = repeated(content.parts).map(fieldsOf);
    const role = geminiRole(content);
    const onlyResults = blocks.length > 0 && blocks.every((part) => field(part, "functionResponse"));
    const parts = blocks.flatMap(readPart);
    if (role === "assistant") return { role, parts: joinText(parts) };
    return { role: role === "user" && onlyResults ? "tool" : role, parts };
  },

  write: (role, text) => ({ role: role === "assistant" ? "model" : role, parts: [{ text }] }),
  mapText: (raw, rewrite) => mapParts(contentFields(raw), (part) => mapPart(part, rewrite)),
  replaceMedia: (raw, note) => mapParts(contentFields(raw), (part) => withoutMedia(part, note)),
  // A thought signature covers no earlier message, and a call that has lost its own is refused.
  stripThinking: (raw) => raw,
};
