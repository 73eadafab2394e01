import { AIMessage, type BaseMessage, HumanMessage, SystemMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { type ClientTool, isLangChainTool, type ServerTool } from "@langchain/core/tools";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { ThroughlineError } from "../../error.ts";
import { type Fields, fieldsOf, stringOf } from "../../formats/fields.ts";
import type { Completion, RequestOptions } from "../../index.ts";
import { remembered } from "../../remembered.ts";
import { hasRecallTools } from "../in-process/recall-calls.ts";
import { summaryCalls } from "../in-process/summary-calls.ts";
import { completionOf, type Stored } from "./messages.ts";

export type Tool = ClientTool | ServerTool;

/** What is needed of a chat model. */
export interface ChatModel {
  invoke(messages: BaseMessage[], config?: RunnableConfig): Promise<unknown>;
  bindTools?(tools: Tool[], settings?: Record<string, unknown>): ChatModel;
}

/** One call of an agent's model. */
export interface AgentCall {
  readonly model: ChatModel;
  readonly messages: readonly BaseMessage[];
  readonly system?: SystemMessage;
  readonly tools: Tool[];
  readonly settings?: Record<string, unknown>;
  /** It forces a tool or a format, which a summary can't follow. */
  readonly isForced?: boolean;
  readonly configurable?: Fields;
  readonly signal?: AbortSignal;
}

/** The graph's own entries, as against the app's, which may choose a model or hold its key. */
const GRAPH_STATE = /^(?:__|checkpoint_|thread_id$)/;

const definitionOf = remembered((tool: Tool): unknown => (isLangChainTool(tool) ? convertToOpenAITool(tool) : tool));

/** Integrations keep their settings in public fields, beneath any binding or `initChatModel` wrapper. */
function settingsOf(model: object): Fields {
  const { bound, _defaultConfig: defaults, defaultOptions, kwargs } = fieldsOf(model);
  const inner = typeof bound === "object" && bound !== null ? settingsOf(bound) : {};
  return { ...inner, ...model, ...fieldsOf(defaults), ...fieldsOf(defaultOptions), ...fieldsOf(kwargs) };
}

const firstCount = (...values: unknown[]): number | undefined =>
  values.find((value): value is number => typeof value === "number" && value > 0);

export function hidesHistory({ model, settings }: AgentCall): boolean {
  const { previous_response_id: previous, conversation } = { ...settingsOf(model), ...settings };
  return Boolean(previous || conversation);
}

export function withTools({ model, tools, settings }: AgentCall): ChatModel {
  if (tools.length === 0) return model;
  if (model.bindTools) return model.bindTools(tools, settings);
  throw new ThroughlineError("invalid_input", "This model can't take tools. Pass a chat model with none bound to it.");
}

export async function ask(model: ChatModel, messages: BaseMessage[], config?: RunnableConfig): Promise<AIMessage> {
  const reply = await model.invoke(messages, config);
  if (AIMessage.isInstance(reply)) return reply;
  throw new ThroughlineError("invalid_input", "The model didn't answer with a message. Pass a chat model itself.");
}

/** Outside the run, whose callbacks would stream a summary to the user and whose end would cancel it. */
function askUnseen(
  call: AgentCall,
  model: ChatModel,
  messages: BaseMessage[],
  signal: AbortSignal,
): Promise<Completion> {
  const own = Object.entries(call.configurable ?? {}).filter(([key]) => !GRAPH_STATE.test(key));
  const config = { signal, runName: "throughline summary", tags: ["nostream"], configurable: Object.fromEntries(own) };
  const storage = AsyncLocalStorageProviderSingleton.getInstance();
  return storage.run(undefined, async () => completionOf(await ask(model, messages, config)));
}

/** What the engine needs to know of an agent's call, and the two ways in which it can have that model summarise. */
export function requestOptions(
  call: AgentCall,
  restore: (view: readonly Stored[]) => BaseMessage[],
): RequestOptions<Stored> {
  const { model, system, tools, isForced, signal } = call;
  const known = { ...settingsOf(model), ...call.settings };
  const name = stringOf(known.model ?? known.modelName) || undefined;
  const baseUrl = stringOf(fieldsOf(known.clientConfig ?? known.configuration).baseURL ?? known.baseUrl);
  const maxOutputTokens = firstCount(known.maxTokens, known.maxOutputTokens, known.numPredict);
  const opening = system?.text ? [system] : [];
  const management = JSON.stringify(known.contextManagement ?? known.context_management ?? "");
  const isRepeatable = !isForced && management === '""' && tools.every(isLangChainTool);
  return {
    model: name,
    window: firstCount(known.numCtx),
    server: baseUrl ? { baseUrl } : undefined,
    system: system?.text,
    tools: tools.map(definitionOf),
    maxOutputTokens,
    signal,
    recall: hasRecallTools(tools.map((tool) => tool.name)),
    providerCompacts: management.includes('"compact') || undefined,
    ...summaryCalls<Stored>({
      name,
      key: model,
      maxOutputTokens,
      aside: isRepeatable
        ? (messages, limits) => askUnseen(call, withTools(call), [...opening, ...restore(messages)], limits.signal)
        : undefined,
      plain: ({ system, prompt, signal }) =>
        askUnseen(call, model, [new SystemMessage(system), new HumanMessage(prompt)], signal),
    }),
  };
}
