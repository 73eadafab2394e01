import { callPart, imagePart, message, opaquePart, partsOf, resultPart, roleOf, textPart, toolPart } from "../parts.ts";
import type { Answer, Message, Part, Prompt, Protocol, ProviderRequest } from "../types.ts";

const ROLES = { system: "system", user: "user", assistant: "assistant" };
const STOP = { end: "end_turn", tools: "tool_use", length: "max_tokens" };
const ERROR_TYPES = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const markerOf = (control): string | undefined => (control ? (control.ttl ?? "5m") : undefined);

const citationsOf = ({ citations }): Part["citations"] =>
  citations
    .filter((cited) => "document_index" in cited)
    .map((cited) => ({ index: cited.document_index, title: cited.document_title ?? "" }));

function readUnmarked(block): Part {
  switch (block.type) {
    case "text":
      return block.citations ? { ...textPart(block.text), citations: citationsOf(block) } : textPart(block.text);
    case "image":
      return imagePart(block.source);
    case "document":
      return {
        ...(block.source?.type === "text" ? opaquePart(block) : imagePart(block.source)),
        document: block.title ?? "",
      };
    case "thinking":
    case "redacted_thinking":
      return { kind: "thinking", text: block.thinking ?? "", signature: block.signature ?? block.data };
    case "tool_use":
      return callPart(block.id, block.name, block.input);
    case "tool_result": {
      const content = partsOf(block.content, readBlock);
      const { marker } = content.findLast((part) => part.marker) ?? {};
      return { ...resultPart(block.tool_use_id, content), marker, staysOpen: block.status === "running" || undefined };
    }
    default:
      return opaquePart(block);
  }
}

function readBlock({ cache_control, ...block }): Part {
  const part = readUnmarked(block);
  return cache_control ? { ...part, marker: markerOf(cache_control) } : part;
}

export const readAnthropicMessages = (messages): Message[] =>
  messages.map(({ role, content }) => message(roleOf(role, ROLES), partsOf(content, readBlock)));

/** Shared with Bedrock, which serves the same models. */
export function contentProblem({ tools, system, messages }: Prompt): string | undefined {
  for (const [index, { role, parts }] of messages.entries()) {
    if (role === "assistant" && index === messages.length - 1) continue;
    // An empty system message only carries settings, such as a change of effort.
    if (role === "system" && parts.every(({ kind, text }) => kind === "text" && !text)) continue;
    if (parts.length === 0)
      return `messages.${index}: all messages must have non-empty content except for the optional final assistant message`;
    if (parts.some(({ kind, text }) => kind === "text" && !text.trim()))
      return `messages.${index}: text content blocks must be non-empty and contain non-whitespace text`;
  }
  const marked = [...tools, ...system, ...messages.flatMap(({ parts }) => parts)].filter((part) => part.marker);
  if (marked.length > 4) return `A maximum of 4 blocks with cache_control may be provided. Found ${marked.length}.`;
  if (marked.some(({ kind }) => kind === "thinking")) return "thinking.cache_control: Extra inputs are not permitted";
  if (marked.some(({ marker }, index) => marker === "1h" && marked[index - 1]?.marker === "5m"))
    return "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block";
}

const contentOf = ({ thinking, text, calls }: Answer) => [
  ...(thinking ? [{ type: "thinking", thinking: thinking.text, signature: thinking.signature }] : []),
  ...(text ? [{ type: "text", text }] : []),
  ...calls.map((call) => ({ type: "tool_use", ...call })),
];

const messageOf = (answer: Answer, request: ProviderRequest) => ({
  id: `msg_${answer.serial}`,
  type: "message",
  role: "assistant",
  model: request.model,
  content: contentOf(answer),
  stop_reason: STOP[answer.stop] ?? answer.stop,
  stop_sequence: null,
  usage: {
    input_tokens: request.tokens - request.cachedTokens - request.cacheWriteTokens,
    cache_creation_input_tokens: request.cacheWriteTokens,
    cache_read_input_tokens: request.cachedTokens,
    output_tokens: request.outputTokens,
  },
  ...(answer.droppedThinking.length > 0 && {
    input_transformations: answer.droppedThinking.map((path) => ({
      type: "thinking_dropped",
      path,
      reason: "prefix_binding_mismatch",
    })),
  }),
});

