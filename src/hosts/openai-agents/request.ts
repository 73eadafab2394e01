import {
  type AgentInputItem,
  type Model,
  type ModelRequest,
  type ModelResponse,
  NoopTrace,
  withTrace,
} from "@openai/agents";
import { fieldsOf, listOf, stringOf, withoutFields } from "../../formats/fields.ts";
import { agentsUsage } from "../../formats/usage.ts";
import type { Completion, CompletionLimits, Reply, RequestOptions } from "../../index.ts";
import { hasRecallTools } from "../in-process/recall-calls.ts";
import { stopOf, summaryCalls } from "../in-process/summary-calls.ts";
import { cutBy } from "../stop-reasons.ts";

export interface NamedModel {
  readonly model: Model;
  readonly name?: string;
}

export type Answer = Pick<ModelResponse, "output" | "providerData"> & { readonly usage: unknown };

/** Provider data that shapes the agent's answer. */
const ANSWER_SHAPE = ["stop", "response_format", "prediction", "max_completion_tokens"];

export function hidesHistory({ previousResponseId, conversationId }: ModelRequest): boolean {
  return Boolean(previousResponseId || conversationId);
}

export function replyOf({ output, usage, providerData }: Answer): Reply {
  const { choices, incomplete_details: incomplete } = fieldsOf(providerData);
  const reason = fieldsOf(listOf(choices)[0]).finish_reason ?? fieldsOf(incomplete).reason;
  return { messages: output, usage: agentsUsage(usage), cutBy: cutBy(reason) };
}

function completionOf(answer: Answer): Completion {
  const reply = replyOf(answer);
  const blocks = answer.output.flatMap((item) => (item.type === "message" ? listOf(item.content) : []));
  const text = blocks.map((block) => stringOf(fieldsOf(block).text)).join("");
  const hasCalls = answer.output.some((item) => "callId" in item);
  return { text, stop: stopOf(reply, hasCalls), usage: reply.usage };
}

/** Outside the run's trace, which it may outlive, and with none of the settings that shape the agent's answer. */
function askUnseen(model: Model, request: ModelRequest, limits: CompletionLimits): Promise<Completion> {
  const { maxOutputTokens: maxTokens, signal } = limits;
  const providerData = withoutFields(request.modelSettings.providerData ?? {}, ...ANSWER_SHAPE);
  const modelSettings = { ...request.modelSettings, maxTokens, providerData };
  const unseen: ModelRequest = { ...request, modelSettings, signal, outputType: "text", tracing: false };
  return withTrace(new NoopTrace(), async () => completionOf(await model.getResponse(unseen)));
}

function isRepeatable({ tools, prompt, modelSettings }: ModelRequest): boolean {
  const { toolChoice = "auto", contextManagement = [] } = modelSettings;
  const isForced = toolChoice !== "auto" && toolChoice !== "none";
  return !isForced && !prompt && contextManagement.length === 0 && tools.every(({ type }) => type === "function");
}

function plainRequest({ modelSettings }: ModelRequest, systemInstructions: string, input: string): ModelRequest {
  const { reasoning, store, providerData } = modelSettings;
  const plain = { systemInstructions, input, modelSettings: { reasoning, store, providerData } };
  return { ...plain, tools: [], handoffs: [], outputType: "text", tracing: false };
}

/** What the engine needs to know of an agent's call, and the two ways in which it can have that model summarise. */
export function requestOptions({ model, name }: NamedModel, request: ModelRequest): RequestOptions<AgentInputItem> {
  const { systemInstructions, tools, handoffs, outputType, modelSettings, signal } = request;
  // The interface has no address, but the SDK's own model keeps its client here.
  const baseUrl = stringOf(fieldsOf(fieldsOf(model)._client).baseURL);
  return {
    model: name,
    server: baseUrl ? { baseUrl } : undefined,
    system: systemInstructions,
    tools: [...tools, ...handoffs, ...(outputType === "text" ? [] : [outputType])],
    maxOutputTokens: modelSettings.maxTokens,
    minOutputTokens: Number(fieldsOf(modelSettings.providerData?.thinking).budget_tokens) || 0,
    signal,
    recall: hasRecallTools(tools.map((tool) => tool.name)),
    providerCompacts: modelSettings.contextManagement?.some(({ type }) => type === "compaction") || undefined,
    ...summaryCalls<AgentInputItem>({
      name,
      key: model,
      aside: isRepeatable(request) ? (input, limits) => askUnseen(model, { ...request, input }, limits) : undefined,
      plain: (summary) => askUnseen(model, plainRequest(request, summary.system, summary.prompt), summary),
    }),
  };
}
