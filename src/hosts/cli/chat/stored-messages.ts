import type { Format } from "../../../conversation/codec.ts";
import { codecFor } from "../../../formats/codecs.ts";
import { fieldsOf } from "../../../formats/fields.ts";
import type { ReplyBlock } from "../../ai-sdk/types.ts";

export type Call = Extract<ReplyBlock, { type: "tool-call" }>;

export interface Outcome {
  readonly call: Call;
  readonly text: string;
  readonly isError: boolean;
}

/** A codec writes plain text only. These are the two other messages that a chat adds to a session. */
interface ToolMessages {
  calls(text: string, calls: readonly Call[]): unknown[];
  results(outcomes: readonly Outcome[]): unknown[];
}

const prose = (text: string): object[] => (text ? [{ type: "text", text }] : []);

const TOOL_MESSAGES: Record<Exclude<Format, "ai-sdk">, ToolMessages> = {
  anthropic: {
    calls: (text, calls) => {
      const uses = calls.map(({ toolCallId: id, toolName: name, input }) => ({ type: "tool_use", id, name, input }));
      return [{ role: "assistant", content: [...prose(text), ...uses] }];
    },
    results: (outcomes) => {
      const content = outcomes.map(({ call, text, isError }) => {
        return { type: "tool_result", tool_use_id: call.toolCallId, content: text, is_error: isError };
      });
      return [{ role: "user", content }];
    },
  },
  "openai-chat": {
    calls: (text, calls) => {
      const toolCalls = calls.map(({ toolCallId: id, toolName: name, input }) => {
        return { id, type: "function", function: { name, arguments: JSON.stringify(input) } };
      });
      return [{ role: "assistant", content: text || null, tool_calls: toolCalls }];
    },
    results: (outcomes) =>
      outcomes.map(({ call, text }) => ({ role: "tool", tool_call_id: call.toolCallId, content: text })),
  },
  "openai-responses": {
    calls: (text, calls) => [
      ...(text ? [plainMessage("openai-responses", "assistant", text)] : []),
      ...calls.map(({ toolCallId, toolName: name, input }) => {
        return { type: "function_call", call_id: toolCallId, name, arguments: JSON.stringify(input) };
      }),
    ],
    results: (outcomes) =>
      outcomes.map(({ call, text }) => ({ type: "function_call_output", call_id: call.toolCallId, output: text })),
  },
  gemini: {
    calls: (text, calls) => {
      const uses = calls.map(({ toolName: name, input: args }) => ({ functionCall: { name, args } }));
      return [{ role: "model", parts: [...(text ? [{ text }] : []), ...uses] }];
    },
    results: (outcomes) => {
      const parts = outcomes.map(({ call, text, isError }) => {
        return { functionResponse: { name: call.toolName, response: isError ? { error: text } : { output: text } } };
      });
      return [{ role: "user", parts }];
    },
  },
  ollama: {
    calls: (content, calls) => {
      const toolCalls = calls.map(({ toolName: name, input }) => ({ function: { name, arguments: input } }));
      return [{ role: "assistant", content, tool_calls: toolCalls }];
    },
    results: (outcomes) =>
      outcomes.map(({ call, text }) => ({ role: "tool", tool_name: call.toolName, content: text })),
  },
  langchain: {
    calls: (content, calls) => {
      const toolCalls = calls.map(({ toolCallId: id, toolName: name, input: args }) => ({ id, name, args }));
      return [{ type: "ai", content, tool_calls: toolCalls }];
    },
    results: (outcomes) =>
      outcomes.map(({ call, text }) => ({ type: "tool", tool_call_id: call.toolCallId, content: text })),
  },
  "openai-agents": {
    calls: (text, calls) => [
      ...(text ? [plainMessage("openai-agents", "assistant", text)] : []),
      ...calls.map(({ toolCallId: callId, toolName: name, input }) => {
        return { type: "function_call", callId, name, arguments: JSON.stringify(input) };
      }),
    ],
    results: (outcomes) =>
      outcomes.map(({ call: { toolCallId: callId, toolName: name }, text }) => {
        return { type: "function_call_result", callId, name, status: "completed", output: text };
      }),
  },
  pi: {
    calls: (text, calls) => {
      const uses = calls.map(({ toolCallId: id, toolName: name, input }) => {
        return { type: "toolCall", id, name, arguments: input };
      });
      const reply = fieldsOf(plainMessage("pi", "assistant", text));
      return [{ ...reply, content: [...prose(text), ...uses], stopReason: "toolUse" }];
    },
    results: (outcomes) =>
      outcomes.map(({ call: { toolCallId, toolName }, text, isError }) => {
        return { role: "toolResult", toolCallId, toolName, content: prose(text), isError, timestamp: Date.now() };
      }),
  },
};

export function plainMessage(format: Format, role: "user" | "assistant", text: string): unknown {
  return codecFor(format).write(role, text, Date.now());
}

export function callsIn(blocks: readonly ReplyBlock[]): Call[] {
  return blocks.filter((block) => block.type === "tool-call");
}

/** A reply in the session's format. Reasoning is signed in the SDK's terms, so no other format keeps it. */
export function replyMessages(format: Format, blocks: readonly ReplyBlock[]): unknown[] {
  if (format === "ai-sdk") return [{ role: "assistant", content: blocks }];
  const text = blocks.map((block) => (block.type === "text" ? block.text : "")).join("");
  const calls = callsIn(blocks);
  return calls.length > 0 ? TOOL_MESSAGES[format].calls(text, calls) : [plainMessage(format, "assistant", text)];
}

export function resultMessages(format: Format, outcomes: readonly Outcome[]): unknown[] {
  if (format !== "ai-sdk") return TOOL_MESSAGES[format].results(outcomes);
  const content = outcomes.map(({ call: { toolCallId, toolName }, text: value, isError }) => {
    return { type: "tool-result", toolCallId, toolName, output: { type: isError ? "error-text" : "text", value } };
  });
  return [{ role: "tool", content }];
}
