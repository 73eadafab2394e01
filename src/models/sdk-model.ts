import type { LanguageModel } from "ai";
import { ThroughlineError } from "../error.ts";
import type { Endpoint } from "./endpoint.ts";
import type { ModelRef } from "./names.ts";
import { proxiedFetch } from "./network-proxy.ts";
import { capNameFor } from "./output-cap.ts";
import type { ModelSettings } from "./settings.ts";

/** A provider-level model: what an AI SDK provider returns, and what a middleware is given. */
export type ProviderModel = Extract<LanguageModel, { specificationVersion: "v4" }>;
export type CallOptions = Parameters<ProviderModel["doGenerate"]>[0];

interface ModelOptions {
  readonly endpoint: Endpoint;
  readonly settings: ModelSettings;
  readonly window: number;
}

/** An SDK that is given no key reads its maker's from the environment, and would send it to this other server. */
const NO_KEY = "none";

/** Shorter keys are placeholders, and may be ordinary words. */
const SHORTEST_SECRET = 12;

function fetchFor({ apiKey = "", baseUrl }: Endpoint): typeof fetch {
  const { search } = new URL(baseUrl);
  return async (input, init) => {
    const url = new URL(String(input));
    for (const [name, value] of new URLSearchParams(search)) url.searchParams.set(name, value);
    // A redirect would carry headers such as x-api-key to whatever host it names.
    const response = await proxiedFetch(url, { ...init, redirect: "manual" });
    if (response.status >= 300 && response.status < 400) {
      await response.body?.cancel();
      throw new ThroughlineError(
        "invalid_config",
        `${url.origin} redirects elsewhere. Set baseUrl to the final address.`,
      );
    }
    if (response.ok || apiKey.length < SHORTEST_SECRET) return response;
    // Some servers quote the key that they refuse, and errors end up in logs.
    return new Response((await response.text()).replaceAll(apiKey, "[key]"), response);
  };
}

/** The SDK sends the output cap under a name that Ollama ignores, and has no switch for its silent truncation. */
function ollamaFetch(send: typeof fetch, window: number): typeof fetch {
  return (input, init) => {
    const { max_output_tokens: cap, ...body } = JSON.parse(String(init?.body));
    const options = { num_ctx: window, num_predict: cap, ...body.options };
    return send(input, { ...init, body: JSON.stringify({ ...body, options, truncate: false, shift: false }) });
  };
}

/** Loads the one SDK that speaks the endpoint's protocol. */
export async function sdkModel(ref: ModelRef, { endpoint, settings, window }: ModelOptions): Promise<ProviderModel> {
  const { api, apiKey, bearer, region } = endpoint;
  const authorization: Record<string, string> =
    apiKey && (bearer || api === "ollama") ? { authorization: `Bearer ${apiKey}` } : {};
  const shared = {
    baseURL: endpoint.baseUrl.replace(/\?.*/, ""),
    headers: { ...authorization, ...endpoint.headers },
    fetch: fetchFor(endpoint),
  };
  const keyed = { ...shared, apiKey: apiKey ?? NO_KEY };
  switch (api) {
    case "anthropic-messages": {
      const { createAnthropic } = await import("@ai-sdk/anthropic");
      return createAnthropic(apiKey && bearer ? { ...shared, authToken: apiKey } : keyed)(ref.id);
    }
    case "openai-responses":
      return (await import("@ai-sdk/openai")).createOpenAI(keyed).responses(ref.id);
    case "google-generative-ai":
      return (await import("@ai-sdk/google")).createGoogle(keyed)(ref.id);
    case "bedrock-converse-stream":
      return (await import("@ai-sdk/amazon-bedrock")).createAmazonBedrock({ ...shared, apiKey, region })(ref.id);
    case "ollama": {
      const { createOllama } = await import("ollama-ai-provider-v2");
      return createOllama({ ...shared, fetch: ollamaFetch(shared.fetch, window) })(ref.id);
    }
    case "openai-completions": {
      if (ref.provider === "openai") return (await import("@ai-sdk/openai")).createOpenAI(keyed).chat(ref.id);
      if (ref.provider === "openrouter") {
        const { createOpenRouter } = await import("@openrouter/ai-sdk-provider");
        // Without the empty list, OpenRouter cuts the middle out of a prompt that is too long for a small model.
        return createOpenRouter({ ...keyed, compatibility: "strict", extraBody: { transforms: [] } }).chat(ref.id);
      }
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      const { supportsUsageInStreaming = true, maxTokensField = capNameFor(ref.id) } = settings.compat ?? {};
      return createOpenAICompatible({
        ...shared,
        apiKey,
        name: ref.provider,
        includeUsage: supportsUsageInStreaming,
        transformRequestBody: ({ max_tokens: cap, ...body }) => ({ ...body, [maxTokensField]: cap }),
      })(ref.id);
    }
  }
}
