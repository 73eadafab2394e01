import { type Fields, fieldsOf, isFields, listOf, stringOf, withoutFields } from "../../../formats/fields.ts";
import { ollamaUsage } from "../../../formats/usage.ts";
import { cutBy } from "../../stop-reasons.ts";
import { jsonLines } from "../json-lines.ts";
import type { Assembler, EventKind, Protocol } from "../protocol.ts";
import { capIn, roleAndContent } from "./common.ts";

function assemble(): Assembler {
  let ending: Fields = {};
  let content = "";
  let thinking = "";
  const calls: unknown[] = [];
  return {
    take(event): EventKind {
      if (event.error) return "error";
      const piece = fieldsOf(event.message);
      content += stringOf(piece.content);
      thinking += stringOf(piece.thinking);
      calls.push(...listOf(piece.tool_calls));
      if (!event.done) return piece.content || piece.thinking || piece.tool_calls ? "content" : "opening";
      ending = event;
      return "last";
    },
    body: () => ({
      ...ending,
      message: {
        role: "assistant",
        content,
        ...(thinking && { thinking }),
        ...(calls.length > 0 && { tool_calls: calls }),
      },
    }),
  };
}

/** The other options stay, since the server reloads a model whose `num_ctx` has changed. */
const freeForm = (body: Fields): Fields => ({
  ...withoutFields(body, "format"),
  options: withoutFields(fieldsOf(body.options), "stop", "num_predict"),
});

export const ollama: Protocol = {
  format: "ollama",
  framing: jsonLines,
  shape: {
    ...roleAndContent,
    withBlocks: (message, blocks) => ({ ...fieldsOf(message), content: blocks.map(({ text }) => text).join("\n") }),
  },

  route: ({ pathname }) => (/\/api\/chat\/?$/.test(pathname) ? "turn" : undefined),

  read: (body) => ({
    messages: Array.isArray(body.messages) ? body.messages : undefined,
    model: stringOf(body.model) || undefined,
    tools: body.tools,
    stream: body.stream !== false,
    window: capIn(fieldsOf(body.options).num_ctx),
    cap: capIn(fieldsOf(body.options).num_predict),
    capName: "num_predict",
    history: "whole",
    acts: false,
    reasoning: body.think ? 0 : undefined,
  }),

  withMessages: (body, messages) => ({ ...body, messages }),
  withCap: (body, cap, name) => ({ ...body, options: { ...fieldsOf(body.options), [name]: cap } }),
  withoutTruncation: (body) => (body.truncate === undefined ? { ...body, truncate: false } : body),
  freeForm,
  plain: (body, { system, prompt }) => ({
    ...withoutFields(freeForm(body), "tools"),
    // Left out, it would mean "think" to a model that can.
    think: false,
    messages: [
      { role: "system", content: system },
      { role: "user", content: prompt },
    ],
  }),
  assemble,

  readReply(body) {
    const { message, done_reason: reason = "stop" } = body;
    if (!isFields(message)) return undefined;
    const ended = reason === "stop" ? "end" : reason === "length" ? "length" : "other";
    return {
      messages: [message],
      usage: ollamaUsage(body),
      cutBy: cutBy(reason),
      text: stringOf(message.content),
      stop: listOf(message.tool_calls).length > 0 ? "tool" : ended,
    };
  },

  writeReply(content, { model }) {
    const head = { model, created_at: new Date().toISOString() };
    const ending = { done: true, done_reason: "stop", prompt_eval_count: 0, eval_count: 0 };
    const lines = [
      { ...head, message: { role: "assistant", content }, done: false },
      { ...head, message: { role: "assistant", content: "" }, ...ending },
    ];
    return {
      body: { ...head, message: { role: "assistant", content }, ...ending },
      events: lines.map((line) => ({ data: JSON.stringify(line) })),
    };
  },

  writeError: ({ message }) => ({ body: { error: message }, event: { data: JSON.stringify({ error: message }) } }),
};
