import { callPart, imagePart, message, partsOf, resultPart, roleOf, textPart, toolPart } from "../parts.ts";
import type { Answer, Message, Protocol, ProviderRequest } from "../types.ts";

const ROLES = { system: "system", user: "user", assistant: "assistant" };

/** Call ids are optional in this API, so calls and results pair by position. */
const ANY_CALL = "call";

export function readOllamaMessage({ role, content, images, tool_calls }): Message {
  const parts = [...partsOf(content, (block) => textPart(block.text)), ...(images ?? []).map(imagePart)];
  if (role === "tool") return message("tool", [resultPart(ANY_CALL, parts)]);
  const calls = (tool_calls ?? []).map((call) => callPart(ANY_CALL, call.function.name, call.function.arguments));
  return message(roleOf(role, ROLES), [...parts, ...calls]);
}

const line = ({ model }: ProviderRequest, fields: object): object => ({
  model,
  created_at: "2026-01-01T00:00:00Z",
  message: { role: "assistant", content: "", ...fields },
  done: false,
});

const callsOf = ({ calls }: Answer): object[] | undefined =>
  calls.length > 0 ? calls.map(({ id, name, input }) => ({ id, function: { name, arguments: input } })) : undefined;

const ending = ({ stop }: Answer, { tokens, outputTokens }: ProviderRequest): object => ({
  done: true,
  done_reason: stop === "end" || stop === "tools" ? "stop" : "length",
  prompt_eval_count: tokens,
  eval_count: outputTokens,
});

export const ollama: Protocol = {
  name: "ollama",
  path: /\/api\/chat$/,
  caching: "automatic",
  framing: "lines",
  read: (body) => ({
    model: body.model,
    stream: body.stream !== false,
    tools: (body.tools ?? []).map((tool) => toolPart(tool.function.name, tool)),
    system: [],
    messages: body.messages.map(readOllamaMessage),
    maxOutput: body.options?.num_predict > 0 ? body.options.num_predict : undefined,
  }),
  overflow: () => ({ message: "the input length exceeds the context length" }),
  outputCap: (requested, cap, model) =>
    `max_tokens (${requested}) exceeds model's maximum output tokens (${cap}) for model ${model}`,
  error: ({ message }) => ({ error: message }),
  write: (answer, request) => ({
    ...line(request, { content: answer.text, thinking: answer.thinking?.text, tool_calls: callsOf(answer) }),
    ...ending(answer, request),
  }),
  *stream(answer, request) {
    yield "opened";
    if (answer.thinking) yield line(request, { thinking: answer.thinking.text });
    for (const content of answer.pieces) yield* ["piece", line(request, { content })];
    if (answer.calls.length > 0) yield line(request, { tool_calls: callsOf(answer) });
    yield* ["closing", { ...line(request, {}), ...ending(answer, request) }];
  },
};
