import { randomUUID } from "node:crypto";
import { type Fields, fieldsOf, listOf, stringOf, withoutFields } from "../../../formats/fields.ts";
import { responsesUsage } from "../../../formats/usage.ts";
import { cutBy } from "../../stop-reasons.ts";
import { type Assembler, type EventKind, namedEvent, type Protocol } from "../protocol.ts";
import { serverSentEvents } from "../server-sent-events.ts";
import { cacheControl } from "./cache-markers.ts";
import { capIn, endUserIn, roleAndContent } from "./common.ts";
import { forcesTool, openAiError, unixTime } from "./openai.ts";

const CLIENT_TOOL = /^(?:function|custom|namespace|local_shell|apply_patch|computer(?:_use_preview)?)$/;
const TOOL_FIELDS = ["tools", "tool_choice", "parallel_tool_calls", "max_tool_calls", "prompt", "context_management"];
const OWN_ITEM = "msg_throughline_";
/** The id of an answer by the proxy ends with the id of the last real response, so a chain goes on from there. */
const OWN_RESPONSE = /^resp_throughline_[\da-f-]{36}_(.*)$/s;

const typeOf = (item: unknown): string => stringOf(fieldsOf(item).type);

function runsOnClient(tool: unknown): boolean {
  const { type, execution, environment } = fieldsOf(tool);
  if (type === "shell") return !typeOf(environment).startsWith("container");
  return execution === "client" || CLIENT_TOOL.test(stringOf(type));
}

function isReference(item: unknown): boolean {
  const { type, role, id } = fieldsOf(item);
  return type === "item_reference" || (!type && !role && id !== undefined);
}

function assemble(): Assembler {
  const items: unknown[] = [];
  let response: Fields = {};
  return {
    take(event): EventKind {
      const type = stringOf(event.type).replace(/^response\./, "");
      if (type === "error" || type === "failed" || event.error) return "error";
      if (type === "output_item.done") items.push(event.item);
      if (type === "completed" || type === "incomplete") {
        response = fieldsOf(event.response);
        return "last";
      }
      const isBlank = "output" in response || (type === "output_item.added" && typeOf(event.item) === "message");
      return isBlank || /^(?:created|queued|in_progress|keepalive|content_part\.added|)$/.test(type)
        ? "opening"
        : "content";
    },
    // Clients keep the items as they were when done, and their encrypted content differs in the last event.
    body: () => (items.length > 0 ? { ...response, output: items } : response),
  };
}

function freeForm(body: Fields): Fields {
  const text = withoutFields(fieldsOf(body.text), "format");
  return {
    ...withoutFields(body, "text", "max_output_tokens", "background"),
    ...(Object.keys(text).length > 0 && { text }),
  };
}

