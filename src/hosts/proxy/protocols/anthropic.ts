import { randomUUID } from "node:crypto";
import { parseArguments } from "../../../formats/content.ts";
import { type Fields, fieldsOf, isFields, listOf, stringOf, withoutFields } from "../../../formats/fields.ts";
import { anthropicUsage } from "../../../formats/usage.ts";
import type { Completion } from "../../../models/summarizer.ts";
import { cutBy } from "../../stop-reasons.ts";
import { type Assembler, type EventKind, namedEvent, type Protocol } from "../protocol.ts";
import { serverSentEvents } from "../server-sent-events.ts";
import { cacheControl } from "./cache-markers.ts";
import { capIn, endUserIn, roleAndContent } from "./common.ts";

const CLIENT_TOOL = /^(?:custom$|bash_|text_editor_|computer_|browser_|memory_|wait_)/;
const TOOL_FIELDS = ["tools", "tool_choice", "mcp_servers", "container", "context_management"];
/** These hold tokens that are good only for the body that they were issued for. */
const ONE_BODY = ["resumption", "fallback_credit_token"];
const STOPS = new Map<unknown, Completion["stop"]>([
  ["end_turn", "end"],
  ["max_tokens", "length"],
  ["tool_use", "tool"],
]);
const ERROR_TYPES = new Map([
  [401, "authentication_error"],
  [403, "permission_error"],
  [413, "request_too_large"],
]);

const isSummary = (block: unknown): boolean => fieldsOf(block).type === "compaction";
const stated = (fields: unknown): Fields =>
  Object.fromEntries(Object.entries(fieldsOf(fields)).filter(([, value]) => value !== null));

function withInput({ partial_json: json, ...block }: Fields): Fields {
  const input = json && parseArguments(json);
  return isFields(input) ? { ...block, input } : block;
}

function assemble(): Assembler {
  let message: Fields = {};
  const blocks = new Map<unknown, Record<string, unknown>>();

  function extend(block: Record<string, unknown> | undefined, { type: _, citation, ...pieces }: Fields): void {
    if (!block) return;
    if (citation) block.citations = [...listOf(block.citations), citation];
    for (const [key, piece] of Object.entries(pieces)) block[key] = stringOf(block[key]) + stringOf(piece);
  }

  return {
    take(event): EventKind {
      switch (event.type) {
        case "message_start":
          // A call that the provider's own code makes arrives whole in this event.
          message = fieldsOf(event.message);
          return listOf(message.content).length > 0 ? "content" : "opening";
        case "content_block_start":
          blocks.set(event.index, { ...fieldsOf(event.content_block) });
          return fieldsOf(event.content_block).text === "" ? "opening" : "content";
        case "content_block_delta":
          extend(blocks.get(event.index), fieldsOf(event.delta));
          return "content";
        case "message_delta":
          // Its usage is a running total in which null means "as before".
          message = {
            ...message,
            ...stated(event.delta),
            context_management: event.context_management,
            usage: { ...stated(message.usage), ...stated(event.usage) },
          };
          return "closing";
        case "message_stop":
          return "last";
        default:
          return event.type === "error" || event.error ? "error" : "opening";
      }
    },
    body: () => ({
      ...message,
      content: [...listOf(message.content), ...[...blocks.values()].map(withInput)],
    }),
  };
}

function freeForm(body: Fields): Fields {
  const rest = withoutFields(body, "stop_sequences", "output_format", "output_config", ...ONE_BODY);
  const settings = withoutFields(fieldsOf(body.output_config), "format");
  return Object.keys(settings).length > 0 ? { ...rest, output_config: settings } : rest;
}

/**
 * A system message that has content must stand between a user's turn and the reply to it, so one that has lost its
 * place moves on to the next. One that was meant for its own turn only goes with that turn.
 */
