import type { Codec } from "../conversation/codec.ts";
import type { CallPart, Part, Role } from "../conversation/message.ts";
import { mapArguments, messageFields, parseArguments, refusal, resultParts, textParts } from "./content.ts";
import { type Fields, fieldsOf, isFields, listOf, mapObjects, stringOf, withField, withoutFields } from "./fields.ts";
import { mediaPart } from "./media.ts";

const ROLES: readonly Role[] = ["system", "user", "assistant", "tool"];

/** A result need name neither its call nor its tool, so all calls share one id and pair by order. */
const CALL_ID = "call";

function ollamaFields(raw: unknown): Fields {
  const message = messageFields("ollama", raw);
  if (typeof (message.content ?? "") !== "string") throw refusal("ollama", "its content must be text");
  return message;
}

function readCall(call: unknown): CallPart {
  const called = fieldsOf(call).function;
  if (!isFields(called)) throw refusal("ollama", 'each tool call must have a "function"');
  return { type: "call", id: CALL_ID, name: stringOf(called.name), input: parseArguments(called.arguments) };
}

/** The `messages` of Ollama's own `/api/chat`. */
export const ollamaCodec: Codec = {
  format: "ollama",
  // The server takes a call that has no result.
  closesAbandonedCalls: true,

  read(raw) {
    const message = ollamaFields(raw);
    const role = ROLES.find((known) => known === message.role) ?? "foreign";
    const said = [...textParts(message.content), ...listOf(message.images).map((data) => mediaPart("image/*", data))];
    if (role === "tool") return { role, parts: resultParts(CALL_ID, said, false) };
    const thinking: Part[] = stringOf(message.thinking) ? [{ type: "thinking", text: stringOf(message.thinking) }] : [];
    return { role, parts: [...thinking, ...said, ...listOf(message.tool_calls).map(readCall)] };
  },

  write: (role, text) => ({ role, content: text }),

  mapText(raw, rewrite) {
    const message = ollamaFields(raw);
    const before = stringOf(message.content);
    const isResult = message.role === "tool";
    const text = isResult
      ? rewrite(before, { kind: "result", callId: CALL_ID })
      : before && rewrite(before, { kind: "text" });
    const calls = mapObjects(message.tool_calls, (call) => {
      const called = fieldsOf(call.function);
      return withField(call, "function", withField(called, "arguments", mapArguments(called.arguments, rewrite)));
    });
    return withField(text === before ? message : { ...message, content: text }, "tool_calls", calls);
  },

  replaceMedia(raw, note) {
    const message = ollamaFields(raw);
    if (listOf(message.images).length === 0) return raw;
    return { ...withoutFields(message, "images"), content: [message.content, note].filter(Boolean).join("\n") };
  },

  // Its thinking is not signed.
  stripThinking: (raw) => raw,
};