export const openAiResponses: Protocol = {
  format: "openai-responses",
  framing: serverSentEvents,
  shape: roleAndContent,
  caching: cacheControl,

  route({ pathname }) {
    if (/\/responses\/?$/.test(pathname)) return "turn";
    return /\/responses\/(?:input_tokens|compact)\/?$/.test(pathname) ? "view" : undefined;
  },

  read(body) {
    const { input } = body;
    const items = Array.isArray(input) ? input : undefined;
    const holds = (type: string): boolean => items?.some((item) => typeOf(item) === type) ?? false;
    const hidden = body.previous_response_id || body.conversation || items?.some(isReference);
    const whenFull = listOf(body.context_management).some((entry) => typeOf(entry) === "compaction");
    return {
      messages: typeof input === "string" ? [{ role: "user", content: input }] : items,
      system: body.instructions,
      model: stringOf(body.model) || undefined,
      tools: body.tools,
      stream: body.stream === true,
      user: endUserIn(body),
      cap: capIn(body.max_output_tokens),
      capName: "max_output_tokens",
      history: hidden ? "hidden" : holds("compaction") ? "compacted" : "whole",
      pinnedHistory: Boolean(body.conversation),
      providerCompacts: holds("compaction_trigger") ? "now" : whenFull ? "when-full" : undefined,
      // A stored prompt may bring tools of its own.
      acts: forcesTool(body.tool_choice) || Boolean(body.prompt) || !listOf(body.tools).every(runsOnClient),
      reasoning: body.reasoning ? 0 : undefined,
    };
  },

  withMessages: (body, input) => ({ ...body, input }),
  withCap: (body, cap, name) => ({ ...body, [name]: cap }),
  freeForm,
  plain: (body, { system, prompt }) => ({
    ...withoutFields(freeForm(body), ...TOOL_FIELDS),
    instructions: system,
    input: [{ role: "user", content: prompt }],
  }),

  withoutOwnIds(body) {
    const isOwn = (item: unknown): boolean => isReference(item) && stringOf(fieldsOf(item).id).startsWith(OWN_ITEM);
    const items = listOf(body.input);
    const answer = { role: "assistant", content: "" };
    const known = items.some(isOwn) ? { ...body, input: items.map((item) => (isOwn(item) ? answer : item)) } : body;
    const previous = OWN_RESPONSE.exec(stringOf(body.previous_response_id))?.[1];
    return previous === undefined ? known : { ...known, previous_response_id: previous || undefined };
  },

  assemble,

  readReply({ output, usage, status, incomplete_details: details }) {
    if (!Array.isArray(output) && !/^(?:queued|in_progress|completed|incomplete)$/.test(stringOf(status)))
      return undefined;
    const items = listOf(output);
    const blocks = items.flatMap((item) => (typeOf(item) === "message" ? listOf(fieldsOf(item).content) : []));
    const cut = fieldsOf(details).reason === "max_output_tokens" ? "length" : "other";
    return {
      // A background response has no output yet, which is not the same as an empty one.
      messages: status === "queued" || status === "in_progress" ? undefined : items,
      usage: responsesUsage(usage),
      cutBy: cutBy(fieldsOf(details).reason),
      text: blocks.map((block) => stringOf(fieldsOf(block).text)).join(""),
      stop: items.some((item) => typeOf(item).endsWith("_call")) ? "tool" : status === "incomplete" ? cut : "end",
    };
  },

  writeReply(text, { model, fresh, body: { previous_response_id: previous } }) {
    const part = { type: "output_text", text, annotations: [] };
    const item = {
      type: "message",
      id: OWN_ITEM + randomUUID(),
      role: "assistant",
      status: "completed",
      content: [part],
    };
    const body = {
      id: `resp_throughline_${randomUUID()}_${fresh ? "" : stringOf(previous)}`,
      object: "response",
      created_at: unixTime(),
      model,
      status: "completed",
      error: null,
      incomplete_details: null,
      output: [item],
      usage: {
        input_tokens: 0,
        input_tokens_details: { cached_tokens: 0 },
        output_tokens: 0,
        output_tokens_details: { reasoning_tokens: 0 },
        total_tokens: 0,
      },
    };
    const at = { item_id: item.id, output_index: 0, content_index: 0 };
    const events = [
      { type: "response.created", response: { ...body, status: "in_progress", output: [], usage: null } },
      { type: "response.output_item.added", output_index: 0, item: { ...item, status: "in_progress", content: [] } },
      { type: "response.content_part.added", ...at, part: { ...part, text: "" } },
      { type: "response.output_text.delta", ...at, delta: text, logprobs: [] },
      { type: "response.output_text.done", ...at, text, logprobs: [] },
      { type: "response.content_part.done", ...at, part },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: body },
    ];
    return { body, events: events.map((event, index) => namedEvent({ ...event, sequence_number: index })) };
  },

  writeError(problem) {
    const error = openAiError(problem);
    // The reference puts the fields at the top, and the API nests them. Clients read one or the other.
    return { body: { error }, event: namedEvent({ ...error, type: "error", sequence_number: 0, error }) };
  },
};
