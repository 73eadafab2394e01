import fc from "fast-check";
import { FORMATS, type Format } from "../../src/conversation/codec.ts";

export interface Call {
  id: string;
  name: string;
  input: Record<string, unknown>;
}

export interface Result {
  id: string;
  name?: string;
  text: string;
  isError?: boolean;
}

export interface Reply {
  text?: string;
  /** Signed by Anthropic, so a compaction strips it; in `openai-responses` it is OpenAI's own and stays. */
  thinking?: string;
  calls?: Call[];
}

/** Each method returns a list, because formats differ in how many messages one step takes. */
export interface Builder {
  system(text: string): unknown[];
  user(text: string): unknown[];
  /** A user message with text and a PNG. */
  image(text: string, base64?: string): unknown[];
  assistant(text: string, thinking?: string): unknown[];
  /** One reply that makes these calls in parallel. */
  calls(calls: Call[], rest?: Omit<Reply, "calls">): unknown[];
  results(results: Result[]): unknown[];
}

/** Base64 of `bytes` bytes that begin as a PNG of this size does. */
export function png(width = 640, height = 480, bytes = 96): string {
  const data = Buffer.alloc(bytes, 7);
  data.write("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "latin1");
  data.writeUInt32BE(width, 16);
  data.writeUInt32BE(height, 20);
  return data.toString("base64");
}

const SIGNATURE = "c2lnbmVkIGJ5IGEgdGVzdA==";
const TIME = Date.UTC(2026, 0, 5);
const textBlock = (text) => ({ type: "text", text });
const when = (value, make) => (value ? [make(value)] : []);
const dataUrl = (base64) => `data:image/png;base64,${base64}`;
const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const SPELLINGS = {
  "openai-chat": {
    plain: (role, content) => ({ role, content }),
    image: (text, data) => ({
      role: "user",
      content: [textBlock(text), { type: "image_url", image_url: { url: dataUrl(data) } }],
    }),
    reply: ({ text, thinking, calls }) => [
      {
        role: "assistant",
        content: text ?? null,
        ...(thinking && {
          reasoning_details: [
            { type: "reasoning.text", text: thinking, signature: SIGNATURE, format: "anthropic-claude-v1" },
          ],
        }),
        ...(calls.length > 0 && {
          tool_calls: calls.map(({ id, name, input }) => ({
            id,
            type: "function",
            function: { name, arguments: JSON.stringify(input) },
          })),
        }),
      },
    ],
    results: (results) => results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text })),
  },
  "openai-responses": {
    plain: (role, text) => ({ type: "message", role, content: [{ type: "input_text", text }] }),
    image: (text, data) => ({
      type: "message",
      role: "user",
      content: [
        { type: "input_text", text },
        { type: "input_image", image_url: dataUrl(data), detail: "auto" },
      ],
    }),
    reply: ({ text, thinking, calls }) => [
      ...when(thinking, (text) => ({
        type: "reasoning",
        summary: [{ type: "summary_text", text }],
        encrypted_content: SIGNATURE,
      })),
      ...when(text, (text) => ({ type: "message", role: "assistant", content: [{ type: "output_text", text }] })),
      ...calls.map(({ id, name, input }) => ({
        type: "function_call",
        call_id: id,
        name,
        arguments: JSON.stringify(input),
      })),
    ],
    results: (results) => results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text })),
  },
  anthropic: {
    plain: (role, content) => ({ role, content }),
    image: (text, data) => ({
      role: "user",
      content: [textBlock(text), { type: "image", source: { type: "base64", media_type: "image/png", data } }],
    }),
    reply: ({ text, thinking, calls }) => [
      {
        role: "assistant",
        content: [
          ...when(thinking, (thinking) => ({ type: "thinking", thinking, signature: SIGNATURE })),
          ...when(text, textBlock),
          ...calls.map((call) => ({ type: "tool_use", ...call })),
        ],
      },
    ],
    results: (results) => [
      {
        role: "user",
        content: results.map(({ id, text, isError }) => ({
          type: "tool_result",
          tool_use_id: id,
          content: text,
          ...(isError && { is_error: true }),
        })),
      },
    ],
  },
  gemini: {
    plain: (role, text) => ({ role, parts: [{ text }] }),
    image: (text, data) => ({ role: "user", parts: [{ text }, { inlineData: { mimeType: "image/png", data } }] }),
    reply: ({ text, thinking, calls }) => [
      {
        role: "model",
        parts: [
          ...when(thinking, (text) => ({ text, thought: true })),
          ...when(text, (text) => ({ text })),
          ...calls.map(({ name, input: args }) => ({ functionCall: { name, args }, thoughtSignature: SIGNATURE })),
        ],
      },
    ],
    results: (results) => [
      {
        role: "user",
        parts: results.map(({ id, name = "tool", text, isError }) => ({
          functionResponse: { id, name, response: isError ? { error: text } : { output: text } },
        })),
      },
    ],
  },
  ollama: {
    plain: (role, content) => ({ role, content }),
    image: (content, data) => ({ role: "user", content, images: [data] }),
    reply: ({ text = "", thinking, calls }) => [
      {
        role: "assistant",
        content: text,
        ...(thinking && { thinking }),
        ...(calls.length > 0 && {
          tool_calls: calls.map(({ name, input }) => ({ function: { name, arguments: input } })),
        }),
      },
    ],
    results: (results) => results.map(({ name = "tool", text }) => ({ role: "tool", tool_name: name, content: text })),
  },
  "ai-sdk": {
    plain: (role, text) => ({ role, content: role === "system" ? text : [textBlock(text)] }),
    image: (text, data) => ({
      role: "user",
      content: [textBlock(text), { type: "file", mediaType: "image/png", data: { type: "data", data } }],
    }),
    reply: ({ text, thinking, calls }) => [
      {
        role: "assistant",
        content: [
          ...when(thinking, (text) => ({
            type: "reasoning",
            text,
            providerOptions: { anthropic: { signature: SIGNATURE } },
          })),
          ...when(text, textBlock),
          ...calls.map(({ id, name, input }) => ({ type: "tool-call", toolCallId: id, toolName: name, input })),
        ],
      },
    ],
    results: (results) => [
      {
        role: "tool",
        content: results.map(({ id, name = "tool", text, isError }) => ({
          type: "tool-result",
          toolCallId: id,
          toolName: name,
          output: { type: isError ? "error-text" : "text", value: text },
        })),
      },
    ],
  },
  langchain: {
    plain: (role, content) => ({ type: role === "user" ? "human" : role, content }),
    image: (text, data) => ({
      type: "human",
      content: [textBlock(text), { type: "image", mimeType: "image/png", data }],
    }),
    reply: ({ text, thinking, calls }) => [
      {
        type: "ai",
        content: [
          ...when(thinking, (thinking) => ({ type: "thinking", thinking, signature: SIGNATURE })),
          ...when(text, textBlock),
          ...calls.map((call) => ({ type: "tool_use", ...call })),
        ],
        tool_calls: calls.map(({ id, name, input }) => ({ type: "tool_call", id, name, args: input })),
      },
    ],
    results: (results) =>
      results.map(({ id, text, isError }) => ({
        type: "tool",
        tool_call_id: id,
        content: text,
        status: isError ? "error" : "success",
      })),
  },
  "openai-agents": {
    plain: (role, content) => ({ role, content }),
    image: (text, data) => ({
      role: "user",
      content: [
        { type: "input_text", text },
        { type: "input_image", image: dataUrl(data) },
      ],
    }),
    reply: ({ text, thinking, calls }) => [
      ...when(thinking, (text) => ({
        type: "reasoning",
        content: [{ type: "input_text", text }],
        providerData: { encryptedContent: SIGNATURE },
      })),
      ...when(text, (text) => ({
        type: "message",
        role: "assistant",
        status: "completed",
        content: [{ type: "output_text", text }],
      })),
      ...calls.map(({ id, name, input }) => ({
        type: "function_call",
        callId: id,
        name,
        arguments: JSON.stringify(input),
      })),
    ],
    results: (results) =>
      results.map(({ id, name = "tool", text }) => ({
        type: "function_call_result",
        callId: id,
        name,
        status: "completed",
        output: { type: "text", text },
      })),
  },
  pi: {
    plain: (role, text) => ({ role, content: [textBlock(text)], timestamp: TIME }),
    image: (text, data) => ({
      role: "user",
      content: [textBlock(text), { type: "image", mimeType: "image/png", data }],
      timestamp: TIME,
    }),
    reply: ({ text, thinking, calls }) => [
      {
        role: "assistant",
        content: [
          ...when(thinking, (thinking) => ({ type: "thinking", thinking, thinkingSignature: SIGNATURE })),
          ...when(text, textBlock),
          ...calls.map(({ id, name, input }) => ({ type: "toolCall", id, name, arguments: input })),
        ],
        api: "anthropic-messages",
        provider: "anthropic",
        model: "claude-sonnet-4-5",
        usage: { ...NO_TOKENS, totalTokens: 0, cost: { ...NO_TOKENS, total: 0 } },
        stopReason: calls.length > 0 ? "toolUse" : "stop",
        timestamp: TIME,
      },
    ],
    results: (results) =>
      results.map(({ id, name = "tool", text, isError = false }) => ({
        role: "toolResult",
        toolCallId: id,
        toolName: name,
        content: [textBlock(text)],
        isError,
        timestamp: TIME,
      })),
  },
};