function* blockEvents(block, index: number, pieces: string[]) {
  const start = (blank: object): object => ({
    type: "content_block_start",
    index,
    content_block: { ...block, ...blank },
  });
  const delta = (type: string, fields: object): object => ({
    type: "content_block_delta",
    index,
    delta: { type, ...fields },
  });
  if (block.type === "thinking") {
    yield start({ thinking: "", signature: "" });
    yield delta("thinking_delta", { thinking: block.thinking });
    yield delta("signature_delta", { signature: block.signature });
  } else if (block.type === "text") {
    yield start({ text: "" });
    for (const text of pieces) yield* ["piece", delta("text_delta", { text })];
  } else {
    yield start({ input: {} });
    yield delta("input_json_delta", { partial_json: JSON.stringify(block.input) });
  }
  yield { type: "content_block_stop", index };
}

export const anthropic: Protocol = {
  name: "anthropic",
  path: /\/messages$/,
  countPath: /\/messages\/count_tokens$/,
  caching: "markers",
  framing: "named",
  read(body) {
    // Claude Code and pi set the effort of the next reply by a system message that has no content.
    const setsEffort = (message) => message.role === "system" && message.output_config && message.content.length === 0;
    const messages = readAnthropicMessages(body.messages.filter((message) => !setsEffort(message)));
    const last = messages.at(-1)?.parts.at(-1);
    if (last) last.marker ??= markerOf(body.cache_control);
    const { type = "disabled", budget_tokens } = body.thinking ?? {};
    return {
      model: body.model,
      stream: body.stream === true,
      tools: (body.tools ?? []).map(({ cache_control, ...tool }) => ({
        ...toolPart(tool.name, tool),
        marker: markerOf(cache_control),
      })),
      system: partsOf(body.system, readBlock),
      messages,
      maxOutput: body.max_tokens,
      cacheSettings: [body.tool_choice?.type ?? "auto", body.tool_choice?.name, type, budget_tokens],
    };
  },
  check(prompt, { body, countOnly }, model) {
    if (prompt.maxOutput === undefined && !countOnly) return "max_tokens: Field required";
    if (body.thinking?.budget_tokens >= prompt.maxOutput)
      return "`max_tokens` must be greater than `thinking.budget_tokens`.";
    if (body.compaction && body.context_management) return "compaction: cannot be combined with context_management";
    if (model.prefill === false && prompt.messages.at(-1).role === "assistant")
      return "This model does not support assistant message prefill. The conversation must end with a user message.";
    return contentProblem(prompt);
  },
  overflow: ({ input, output, window }) => ({
    message:
      input > window
        ? `prompt is too long: ${input} tokens > ${window} maximum`
        : `input length and \`max_tokens\` exceed context limit: ${input} + ${output} > ${window}, decrease input length or \`max_tokens\` and try again`,
  }),
  outputCap: (requested, cap, model) =>
    `max_tokens: ${requested} > ${cap}, which is the maximum allowed number of output tokens for ${model}`,
  error: ({ status, message, code }) => ({
    type: "error",
    error: { type: code ?? ERROR_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error"), message },
  }),
  count: (tokens) => ({ input_tokens: tokens }),
  write: messageOf,
  *stream(answer, request) {
    const { content, stop_reason, usage, ...rest } = messageOf(answer, request);
    const started = { ...rest, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
    yield* [{ type: "message_start", message: started }, { type: "ping" }, "opened"];
    for (const [index, block] of content.entries()) yield* blockEvents(block, index, answer.pieces);
    yield "closing";
    // The prompt is repeated in one field and null in the others: a reader must neither add nor take nulls.
    const totals = { ...usage, cache_creation_input_tokens: null, cache_read_input_tokens: null };
    yield { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: totals };
    yield { type: "message_stop" };
  },
};