function reordered(messages: readonly unknown[]): readonly unknown[] {
  const placed: unknown[] = [];
  const waiting: unknown[] = [];
  for (const message of messages) {
    const { role, content, clear_at: clearAt } = fieldsOf(message);
    if (role === "assistant") placed.push(...waiting.splice(0));
    if (role !== "system" || (stringOf(content) || listOf(content)).length === 0) placed.push(message);
    else if (clearAt !== "next_user_message" || placed.length > 0) waiting.push(message);
  }
  return [...placed, ...waiting];
}

export const anthropic: Protocol = {
  format: "anthropic",
  framing: serverSentEvents,
  shape: roleAndContent,
  caching: cacheControl,

  route({ pathname }) {
    if (/\/messages\/?$/.test(pathname)) return "turn";
    return /\/messages\/count_tokens\/?$/.test(pathname) ? "view" : undefined;
  },

  read(body) {
    const messages = Array.isArray(body.messages) ? body.messages : undefined;
    const compacted = messages?.some((message) => listOf(fieldsOf(message).content).some(isSummary));
    const edits = listOf(fieldsOf(body.context_management).edits);
    const whenFull = edits.some((edit) => stringOf(fieldsOf(edit).type).startsWith("compact"));
    const thinking = fieldsOf(body.thinking);
    return {
      messages,
      system: body.system,
      model: stringOf(body.model) || undefined,
      tools: body.tools,
      stream: body.stream === true,
      user: endUserIn(body),
      cap: capIn(body.max_tokens),
      capName: "max_tokens",
      history: body.thread ? "hidden" : compacted ? "compacted" : "whole",
      pinnedHistory: Boolean(body.thread),
      providerCompacts: body.compaction ? "now" : whenFull ? "when-full" : undefined,
      continues: Boolean(fieldsOf(body.resumption).token || body.fallback_credit_token),
      warmsCache: body.max_tokens === 0,
      acts:
        /^(?:any|tool)$/.test(stringOf(fieldsOf(body.tool_choice).type)) ||
        listOf(body.mcp_servers).length > 0 ||
        listOf(body.tools).some((tool) => !CLIENT_TOOL.test(stringOf(fieldsOf(tool).type) || "custom")),
      reasoning: thinking.type && thinking.type !== "disabled" ? Number(thinking.budget_tokens) || 0 : undefined,
    };
  },

  reordered,
  withMessages: (body, messages) => ({ ...body, messages }),
  withCap: (body, cap, name) => ({ ...body, [name]: cap }),
  freeForm,
  plain: (body, { system, prompt }) => ({
    ...withoutFields(freeForm(body), ...TOOL_FIELDS, "thinking", "cache_control"),
    system,
    messages: [{ role: "user", content: prompt }],
  }),
  assemble,

  readReply({ content, usage, stop_reason: reason, context_management: management }) {
    if (!Array.isArray(content) && !reason) return undefined;
    return {
      messages: [{ role: "assistant", content: listOf(content) }],
      cutBy: cutBy(reason),
      promptEdited: listOf(fieldsOf(management).applied_edits).length > 0,
      usage: anthropicUsage(usage),
      windowFull: reason === "model_context_window_exceeded",
      text: listOf(content)
        .map((block) => stringOf(fieldsOf(block).text))
        .join(""),
      stop: STOPS.get(reason) ?? "other",
    };
  },

  writeReply(text, { model }) {
    const usage = { input_tokens: 0, output_tokens: 0 };
    const stop = { stop_reason: "end_turn", stop_sequence: null };
    const head = { id: `msg_throughline_${randomUUID()}`, type: "message", role: "assistant", model, usage };
    return {
      body: { ...head, ...stop, content: [{ type: "text", text }] },
      events: [
        { type: "message_start", message: { ...head, ...stop, stop_reason: null, content: [] } },
        { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
        { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: stop, usage },
        { type: "message_stop" },
      ].map(namedEvent),
    };
  },

  writeError({ status, message }) {
    const type = ERROR_TYPES.get(status) ?? (status >= 500 ? "api_error" : "invalid_request_error");
    const body = { type: "error", error: { type, message } };
    return { body, event: namedEvent(body) };
  },
};