export function builderFor(format: Format): Builder {
  const { plain, image, reply, results } = SPELLINGS[format];
  return {
    system: (text) => [plain("system", text)],
    user: (text) => [plain("user", text)],
    image: (text, base64 = png()) => [image(text, base64)],
    assistant: (text, thinking) => reply({ text, thinking, calls: [] }),
    calls: (calls, rest) => reply({ text: rest?.text, thinking: rest?.thinking, calls }),
    results,
  };
}

const WORDS = [
  ..."the build fails on main so check src/cache.ts and parseHeader before 9f3c2ab lands".split(" "),
  ...[
    "проверь",
    "сборку",
    "请检查",
    "缓存配置",
    "テスト",
    "한국어",
    "🙂",
    "👩‍🔬",
    "𠮷",
    "é",
    '"quoted"',
    "back\\slash",
    "\n",
  ],
];

/** Well-formed, never blank, in several scripts. */
export const textArbitrary = fc
  .array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: 30, size: "max" })
  .map((words) => words.join(" ").trim() || "ok");

export interface ConversationOptions {
  formats?: readonly Format[];
  maxTurns?: number;
  /** About the longest that a tool result or a paste gets, in characters. */
  maxLength?: number;
  /** Whether a conversation may end on calls that have no results yet. */
  pending?: boolean;
}

