import type { Config } from "../../config/schema.ts";
import type { RequestOptions } from "../../index.ts";
import type { Learned } from "../../models/guard-summarizer.ts";
import { askAside } from "../../models/language-model-aside.ts";
import { languageModelSummarizer } from "../../models/language-model-summarizer.ts";
import type { CallOptions, ProviderModel } from "../../models/sdk-model.ts";
import { remembered } from "../../remembered.ts";
import { hasRecallTools } from "../in-process/recall-calls.ts";
import { withRollingMarker } from "./cache-markers.ts";
import type { PromptMessage, ProviderOptions } from "./types.ts";

export interface AppCall {
  readonly model: ProviderModel;
  readonly params: CallOptions;
  readonly streams: boolean;
}

/** Provider options that name a history which the provider holds. */
const HIDDEN_HISTORY = ["previousResponseId", "conversation", "previousInteractionId", "thread"];
/** Those by which the provider acts on its own, or on the context. A summary call must not set that off again. */
const PROVIDER_WORK = ["mcpServers", "container", "plugins", "web_search_options", "contextManagement", "compaction"];
/** Those that shape the app's answer. */
const ANSWER_SHAPE = ["maxCompletionTokens", "prediction", "stop", "response_format"];
/** These SDKs know which of their models can be asked to reason. */
const KNOWS_REASONING = /^(?:anthropic|openai\.responses|google|amazon-bedrock)/;

const learnedOf = remembered<ProviderModel, Learned>(() => ({}));

function valuesOf({ providerOptions = {} }: CallOptions, keys: readonly string[]): unknown[] {
  return Object.values(providerOptions)
    .flatMap((options) => keys.map((key) => options?.[key]))
    .filter((value) => (Array.isArray(value) ? value.length > 0 : value));
}

function without({ providerOptions = {} }: CallOptions, keys: readonly string[]): ProviderOptions {
  const kept = (options: object = {}): ProviderOptions[string] =>
    Object.fromEntries(Object.entries(options).filter(([key]) => !keys.includes(key)));
  return Object.fromEntries(Object.entries(providerOptions).map(([provider, options]) => [provider, kept(options)]));
}

export function hidesHistory(params: CallOptions): boolean {
  return valuesOf(params, HIDDEN_HISTORY).length > 0;
}

/** Tools that a provider defines, and that the app runs. */
const APP_TOOL = /\.(?:local_shell|apply_patch|custom|computer|bash_|text_editor_|memory_|wait_)/;

function runsInApp(tool: NonNullable<CallOptions["tools"]>[number]): boolean {
  if (tool.type === "function") return true;
  const { execution, environment } = Object(tool.args);
  if (tool.id === "openai.shell") return !/^container/.test(Object(environment).type);
  return execution === "client" || APP_TOOL.test(tool.id);
}

function allowsAside(params: CallOptions): boolean {
  const { tools = [], toolChoice } = params;
  if (toolChoice?.type === "required" || toolChoice?.type === "tool") return false;
  return tools.every(runsInApp) && valuesOf(params, PROVIDER_WORK).length === 0;
}

/** The interface has no address, but the official providers keep theirs here. It lets a local server tell its window. */
function serverOf(model: ProviderModel): RequestOptions["server"] {
  const { baseURL, url } = Object(Object(model).config);
  const baseUrl: unknown = baseURL ?? (typeof url === "function" && url({ path: "", modelId: model.modelId }));
  return typeof baseUrl === "string" ? { baseUrl } : undefined;
}

/** A call's headers may hold its credentials or routing, so a summary of it needs them too. */
function withHeaders(model: ProviderModel, { headers }: CallOptions): ProviderModel {
  return {
    specificationVersion: "v4",
    provider: model.provider,
    modelId: model.modelId,
    supportedUrls: {},
    doGenerate: (call) => model.doGenerate({ ...call, headers }),
    doStream: (call) => model.doStream({ ...call, headers }),
  };
}

/** What the engine needs to know of an app's call, and the two ways in which it can have that model summarise. */
export function requestOptions({ model, params, streams }: AppCall, { compaction }: Config): RequestOptions {
  const { tools, maxOutputTokens, abortSignal } = params;
  const name = model.modelId;
  const reasoning = KNOWS_REASONING.test(model.provider);
  const learned = learnedOf(model);
  const [instructions] = valuesOf(params, ["instructions"]);
  const numCtx: unknown = Object(params.providerOptions?.ollama?.options).num_ctx;

  const aside: RequestOptions["aside"] = (messages, limits) => {
    const prompt = withRollingMarker(messages as PromptMessage[], params.prompt);
    const providerOptions = without(params, ANSWER_SHAPE);
    return askAside({ model, name, reasoning, learned, streams }, { ...params, prompt, providerOptions }, limits);
  };
  return {
    model: name,
    window: typeof numCtx === "number" && numCtx > 0 ? numCtx : undefined,
    server: serverOf(model),
    system: instructions,
    tools,
    maxOutputTokens,
    minOutputTokens: 0,
    signal: abortSignal,
    recall: hasRecallTools(tools?.map((tool) => tool.name) ?? []),
    providerCompacts: /"compact/.test(JSON.stringify(valuesOf(params, ["contextManagement"]))) || undefined,
    aside: allowsAside(params) ? aside : undefined,
    summarizer: (window) => {
      const providerOptions = without(params, [...ANSWER_SHAPE, ...PROVIDER_WORK, "instructions", "cacheControl"]);
      const connection = { name, window, reasoning, model: withHeaders(model, params), providerOptions };
      return languageModelSummarizer(connection, { thinkingLevel: compaction.thinkingLevel, learned, stream: streams });
    },
  };
}
