import { randomUUID } from "node:crypto";
import { type Fields, fieldsOf, isFields, listOf, stringOf, withoutFields } from "../../../formats/fields.ts";
import { chatUsage } from "../../../formats/usage.ts";
import { capNameFor } from "../../../models/output-cap.ts";
import type { Completion } from "../../../models/summarizer.ts";
import { cutBy } from "../../stop-reasons.ts";
import type { Assembler, EventKind, Protocol } from "../protocol.ts";
import { serverSentEvents } from "../server-sent-events.ts";
import { cacheControl } from "./cache-markers.ts";
import { capIn, endUserIn, roleAndContent } from "./common.ts";
import { forcesTool, openAiError, unixTime } from "./openai.ts";

const TOOL_FIELDS = ["tools", "tool_choice", "parallel_tool_calls", "functions", "function_call"];
/** Switches for searches and other work that OpenAI, xAI, OpenRouter and Qwen do on their side. */
const PROVIDER_TOOLS = ["web_search_options", "search_parameters", "plugins", "enable_search"];
const SHAPING = ["stop", "response_format", "n", "prediction", "logit_bias", "audio", "modalities"];
/** The same for llama.cpp and vLLM. */
const GRAMMARS = ["grammar", "json_schema", "guided_json", "guided_regex", "guided_choice", "structured_outputs"];
/** Fields that a delta repeats whole. Every other string arrives in pieces. */
const WHOLE = new Set(["role", "id", "type", "name", "format"]);
const STOPS = new Map<unknown, Completion["stop"]>([
  ["stop", "end"],
  ["length", "length"],
  ["tool_calls", "tool"],
  ["function_call", "tool"],
]);

function merged(whole: unknown, delta: unknown, key = ""): unknown {
  if (typeof delta === "string") return WHOLE.has(key) ? delta || whole : stringOf(whole) + delta;
  if (Array.isArray(delta))
    return key === "annotations" ? [...listOf(whole), ...delta] : delta.reduce(withItem, listOf(whole));
  if (!isFields(delta)) return delta ?? whole;
  const before = fieldsOf(whole);
  const changed = Object.entries(delta).map(([name, value]) => [name, merged(before[name], value, name)]);
  return { ...before, ...Object.fromEntries(changed) };
}

/**
 * A piece continues the item with its index. Some servers give every call the index 0, so a new id starts a new one.
 * Others give neither, and send each call whole.
 */
function withItem(items: readonly unknown[], piece: unknown): readonly unknown[] {
  const { index, id, function: called } = fieldsOf(piece);
  if (index === undefined && !id && fieldsOf(called).name) return [...items, piece];
  const at = items.findLastIndex((item) => fieldsOf(item).index === index && (!id || fieldsOf(item).id === id));
  return at < 0 ? [...items, piece] : items.with(at, merged(items[at], piece));
}

const hasContent = (delta: Fields): boolean =>
  Object.entries(delta).some(([key, value]) => key !== "role" && (Array.isArray(value) ? value.length > 0 : value));

function assemble(): Assembler {
  let message: unknown = { role: "assistant" };
  let reason: unknown;
  let usage: unknown;
  return {
    take(event): EventKind {
      const choices = listOf(event.choices).map(fieldsOf);
      if (event.error || event.object === "error" || choices.some(({ error }) => error)) return "error";
      const first = choices.find(({ index }) => !index);
      message = merged(message, first?.delta);
      reason = first?.finish_reason || reason;
      usage = event.usage ?? usage;
      if (choices.length === 0 && event.usage) return "usage";
      if (choices.some((choice) => choice.finish_reason)) return "closing";
      return choices.some(({ delta }) => hasContent(fieldsOf(delta))) ? "content" : "opening";
    },
    body() {
      const whole = fieldsOf(message);
      const calls = listOf(whole.tool_calls).map((call) => withoutFields(fieldsOf(call), "index"));
      const sendable = { ...withoutFields(whole, "tool_calls"), ...(calls.length > 0 && { tool_calls: calls }) };
      return { choices: [{ message: sendable, finish_reason: reason }], usage };
    },
  };
}

