import { callPart, imagePart, message, partsOf, resultPart, roleOf, textPart, toolPart } from "../parts.ts";
import type { Answer, Failure, Message, Part, Protocol, ProviderRequest } from "../types.ts";
import { missingThoughtSignature, signsCalls } from "./gemini.ts";

const ROLES = { system: "system", developer: "system", user: "user", assistant: "assistant", function: "user" };
const FINISH = { end: "stop", tools: "tool_calls", length: "length", model_context_window_exceeded: "length" };

function readBlock(block): Part {
  if (block.type === "text" || block.type === "refusal") return textPart(block[block.type]);
  if (["image_url", "input_audio", "file"].includes(block.type)) return imagePart(block[block.type]);
  throw new TypeError(`'${block.type}' is not a type of content`);
}

function readCall(call): Part {
  const { name, arguments: json, input } = call.function ?? call.custom;
  return { ...callPart(call.id, name, json ?? input), signature: call.extra_content?.google?.thought_signature };
}

export function readChatMessages(messages): Message[] {
  return messages.map(({ role, content, tool_calls, tool_call_id }) => {
    const parts = partsOf(content, readBlock);
    if (role === "tool") return message("tool", [resultPart(tool_call_id, parts)]);
    return message(roleOf(role, ROLES), [...parts, ...(tool_calls ?? []).map(readCall)]);
  });
}

export function openaiError({ status, message, code }: Failure): { error: object } {
  const type = status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
  const usualCode = { 401: "invalid_api_key", 429: "rate_limit_exceeded" }[status];
  return { error: { message, type, param: null, code: code ?? usualCode ?? null } };
}

const usageOf = ({ tokens, cachedTokens, outputTokens }: ProviderRequest): object => ({
  prompt_tokens: tokens,
  completion_tokens: outputTokens,
  total_tokens: tokens + outputTokens,
  prompt_tokens_details: { cached_tokens: cachedTokens },
});

const callsOf = ({ calls, serial }: Answer, model: string): object[] =>
  calls.map(({ id, name, input }, index) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
    ...(index === 0 && signsCalls(model) && { extra_content: { google: { thought_signature: `thought${serial}` } } }),
  }));

export const openaiChat: Protocol = {
  name: "openai-chat",
  path: /\/chat\/completions$/,
  caching: "automatic",
  framing: "data",
  read: (body) => ({
    model: body.model,
    stream: body.stream === true,
    tools: (body.tools ?? []).map((tool) => toolPart((tool.function ?? tool.custom)?.name ?? tool.type, tool)),
    system: [],
    messages: readChatMessages(body.messages),
    maxOutput: body.max_completion_tokens ?? body.max_tokens ?? undefined,
  }),
  check(prompt, { body }) {
    if (body.stream_options && !prompt.stream)
      return "The 'stream_options' parameter is only allowed when 'stream' is enabled.";
    if (body.tool_choice && prompt.tools.length === 0)
      return "Invalid value for 'tool_choice': 'tool_choice' is only allowed when 'tools' are specified.";
    if ((body.thinking?.budget_tokens ?? body.reasoning?.max_tokens) >= prompt.maxOutput)
      return "`max_tokens` must be greater than `thinking.budget_tokens`.";
    if (/^gpt-5/.test(prompt.model) && body.max_tokens !== undefined)
      return "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
    const noCalls = body.messages.findIndex(({ tool_calls }) => tool_calls?.length === 0);
    if (noCalls >= 0) return `Invalid 'messages[${noCalls}].tool_calls': empty array.`;
    const empty = body.messages.findIndex((sent) => (sent.content ?? sent.tool_calls ?? sent.refusal ?? null) === null);
    if (empty >= 0) return `Invalid value for 'messages[${empty}].content': expected a string, got null.`;
    return missingThoughtSignature(prompt);
  },
  overflow: ({ input, output, window }) => ({
    code: "context_length_exceeded",
    message: `This model's maximum context length is ${window} tokens. However, ${
      output > 0
        ? `you requested ${input + output} tokens (${input} in the messages, ${output} in the completion). Please reduce the length of the messages or completion.`
        : `your messages resulted in ${input} tokens. Please reduce the length of the messages.`
    }`,
  }),
  outputCap: (requested, cap) =>
    `max_tokens is too large: ${requested}. This model supports at most ${cap} completion tokens, whereas you provided ${requested}.`,
  error: openaiError,
  write: (answer, request) => ({
    id: `chatcmpl-${answer.serial}`,
    object: "chat.completion",
    created: 1,
    model: request.model,
    choices: [
      {
        index: 0,
        message: {
          role: "assistant",
          content: answer.text || (answer.calls.length > 0 ? null : ""),
          reasoning_content: answer.thinking?.text,
          tool_calls: answer.calls.length > 0 ? callsOf(answer, request.model) : undefined,
        },
        finish_reason: FINISH[answer.stop],
      },
    ],
    usage: usageOf(request),
  }),
  *stream(answer, request) {
    const head = { id: `chatcmpl-${answer.serial}`, object: "chat.completion.chunk", created: 1, model: request.model };
    const chunk = (delta: object, finish_reason = null): object => ({
      ...head,
      choices: [{ index: 0, delta, finish_reason }],
    });
    yield* [chunk({ role: "assistant", content: "" }), "opened"];
    if (answer.thinking) yield chunk({ reasoning_content: answer.thinking.text });
    for (const content of answer.pieces) yield* ["piece", chunk({ content })];
    for (const [index, call] of callsOf(answer, request.model).entries()) {
      yield chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] });
      yield chunk({ tool_calls: [{ index, function: { arguments: call.function.arguments } }] });
    }
    yield* ["closing", chunk({}, FINISH[answer.stop])];
    if (request.body.stream_options?.include_usage) yield { ...head, choices: [], usage: usageOf(request) };
    yield "[DONE]";
  },
};
