import type { Format } from "../../../conversation/codec.ts";
import type { RequestOptions } from "../../../index.ts";
import type { Connection } from "../../../models/connect.ts";
import { askAside } from "../../../models/language-model-aside.ts";
import { defaultCap } from "../../../models/output-cap.ts";
import type { CallOptions } from "../../../models/sdk-model.ts";
import { withMarker } from "../../ai-sdk/cache-markers.ts";
import type { PromptMessage, ProviderOptions } from "../../ai-sdk/types.ts";
import { translate } from "./prompt.ts";
import { toolsFor } from "./tools.ts";

/** It never changes, not even by a date: the cache and signed thinking both depend on it. */
const SYSTEM = "You are a helpful assistant, chatting in a terminal.";

/** The chat's request to one model. */
export interface ChatRequest {
  readonly options: RequestOptions;
  /** `lossy` says that part of the context couldn't be sent. */
  readonly paramsFor: (messages: readonly unknown[]) => { params: CallOptions; lossy: boolean };
}

/** Other providers cache by themselves, and Bedrock refuses a marker for a model that has no cache. */
function markerFor({ model: { provider, modelId } }: Connection): ProviderOptions | undefined {
  const cacheControl = { type: "ephemeral" };
  if (provider.startsWith("anthropic")) return { anthropic: { cacheControl } };
  if (provider.startsWith("openrouter") && modelId.startsWith("anthropic/")) return { openrouter: { cacheControl } };
  const caches = /claude-(?!v|instant|3-(?:haiku|sonnet|opus|5-sonnet))|nova/.test(modelId);
  return provider.includes("bedrock") && caches ? { bedrock: { cachePoint: { type: "default" } } } : undefined;
}

/** Many chat templates take one system message at most. */
function withSystem(prompt: readonly PromptMessage[]): PromptMessage[] {
  const stored = prompt.flatMap((message) => (message.role === "system" ? message.content : []));
  return [{ role: "system", content: stored.join("\n\n") || SYSTEM }, ...prompt.slice(stored.length)];
}

export function chatRequest(connection: Connection, format: Format, hasTools: boolean): ChatRequest {
  const { name, window, providerOptions } = connection;
  const tools = hasTools ? toolsFor(window) : undefined;
  const marker = markerFor(connection);
  const build = (messages: readonly unknown[], markAt: number): ReturnType<ChatRequest["paramsFor"]> => {
    const { prompt, lossy } = translate(messages, format, hasTools);
    return { params: { prompt: withMarker(withSystem(prompt), markAt, marker), tools, providerOptions }, lossy };
  };
  return {
    options: {
      model: name,
      window,
      system: SYSTEM,
      tools,
      recall: hasTools,
      maxOutputTokens: defaultCap(connection),
      minOutputTokens: 0,
      aside: (messages, limits) =>
        askAside({ ...connection, learned: {}, streams: true }, build(messages, -2).params, limits),
    },
    paramsFor: (messages) => build(messages, -1),
  };
}
