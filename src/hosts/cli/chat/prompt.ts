import { fence } from "../../../checkpoint/fence.ts";
import type { Format } from "../../../conversation/codec.ts";
import { flatText } from "../../../conversation/flat-text.ts";
import { type CallPart, type Part, partsOf, proseOf, type Reading } from "../../../conversation/message.ts";
import { codecFor } from "../../../formats/codecs.ts";
import { fieldsOf, listOf } from "../../../formats/fields.ts";
import type { PromptMessage, ReplyBlock } from "../../ai-sdk/types.ts";

type CallBlock = Extract<ReplyBlock, { type: "tool-call" }>;
type ResultBlock = Extract<ReplyBlock, { type: "tool-result" }>;

export interface Translation {
  readonly prompt: PromptMessage[];
  /** Something that the engine counts was left out, so the provider's count says nothing about the engine's. */
  readonly lossy: boolean;
}

const NO_RESULT = "The call was interrupted, and has no result.";
const REPLY_BLOCKS = new Set<unknown>(["text", "reasoning", "tool-call"]);

/** Without tools in the request, providers refuse calls and results in its history, so they go as text. */
function asText(part: Part): string {
  if (part.type === "thinking") return "";
  return part.type === "result" ? `[tool result]\n${fence(part.text)}` : flatText({ role: "user", parts: [part] });
}

/** Builds a prompt that every provider accepts, whatever was left unanswered or is unique to the one that wrote it. */
class Prompt {
  readonly messages: PromptMessage[] = [];
  readonly #hasTools: boolean;
  readonly #ids = new Set<string>();
  /** Calls that wait for a result, each with the id that it has in the session. */
  #open: { readonly id: string; readonly block: CallBlock }[] = [];

  constructor(hasTools: boolean) {
    this.#hasTools = hasTools;
  }

  /** `own` is a reply as the SDK gave it, with the signatures that have to go back. */
  addReply(reading: Reading, own: ReplyBlock[] | undefined): void {
    const blocks = (own ?? reading.parts.flatMap((part) => this.#blocksOf(part))).filter(
      (block) => block.type !== "text" || block.text.trim() !== "",
    );
    if (blocks.every(({ type }) => type === "reasoning")) return;
    const last = this.messages.at(-1);
    if (last?.role !== "assistant") this.close();
    const content = blocks.map((block) => (block.type === "tool-call" ? this.#opened(block, !own) : block));
    if (last?.role === "assistant") last.content.push(...content);
    else this.messages.push({ role: "assistant", content });
  }

  addOther(reading: Reading): void {
    const texts = reading.parts.flatMap((part) => {
      const index = part.type === "result" ? this.#open.findIndex(({ id }) => id === part.callId) : -1;
      const [call] = index < 0 ? [] : this.#open.splice(index, 1);
      if (!call || part.type !== "result") return asText(part).trim() === "" ? [] : asText(part);
      this.#answer(call.block, { type: part.isError ? "error-text" : "text", value: part.text || "(no output)" });
      return [];
    });
    // A note about a result's attachment must not come between the results.
    if (texts.length === 0 || (reading.role === "tool" && this.#open.length > 0)) return;
    this.close();
    this.messages.push({ role: "user", content: texts.map((text) => ({ type: "text", text })) });
  }

  close(): void {
    for (const { block } of this.#open.splice(0)) this.#answer(block, { type: "error-text", value: NO_RESULT });
  }

  #blocksOf(part: Part): ReplyBlock[] {
    if (part.type !== "call" || !this.#hasTools) return [{ type: "text", text: asText(part) }];
    return [{ type: "tool-call", toolCallId: part.id, toolName: part.name, input: objectInput(part) }];
  }

  #opened(call: CallBlock, foreign: boolean): CallBlock {
    const safe = (name: string): string => name.replace(/[^\w-]/g, "_").slice(0, 32);
    let toolCallId = foreign ? safe(call.toolCallId) : call.toolCallId;
    if (toolCallId === "" || this.#ids.has(toolCallId)) toolCallId = `${safe(toolCallId)}_${this.#ids.size}`;
    this.#ids.add(toolCallId);
    const block = { ...call, toolCallId, toolName: call.toolName.replace(/[^\w-]/g, "_") };
    this.#open.push({ id: call.toolCallId, block });
    return block;
  }

  #answer({ toolCallId, toolName }: CallBlock, output: ResultBlock["output"]): void {
    const result: ResultBlock = { type: "tool-result", toolCallId, toolName, output };
    const last = this.messages.at(-1);
    if (last?.role === "tool") last.content.push(result);
    else this.messages.push({ role: "tool", content: [result] });
  }
}

function objectInput({ input }: CallPart): unknown {
  return typeof input === "object" && input !== null && !Array.isArray(input) ? input : { input };
}

function ownBlocks(raw: unknown, reading: Reading, hasTools: boolean): ReplyBlock[] | undefined {
  const blocks = listOf(fieldsOf(raw).content).map(fieldsOf);
  const plain = blocks.every(({ type, providerExecuted }) => REPLY_BLOCKS.has(type) && !providerExecuted);
  const sendable = blocks.length > 0 && plain && (hasTools || partsOf(reading, "call").length === 0);
  return sendable ? (blocks as unknown as ReplyBlock[]) : undefined;
}

/** A session's context, in any format, as the prompt of an AI SDK model. */
export function translate(raws: readonly unknown[], format: Format, hasTools: boolean): Translation {
  const codec = codecFor(format);
  const prompt = new Prompt(hasTools);
  let lossy = false;
  for (const raw of raws) {
    const reading = codec.read(raw);
    if (reading.unsent) continue;
    const isReply = reading.role === "assistant";
    const own = isReply && format === "ai-sdk" ? ownBlocks(raw, reading, hasTools) : undefined;
    lossy ||= !own && reading.parts.some(({ type }) => type === "thinking" || type === "media" || type === "opaque");
    if (isReply) prompt.addReply(reading, own);
    else if (reading.role === "system" && prompt.messages.every(({ role }) => role === "system")) {
      if (proseOf(reading).trim()) prompt.messages.push({ role: "system", content: proseOf(reading) });
    } else prompt.addOther(reading);
  }
  prompt.close();
  return { prompt: prompt.messages, lossy };
}
