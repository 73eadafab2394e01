import { proxiedFetch } from "./network-proxy.ts";

export interface ProbeOptions {
  readonly headers?: Record<string, string> | Headers;
  readonly signal?: AbortSignal;
  /** The window of an Ollama model that is not loaded and sets none. Unset, the least that Ollama would give it. */
  readonly unloadedWindow?: number;
}

type Json = Record<string, unknown>;
type Ask = (path: string, body?: Json) => Promise<Json>;

const DEADLINE_MS = 1_500;
const OLLAMA_LEAST_DEFAULT = 4_096;

const PRIVATE_IPV4 =
  /^(?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.[\d.]+$/;
const PRIVATE_IPV6 = /^\[(?:::1?\]|f[cd][\da-f]{2}:)/;
const PRIVATE_NAME = /^[\w-]+$|\.(?:localhost|local|lan|internal|home\.arpa|ts\.net)$/;

/** Whether an address is on this machine or a private network, where people run their own servers. */
export function isSelfHosted(baseUrl: string): boolean {
  const host = URL.parse(baseUrl)?.hostname ?? "";
  return [PRIVATE_IPV4, PRIVATE_IPV6, PRIVATE_NAME].some((pattern) => pattern.test(host));
}

const record = (value: unknown): Json => Object(value);
const records = (value: unknown): Json[] => (Array.isArray(value) ? value.map(record) : []);
const tokens = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isInteger(value) && value > 0 ? value : undefined;

async function llamaCpp(ask: Ask): Promise<number | undefined> {
  return tokens(record((await ask("/props")).default_generation_settings).n_ctx);
}

async function ollama(ask: Ask, modelId: string, unloadedWindow: number): Promise<number | undefined> {
  const { models } = await ask("/api/ps");
  if (!Array.isArray(models)) return undefined;
  const names = [modelId, `${modelId}:latest`].map((name) => name.toLowerCase());
  const running = records(models).find(({ name, model }) => names.includes(String(model ?? name).toLowerCase()));
  const loaded = tokens(running?.context_length);
  if (loaded) return loaded;
  const shown = await ask("/api/show", { model: modelId });
  const trained = tokens(
    Object.entries(record(shown.model_info)).find(([key]) => /^[^.]+\.context_length$/.test(key))?.[1],
  );
  // Ollama runs a cloud model elsewhere, with its whole window.
  if (shown.remote_host || /[:-]cloud$/.test(modelId)) return trained;
  const set = tokens(Number(/^num_ctx +(\d+)/m.exec(String(shown.parameters))?.[1]));
  return trained ? Math.min(trained, set ?? unloadedWindow) : set;
}

/** `max_context_length` is what the model was trained for; LM Studio usually loads it with far less. */
async function lmStudio(ask: Ask, modelId: string): Promise<number | undefined> {
  return tokens(records((await ask("/api/v0/models")).data).find(({ id }) => id === modelId)?.loaded_context_length);
}

/** vLLM's name for it, and those of gateways that relay OpenRouter's or Anthropic's list. */
async function modelList(ask: Ask, modelId: string): Promise<number | undefined> {
  const listed = records((await ask("/v1/models")).data).find(({ id }) => id === modelId);
  return tokens(listed?.max_model_len ?? listed?.max_input_tokens ?? listed?.context_length);
}

/**
 * Asks a llama.cpp, Ollama, LM Studio or vLLM server for the window that it really gives a model. Undefined when the
 * server doesn't say in time, and for a public address, which is never asked.
 */
export async function probeWindow(
  baseUrl: string,
  modelId: string,
  { headers, signal, unloadedWindow = OLLAMA_LEAST_DEFAULT }: ProbeOptions = {},
): Promise<number | undefined> {
  if (!isSelfHosted(baseUrl)) return undefined;
  const { origin, pathname } = new URL(baseUrl);
  const root = origin + pathname.replace(/(?:\/v1|\/api)?\/?$/, "");
  const done = new AbortController();
  const timer = setTimeout(() => done.abort(), DEADLINE_MS);
  const ask: Ask = async (path, body) => {
    const response = await proxiedFetch(new URL(root + path), {
      headers,
      redirect: "error",
      signal: signal ? AbortSignal.any([signal, done.signal]) : done.signal,
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    return response.ok ? record(await response.json()) : {};
  };
  // Each kind of server lacks the others' routes, so a failure only means "not this kind".
  const answers = await Promise.allSettled([
    llamaCpp(ask),
    ollama(ask, modelId, unloadedWindow),
    lmStudio(ask, modelId),
    modelList(ask, modelId),
  ]);
  clearTimeout(timer);
  done.abort();
  signal?.throwIfAborted();
  return answers.map((answer) => (answer.status === "fulfilled" ? answer.value : undefined)).find(Boolean);
}
