import { isStreamOpening } from "../../formats/ai-sdk.ts";
import { fieldsOf, listOf } from "../../formats/fields.ts";
import { aiSdkUsage } from "../../formats/usage.ts";
import type { Reply } from "../../index.ts";
import { cutBy } from "../stop-reasons.ts";
import type { Content, GenerateResult, ReplyBlock, StreamPart } from "./types.ts";

export type Answer = Pick<GenerateResult, "content"> &
  Partial<Pick<GenerateResult, "finishReason" | "usage" | "providerMetadata">>;

/** Arguments that aren't a JSON object are resent by the SDK as an empty one. */
export function parsedInput(input: string): unknown {
  try {
    const parsed: unknown = JSON.parse(input);
    return typeof parsed === "object" && parsed !== null ? parsed : {};
  } catch {
    return {};
  }
}

function blocksOf(part: Content): ReplyBlock[] {
  const options = part.providerMetadata && { providerOptions: part.providerMetadata };
  switch (part.type) {
    case "text":
      return part.text === "" && !options ? [] : [{ type: "text", text: part.text, ...options }];
    case "reasoning":
      return [{ type: "reasoning", text: part.text, ...options }];
    case "custom":
      return isStreamOpening(part) ? [] : [{ type: "custom", kind: part.kind, ...options }];
    case "file":
    case "reasoning-file":
      return [{ type: part.type, data: part.data, mediaType: part.mediaType, ...options }];
    case "tool-call": {
      const { type, toolCallId, toolName, providerExecuted } = part;
      return [{ type, toolCallId, toolName, input: parsedInput(part.input), providerExecuted, ...options }];
    }
    case "tool-result": {
      const { type, toolCallId, toolName, result: value, isError } = part;
      const output = { type: isError ? "error-json" : "json", value } as const;
      return part.preliminary ? [] : [{ type, toolCallId, toolName, output, ...options }];
    }
    default:
      return [];
  }
}

/** An answer as the message that the SDK will send back with its next step. */
export function replyBlocks({ content }: Answer): ReplyBlock[] {
  return content.flatMap(blocksOf);
}

export function replyOf(answer: Answer): Reply {
  const management = fieldsOf(answer.providerMetadata?.anthropic?.contextManagement);
  return {
    messages: [{ role: "assistant", content: replyBlocks(answer) }],
    usage: aiSdkUsage(answer.usage),
    // The SDK calls this an ordinary length stop.
    windowFull: answer.finishReason?.raw === "model_context_window_exceeded",
    cutBy: cutBy(answer.finishReason?.unified),
    promptEdited: listOf(management.appliedEdits).length > 0,
  };
}

type Prose = Extract<Content, { type: "text" | "reasoning" }>;

/** Puts the parts of a stream together as `doGenerate` would have returned them. */
export class StreamedAnswer implements Answer {
  readonly content: Content[] = [];
  finishReason: Answer["finishReason"];
  usage: Answer["usage"];
  providerMetadata: Answer["providerMetadata"];
  readonly #open = new Map<string, Prose>();

  add(part: StreamPart): void {
    switch (part.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        const block = this.#block(type, part.id, part.type.endsWith("start"));
        if ("delta" in part) block.text += part.delta;
        block.providerMetadata = part.providerMetadata ?? block.providerMetadata;
        return;
      }
      case "tool-call":
      case "tool-result":
      case "file":
      case "reasoning-file":
      case "custom":
        this.content.push(part);
        return;
      case "finish":
        this.finishReason = part.finishReason;
        this.usage = part.usage;
        this.providerMetadata = part.providerMetadata;
    }
  }

  #block(type: Prose["type"], id: string, starts: boolean): Prose {
    const open = this.#open.get(`${type} ${id}`);
    if (open && !starts) return open;
    const block: Prose = { type, text: "" };
    this.#open.set(`${type} ${id}`, block);
    this.content.push(block);
    return block;
  }
}
