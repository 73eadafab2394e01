import { callPart, imagePart, message, opaquePart, partsOf, resultPart, roleOf, textPart, toolPart } from "../parts.ts";
import type { Answer, Message, Part, Protocol, ProviderRequest } from "../types.ts";
import { openaiError } from "./openai-chat.ts";

const ROLES = { system: "system", developer: "system", user: "user", assistant: "assistant" };

/** The calls that the client runs. Any other call is the provider's, and has no output item. */
const CLIENT_CALL = /^(function|custom_tool|computer|local_shell|shell|apply_patch)_call(_output)?$/;

function readBlock(block): Part {
  if (["input_text", "output_text"].includes(block.type)) return textPart(block.text);
  if (block.type === "refusal") return textPart(block.refusal);
  if (["input_image", "input_file", "input_audio"].includes(block.type)) return imagePart(block);
  throw new TypeError(`'${block.type}' is not a type of content`);
}

function readItem(item): Message {
  const { type = "message", call_id: id = item.id } = item;
  if (type === "message") return message(roleOf(item.role, ROLES), partsOf(item.content, readBlock));
  if (type === "reasoning") {
    const text = (item.summary ?? []).map((summary) => summary.text).join("\n");
    return message("assistant", [{ kind: "thinking", id, text, signature: item.encrypted_content }]);
  }
  if (!CLIENT_CALL.test(type)) return message("assistant", [opaquePart(item)]);
  if (type.endsWith("_call")) {
    const call = callPart(id, item.name ?? type, item.arguments ?? item.input ?? item.action);
    return message("assistant", [{ ...call, staysOpen: item.async }]);
  }
  const readable = /^(function|custom_tool)/.test(type);
  return message("tool", [resultPart(id, readable ? partsOf(item.output, readBlock) : [opaquePart(item.output)])]);
}

export const readResponsesItems = (items): Message[] => items.map(readItem);

/** The item after a reasoning item names it in its own id, so that its absence shows. */
function outputOf({ serial, thinking, text, calls }: Answer) {
  const status = "completed";
  const content = [{ type: "output_text", text, annotations: [] }];
  const items = [
    ...(text || calls.length === 0
      ? [{ type: "message", id: `msg_${serial}`, role: "assistant", status, content }]
      : []),
    ...calls.map(({ id, name, input }, index) => ({
      // A custom tool takes text in place of JSON.
      ...(typeof input === "string"
        ? { type: "custom_tool_call", id: `ctc_${serial}_${index}`, input }
        : { type: "function_call", id: `fc_${serial}_${index}`, arguments: JSON.stringify(input) }),
      call_id: id,
      name,
      status,
    })),
  ];
  if (!thinking) return items;
  items[0].id += `_after_rs_${serial}`;
  const summary = [{ type: "summary_text", text: thinking.text }];
  return [{ type: "reasoning", id: `rs_${serial}`, summary, encrypted_content: thinking.signature }, ...items];
}

function responseOf(answer: Answer, { model, tokens, cachedTokens, outputTokens }: ProviderRequest) {
  const complete = answer.stop === "end" || answer.stop === "tools";
  return {
    id: `resp_${answer.serial}`,
    object: "response",
    created_at: 1,
    model,
    status: complete ? "completed" : "incomplete",
    error: null,
    incomplete_details: complete ? null : { reason: "max_output_tokens" },
    output: outputOf(answer),
    usage: {
      input_tokens: tokens,
      input_tokens_details: { cached_tokens: cachedTokens },
      output_tokens: outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: tokens + outputTokens,
    },
  };
}

function* itemEvents(item, output_index: number, pieces: string[]) {
  const event = (type: string, fields: object): object => ({ type: `response.${type}`, output_index, ...fields });
  const added = (blank: object): object => event("output_item.added", { item: { ...item, ...blank } });
  if (item.type === "reasoning") {
    const [part] = item.summary;
    const at = { item_id: item.id, summary_index: 0 };
    yield added({ summary: [], encrypted_content: null });
    yield event("reasoning_summary_part.added", { ...at, part: { ...part, text: "" } });
    yield event("reasoning_summary_text.delta", { ...at, delta: part.text });
    yield event("reasoning_summary_text.done", { ...at, text: part.text });
    yield event("reasoning_summary_part.done", { ...at, part });
  } else if (item.type === "message") {
    const [part] = item.content;
    const at = { item_id: item.id, content_index: 0 };
    yield added({ content: [], status: "in_progress" });
    yield event("content_part.added", { ...at, part: { ...part, text: "" } });
    for (const delta of pieces) yield* ["piece", event("output_text.delta", { ...at, delta, logprobs: [] })];
    yield event("output_text.done", { ...at, text: part.text, logprobs: [] });
    yield event("content_part.done", { ...at, part });
  } else if (item.type === "custom_tool_call") {
    yield added({ input: "", status: "in_progress" });
    yield event("custom_tool_call_input.delta", { item_id: item.id, delta: item.input });
  } else {
    yield added({ arguments: "", status: "in_progress" });
    yield event("function_call_arguments.delta", { item_id: item.id, delta: item.arguments });
    yield event("function_call_arguments.done", { item_id: item.id, name: item.name, arguments: item.arguments });
  }
  yield event("output_item.done", { item });
}

export const openaiResponses: Protocol = {
  name: "openai-responses",
  path: /\/responses$/,
  countPath: /\/responses\/input_tokens$/,
  caching: "automatic",
  framing: "named",
  read(body) {
    const items = typeof body.input === "string" ? [{ role: "user", content: body.input }] : (body.input ?? []);
    return {
      model: body.model,
      stream: body.stream === true,
      tools: (body.tools ?? []).map((tool) => toolPart(tool.name ?? tool.type, tool)),
      system: partsOf(body.instructions, readBlock),
      messages: readResponsesItems(items),
      maxOutput: body.max_output_tokens ?? undefined,
      hidden: Boolean(
        body.previous_response_id || body.conversation || items.some(({ type }) => type === "item_reference"),
      ),
    };
  },
  check(_, { body }) {
    const items = Array.isArray(body.input) ? body.input : [];
    for (const [index, { id, type = "message", encrypted_content }] of items.entries()) {
      const reasoning = id?.split("_after_")[1];
      if (reasoning && items[index - 1]?.id !== reasoning)
        return `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${reasoning}'.`;
      if (body.store === false && (type === "item_reference" || (type === "reasoning" && id && !encrypted_content)))
        return `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`;
    }
  },
  overflow: () => ({
    code: "context_length_exceeded",
    message: "Your input exceeds the context window of this model. Please adjust your input and try again.",
  }),
  outputCap: (requested, cap) =>
    `Invalid 'max_output_tokens': integer above maximum value. Expected a value <= ${cap}, but got ${requested} instead.`,
  error: openaiError,
  streamError: (failure) => ({ type: "error", sequence_number: 0, ...openaiError(failure) }),
  count: (tokens) => ({ object: "response.input_tokens", input_tokens: tokens }),
  write: responseOf,
  stream(answer, request) {
    const response = responseOf(answer, request);
    const started = { ...response, status: "in_progress", incomplete_details: null, output: [], usage: null };
    let sequence = 0;
    return [
      { type: "response.created", response: started },
      { type: "response.in_progress", response: started },
      "opened",
      ...response.output.flatMap((item, index) => [...itemEvents(item, index, answer.pieces)]),
      "closing",
      { type: `response.${response.status}`, response },
    ].map((step) => (typeof step === "string" ? step : { ...step, sequence_number: sequence++ }));
  },
};
