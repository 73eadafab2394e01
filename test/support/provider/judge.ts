import { createCache } from "./cache.ts";
import { pairingProblems } from "./pairing.ts";
import { textOf } from "./parts.ts";
import { createSignatureCheck, type ThinkingVerdict } from "./signatures.ts";
import { partTokens } from "./tokens.ts";
import type {
  Failure,
  ModelOptions,
  Outcome,
  Part,
  Prompt,
  Protocol,
  ProviderOptions,
  ProviderRequest,
} from "./types.ts";
import { vendorProblem } from "./vendor-rules.ts";
import { fitWindow, limitsOf } from "./window.ts";

export interface Refusal {
  outcome: Outcome;
  failure: Failure;
}

export interface Admission {
  truncated: boolean;
  shifts: boolean;
  window: number;
  thinking?: ThinkingVerdict;
}

const refusal = (outcome: Outcome, status: number, message: string): Refusal => ({
  outcome,
  failure: { status, message },
});

function credentialOf({ headers }: ProviderRequest): string {
  const { authorization = "" } = headers;
  const inAuthorization = /^Bearer (.+)|Credential=([^/]+)/.exec(authorization);
  return String(
    headers["x-api-key"] ?? headers["x-goog-api-key"] ?? inAuthorization?.[1] ?? inAuthorization?.[2] ?? "",
  );
}

function parseBody(rawBody: string): Record<string, unknown> {
  if (!/\\ud[89a-f]/i.test(rawBody)) return JSON.parse(rawBody);
  return JSON.parse(rawBody, (_, value) => {
    if (typeof value === "string" && !value.isWellFormed()) throw new SyntaxError("no low surrogate in string");
    return value;
  });
}

function ruleBroken(
  protocol: Protocol,
  prompt: Prompt,
  request: ProviderRequest,
  model: ModelOptions,
): string | undefined {
  if (!prompt.model) return "model: Field required";
  if (prompt.messages.length === 0 && !prompt.hidden) return "messages: at least one message is required";
  if (prompt.maxOutput < 1) return "max_tokens: must be greater than or equal to 1";
  if (prompt.maxOutput > model.maxOutput) return protocol.outputCap(prompt.maxOutput, model.maxOutput, prompt.model);
  const names = prompt.tools.map(({ name }) => name);
  if (protocol.caching === "markers" && new Set(names).size < names.length) return "tools: Tool names must be unique.";
  const [unpaired] = pairingProblems(protocol.name, prompt.messages, prompt);
  return unpaired ?? protocol.check?.(prompt, request, model) ?? vendorProblem(prompt, model);
}

function viewOf({ model, stream, maxOutput, tools, system, messages }: Prompt): Partial<ProviderRequest> {
  const instructions = messages.filter(({ role }) => role === "system").flatMap(({ parts }) => parts);
  const lastUserParts = messages.findLast(({ role }) => role === "user")?.parts ?? [];
  return {
    model,
    stream,
    maxOutput,
    tools: tools.map(({ name }) => name),
    system: textOf([...system, ...instructions]),
    messages: messages.filter(({ role }) => role !== "system"),
    lastUserText: textOf(lastUserParts.filter(({ kind }) => kind === "text")),
    text: [textOf(system), ...messages.map(({ text }) => text)].filter(Boolean).join("\n"),
  };
}

/** Returns the function that applies every rule to a request, filling in its neutral reading on the way. */
export function createJudge(
  options: ProviderOptions,
): (protocol: Protocol, request: ProviderRequest) => Refusal | Admission {
  const useCache = createCache(options.now ?? Date.now);
  const checkSignatures = createSignatureCheck(options.foreignSignatures);

  return (protocol, request) => {
    const credential = credentialOf(request);
    if (options.apiKey && ![options.apiKey].flat().includes(credential))
      return refusal(
        "unauthorized",
        401,
        protocol.name === "anthropic" ? "invalid x-api-key" : "Incorrect API key provided.",
      );
    if (Buffer.byteLength(request.rawBody) > (options.maxBytes ?? 32 * 2 ** 20))
      return refusal("too-large", 413, "Request exceeds the maximum allowed number of bytes.");

    let prompt: Prompt;
    try {
      request.body = parseBody(request.rawBody);
      prompt = protocol.read(request.body, request.path);
    } catch (error) {
      const what = error instanceof SyntaxError ? "is not valid JSON" : "has the wrong shape";
      return refusal("invalid", 400, `The request body ${what}: ${error.message}`);
    }

    const counts = new Map<Part, number>();
    const tokensOf = (part: Part): number => counts.get(part) ?? counts.set(part, partTokens(part, options)).get(part);
    const model = limitsOf(options, prompt.model);
    const fit = fitWindow(prompt, { protocol, request, model, pose: options.pose, tokensOf });
    Object.assign(request, viewOf(fit.prompt), { tokens: fit.tokens });

    const dropMismatches =
      request.body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block" &&
      String(request.headers["anthropic-beta"]).includes("thinking-binding-controls");
    const thinking = ["anthropic", "bedrock"].includes(protocol.name)
      ? checkSignatures(prompt, { binds: model.bindsThinking !== false, dropMismatches })
      : undefined;
    const problem = ruleBroken(protocol, prompt, request, model) ?? thinking?.problem;
    if (problem) return refusal("invalid", 400, problem);
    if (fit.failure) return { outcome: "overflow", failure: fit.failure };

    if (!request.countOnly) {
      const scope = `${credential}\0${prompt.model}`;
      const minTokens = model.minCacheTokens ?? 1024;
      const { read, written } = useCache(fit.prompt, { scope, mode: protocol.caching, minTokens, tokensOf });
      Object.assign(request, { cachedTokens: Math.min(read, fit.tokens), cacheWriteTokens: written });
    }
    return { truncated: fit.truncated, shifts: fit.shifts, window: fit.window, thinking };
  };
}