export interface Conversation {
  format: Format;
  messages: unknown[];
  /** It ends on calls that have no results yet. */
  pending: boolean;
}

/** Conversations that are valid for their API. One ends on a user message, results, a reply or pending calls. */
export function conversationArbitrary(options: ConversationOptions = {}): fc.Arbitrary<Conversation> {
  const { formats = FORMATS, maxTurns = 8, maxLength = 40_000, pending = true } = options;
  const long = fc
    .tuple(textArbitrary, fc.integer({ min: 1, max: maxLength }))
    .map(([text, length]) => `${text}\n`.repeat(Math.ceil(length / (text.length + 1))));
  const sometimesLong = (odds) => fc.oneof({ arbitrary: textArbitrary, weight: odds }, { arbitrary: long, weight: 1 });
  const maybeText = fc.option(textArbitrary, { nil: undefined, freq: 2 });
  const use = fc.record({
    name: fc.constantFrom("read", "bash", "edit"),
    argument: sometimesLong(20),
    text: sometimesLong(4),
    isError: fc.nat(7).map((n) => n === 7),
  });
  const step = fc.record({ text: maybeText, thinking: maybeText, uses: fc.array(use, { minLength: 1, maxLength: 3 }) });
  const turn = fc.record({
    ask: sometimesLong(12),
    image: fc.nat(7).map((n) => n === 7),
    steps: fc.array(step, { maxLength: 4 }),
    answer: textArbitrary,
    thinking: maybeText,
  });
  const script = fc.record({
    format: fc.constantFrom(...formats),
    system: maybeText,
    turns: fc.array(turn, { minLength: 1, maxLength: maxTurns, size: "max" }),
    stepsCutFromEnd: fc.nat(pending ? 2 : 1),
  });
  return script.map(({ format, system, turns, stepsCutFromEnd }) => {
    const build = builderFor(format);
    // Anthropic and Gemini take the system prompt beside the messages.
    const groups = system && format !== "anthropic" && format !== "gemini" ? [build.system(system)] : [];
    let nextId = 1;
    for (const { ask, image, steps, answer, thinking } of turns) {
      groups.push(image ? build.image(ask) : build.user(ask));
      for (const { uses, ...rest } of steps) {
        const numbered = uses.map((use) => ({ ...use, id: `call_${nextId++}` }));
        groups.push(
          build.calls(
            numbered.map(({ id, name, argument }) => ({ id, name, input: { text: argument } })),
            rest,
          ),
        );
        groups.push(build.results(numbered));
      }
      groups.push(build.assistant(answer, thinking));
    }
    const cut = Math.min(stepsCutFromEnd, turns.at(-1).steps.length > 0 ? 2 : 1);
    return { format, messages: groups.slice(0, groups.length - cut).flat(), pending: cut === 2 };
  });
}
