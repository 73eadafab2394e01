import {
  AIMessage,
  type BaseMessage,
  HumanMessage,
  mapStoredMessageToChatMessage,
  type StoredMessage,
} from "@langchain/core/messages";
import { fieldsOf, listOf } from "../../formats/fields.ts";
import { langChainUsage } from "../../formats/usage.ts";
import type { Completion, Reply } from "../../index.ts";
import { stopOf } from "../in-process/summary-calls.ts";
import { cutBy } from "../stop-reasons.ts";

/** A message in LangChain's stored form, or one of the engine's own, such as a checkpoint. */
export type Stored = StoredMessage | { readonly type: "human" | "ai"; readonly content: string };

/** No model is sent a tool's artifact, which may be large and needn't be JSON. */
const UNSTORED = new Set(["lc_serializable", "lc_kwargs", "lc_namespace", "type", "artifact"]);

export function toStored(message: BaseMessage): StoredMessage {
  const fields = fieldsOf(message);
  const data: Record<string, unknown> = {};
  for (const key of Object.keys(fields)) if (fields[key] !== undefined && !UNSTORED.has(key)) data[key] = fields[key];
  return { type: message.type, data: Object(data) };
}

/** LangChain's constructors change the fields that they are given, so they get a copy. */
function rebuild(raw: Stored): BaseMessage {
  if ("data" in raw) return mapStoredMessageToChatMessage(structuredClone(raw));
  return raw.type === "human" ? new HumanMessage(raw.content) : new AIMessage(raw.content);
}

/** An app's messages as the engine takes them, and the way back, on which one that is unchanged stays the very same. */
export function translate(messages: readonly BaseMessage[]): {
  readonly stored: Stored[];
  readonly restore: (view: readonly Stored[]) => BaseMessage[];
} {
  const originals = new Map<Stored, BaseMessage>(messages.map((message) => [toStored(message), message]));
  return { stored: [...originals.keys()], restore: (view) => view.map((raw) => originals.get(raw) ?? rebuild(raw)) };
}

export function replyOf(message: AIMessage): Reply {
  const said = { ...fieldsOf(message.additional_kwargs), ...fieldsOf(message.response_metadata) };
  const { finish_reason, stop_reason, stopReason, finishReason, done_reason, incomplete_details } = said;
  const reason =
    finish_reason ?? stop_reason ?? stopReason ?? finishReason ?? done_reason ?? fieldsOf(incomplete_details).reason;
  return {
    messages: [toStored(message)],
    usage: langChainUsage(message.usage_metadata),
    windowFull: reason === "model_context_window_exceeded",
    cutBy: cutBy(reason),
    promptEdited: listOf(fieldsOf(said.context_management).applied_edits).length > 0,
  };
}

export function completionOf(message: AIMessage): Completion {
  const reply = replyOf(message);
  return { text: message.text, stop: stopOf(reply, Boolean(message.tool_calls?.length)), usage: reply.usage };
}
