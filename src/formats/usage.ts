import type { Usage } from "../conversation/message.ts";
import { fieldsOf, listOf } from "./fields.ts";

const count = (value: unknown): number => (typeof value === "number" && value > 0 && value < Infinity ? value : 0);

/** No real prompt is empty, so a size of zero means that nothing was reported. */
function usageOf(input: unknown, output: unknown, cacheRead: unknown, cacheWrite: unknown): Usage | undefined {
  if (count(input) === 0) return undefined;
  return {
    input: count(input),
    output: count(output),
    ...(count(cacheRead) > 0 && { cacheRead: count(cacheRead) }),
    ...(count(cacheWrite) > 0 && { cacheWrite: count(cacheWrite) }),
  };
}

/** For APIs whose input figure leaves out the cached tokens. */
function summedUsage(uncached: unknown, output: unknown, cacheRead: unknown, cacheWrite: unknown): Usage | undefined {
  return usageOf(count(uncached) + count(cacheRead) + count(cacheWrite), output, cacheRead, cacheWrite);
}

/** Where the server ran several iterations, only the last that wrote the reply tells the size of the context. */
export function anthropicUsage(wire: unknown): Usage | undefined {
  const total = fieldsOf(wire);
  const iterations = listOf(total.iterations).map(fieldsOf);
  const usage = iterations.findLast(({ type }) => type === "message" || type === "fallback_message") ?? total;
  return summedUsage(
    usage.input_tokens,
    usage.output_tokens,
    usage.cache_read_input_tokens,
    usage.cache_creation_input_tokens,
  );
}

export function chatUsage(wire: unknown): Usage | undefined {
  const usage = fieldsOf(wire);
  const details = fieldsOf(usage.prompt_tokens_details);
  const cacheRead = details.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cache_read_input_tokens;
  const cacheWrite = details.cache_write_tokens ?? usage.cache_creation_input_tokens;
  return usageOf(usage.prompt_tokens, usage.completion_tokens, cacheRead, cacheWrite);
}

export function responsesUsage(wire: unknown): Usage | undefined {
  const usage = fieldsOf(wire);
  const details = fieldsOf(usage.input_tokens_details);
  return usageOf(usage.input_tokens, usage.output_tokens, details.cached_tokens, details.cache_write_tokens);
}

/** Takes the usage of one step from `ai`, or of one call from a provider, as middleware sees it. */
export function aiSdkUsage(wire: unknown): Usage | undefined {
  const usage = fieldsOf(wire);
  // The SDK adds Anthropic's iterations up, which can exceed the window.
  if (listOf(fieldsOf(usage.raw).iterations).length > 0) return anthropicUsage(usage.raw);
  if (typeof usage.inputTokens === "number") {
    const details = fieldsOf(usage.inputTokenDetails);
    return usageOf(usage.inputTokens, usage.outputTokens, details.cacheReadTokens, details.cacheWriteTokens);
  }
  const input = fieldsOf(usage.inputTokens);
  return usageOf(input.total, fieldsOf(usage.outputTokens).total, input.cacheRead, input.cacheWrite);
}

export function piUsage(wire: unknown): Usage | undefined {
  const usage = fieldsOf(wire);
  return summedUsage(usage.input, usage.output, usage.cacheRead, usage.cacheWrite);
}

/** Thinking is billed as output, but reported apart from it. */
export function geminiUsage(wire: unknown): Usage | undefined {
  const usage = fieldsOf(wire);
  const output = count(usage.candidatesTokenCount) + count(usage.thoughtsTokenCount);
  return usageOf(usage.promptTokenCount, output, usage.cachedContentTokenCount, 0);
}

/** Takes a whole reply, or the last line of a stream. */
export function ollamaUsage(wire: unknown): Usage | undefined {
  const reply = fieldsOf(wire);
  return usageOf(reply.prompt_eval_count, reply.eval_count, 0, 0);
}

export function langChainUsage(wire: unknown): Usage | undefined {
  const usage = fieldsOf(wire);
  const details = fieldsOf(usage.input_token_details);
  return usageOf(usage.input_tokens, usage.output_tokens, details.cache_read, details.cache_creation);
}

export function agentsUsage(wire: unknown): Usage | undefined {
  const usage = fieldsOf(wire);
  const details = fieldsOf([usage.inputTokensDetails].flat().at(-1));
  return usageOf(usage.inputTokens, usage.outputTokens, details.cached_tokens, details.cache_write_tokens);
}