function capFieldOf(body: Fields): string {
  if (body.max_completion_tokens != null) return "max_completion_tokens";
  return body.max_tokens == null ? capNameFor(stringOf(body.model)) : "max_tokens";
}

/** Gateways take Anthropic's `thinking` and OpenRouter's `reasoning`, and Qwen has a field of its own. */
function reasoningIn(body: Fields): number | undefined {
  const { type, budget_tokens: budget } = fieldsOf(body.thinking);
  const thinks = body.reasoning_effort || body.reasoning || body.enable_thinking || (type && type !== "disabled");
  return thinks ? (capIn(budget ?? fieldsOf(body.reasoning).max_tokens ?? body.thinking_budget) ?? 0) : undefined;
}

/** A budget larger than a summary's cap would be refused. A switch that turns thinking off has to stay. */
const withoutBudget = (body: Fields): Fields =>
  reasoningIn(body) ? withoutFields(body, "thinking", "reasoning", "thinking_budget") : body;

const freeForm = (body: Fields): Fields =>
  withoutFields(body, ...SHAPING, ...GRAMMARS, "max_tokens", "max_completion_tokens");

export const openAiChat: Protocol = {
  format: "openai-chat",
  framing: serverSentEvents,
  shape: roleAndContent,
  caching: cacheControl,

  route: ({ pathname }) => (/\/chat\/completions\/?$/.test(pathname) ? "turn" : undefined),

  read: (body) => ({
    messages: Array.isArray(body.messages) ? body.messages : undefined,
    model: stringOf(body.model) || undefined,
    tools: body.tools ?? body.functions,
    stream: body.stream === true,
    user: endUserIn(body),
    cap: capIn(body[capFieldOf(body)]),
    capName: capFieldOf(body),
    history: "whole",
    acts:
      forcesTool(body.tool_choice ?? body.function_call) ||
      PROVIDER_TOOLS.some((field) => body[field]) ||
      listOf(body.tools).some((tool) => !/^(?:function|custom|)$/.test(stringOf(fieldsOf(tool).type))),
    reasoning: reasoningIn(body),
  }),

  withMessages: (body, messages) => ({ ...body, messages }),
  withCap: (body, cap, name) => ({ ...body, [name]: cap }),
  freeForm,
  plain: (body, { system, prompt }) => ({
    ...withoutFields(freeForm(withoutBudget(body)), ...TOOL_FIELDS, ...PROVIDER_TOOLS, "cache_control"),
    messages: [
      { role: "system", content: system },
      { role: "user", content: prompt },
    ],
  }),

  withUsage(body) {
    const options = fieldsOf(body.stream_options);
    if (body.stream !== true || options.include_usage) return body;
    return { ...body, stream_options: { ...options, include_usage: true } };
  },

  assemble,

  readReply({ choices, usage }) {
    const { message, error, finish_reason: reason } = fieldsOf(listOf(choices)[0]);
    if (!Array.isArray(choices) || error) return undefined;
    const { content, tool_calls: calls } = fieldsOf(message);
    return {
      messages: isFields(message) ? [{ role: "assistant", ...message }] : undefined,
      usage: chatUsage(usage),
      cutBy: cutBy(reason),
      windowFull: reason === "model_context_window_exceeded",
      text:
        stringOf(content) || listOf(content).reduce<string>((text, part) => text + stringOf(fieldsOf(part).text), ""),
      stop: listOf(calls).length > 0 ? "tool" : (STOPS.get(reason) ?? "other"),
    };
  },

  writeReply(content, { model, body: { stream_options: options } }) {
    const head = { id: `chatcmpl-throughline-${randomUUID()}`, created: unixTime(), model };
    const usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };
    const message = { role: "assistant", content };
    const chunks = [
      { choices: [{ index: 0, delta: message, finish_reason: null }] },
      { choices: [{ index: 0, delta: {}, finish_reason: "stop" }] },
      ...(fieldsOf(options).include_usage ? [{ choices: [], usage }] : []),
    ];
    return {
      body: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason: "stop" }], usage },
      events: [
        ...chunks.map((chunk) => ({ data: JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk }) })),
        { data: "[DONE]" },
      ],
    };
  },

  writeError(problem) {
    const body = { error: openAiError(problem) };
    return { body, event: { data: JSON.stringify(body) } };
  },
};
