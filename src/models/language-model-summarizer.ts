import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../config/schema.ts";
import { ThroughlineError } from "../error.ts";
import { describeFailure } from "./classify-error.ts";
import type { Connection } from "./connect.ts";
import { diagnose, retryAfter } from "./diagnose.ts";
import { guardSummarizer, type Learned } from "./guard-summarizer.ts";
import { LEAST_REASONING_ROOM } from "./output-cap.ts";
import type { CallOptions, ProviderModel } from "./sdk-model.ts";
import type { Completion, Summarizer, SummaryRequest } from "./summarizer.ts";

type ThinkingLevel = Config["compaction"]["thinkingLevel"];
type Result = Pick<Awaited<ReturnType<ProviderModel["doGenerate"]>>, "content" | "finishReason" | "usage">;

export interface SummarizerOptions {
  readonly thinkingLevel?: ThinkingLevel;
  readonly learned?: Learned;
  /** Node gives up on a response whose headers take five minutes, so a call that may take longer has to stream. */
  readonly stream?: boolean;
}

const RETRY_DELAYS_MS = [200, 800];
const LONGEST_WAIT_MS = 5_000;

const STOPS: Record<string, Completion["stop"]> = { stop: "end", length: "length", "tool-calls": "tool" };

function effortOf(connection: Connection, level: ThinkingLevel): CallOptions["reasoning"] {
  const { reasoning, model, window, maxOutputTokens = Infinity } = connection;
  if (reasoning === false || level === "adaptive" || level === "inherit") return undefined;
  if (level === "off") return "none";
  // These SDKs add a thinking budget of thousands of tokens on top of the cap that they are given.
  if (/anthropic|bedrock/.test(model.provider) && (window < 64_000 || maxOutputTokens < 16_000)) return undefined;
  return level === "ultra" ? "max" : level;
}

export async function streamed(model: ProviderModel, options: CallOptions): Promise<Result> {
  let text = "";
  let finish: Omit<Result, "content"> | undefined;
  for await (const part of (await model.doStream(options)).stream) {
    if (part.type === "error") throw part.error;
    if (part.type === "text-delta") text += part.delta;
    if (part.type === "finish") finish = part;
  }
  if (!finish) throw new ThroughlineError("summary_failed", "The reply broke off before its end.");
  return { ...finish, content: [{ type: "text", text }] };
}

export function completionOf({ content, finishReason, usage }: Result): Completion {
  // Anthropic reports a full window with status 200, and the SDK calls it an ordinary length stop.
  if (finishReason.raw === "model_context_window_exceeded") {
    throw new ThroughlineError("overflow", "the window filled up during the answer.");
  }
  const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
  const stop = STOPS[finishReason.unified] ?? "other";
  const { total: input, cacheRead = 0, cacheWrite = 0 } = usage.inputTokens;
  if (input === undefined) return { text, stop };
  return { text, stop, usage: { input, output: usage.outputTokens.total ?? 0, cacheRead, cacheWrite } };
}

/** How long to wait before the next try, or undefined when a quick retry can't help. */
export function retryDelay(error: unknown, retries: number): number | undefined {
  const { isRetryable, responseHeaders } = Object(error);
  const usual = RETRY_DELAYS_MS[retries];
  if (responseHeaders?.["x-should-retry"] === "false") return undefined;
  if (!isRetryable || usual === undefined || !["rate_limit", "other"].includes(diagnose(error).kind)) return undefined;
  const delay = Math.max(usual, retryAfter(error) ?? 0);
  return delay <= LONGEST_WAIT_MS ? delay : undefined;
}

function blamesReasoning(error: unknown): boolean {
  const { status, message } = describeFailure(error);
  if (diagnose(error).kind === "output_cap") return false;
  return (status === 400 || status === 422) && /think|reasoning|effort/i.test(message);
}

/** Calls the provider-level model itself, so that none of its host's callbacks, telemetry or logging sees a summary. */
export function languageModelSummarizer(connection: Connection, options: SummarizerOptions = {}): Summarizer {
  const { name, window, maxOutputTokens, model, providerOptions } = connection;
  const { thinkingLevel = "low", learned = {}, stream = false } = options;

  async function complete({ system, prompt, maxOutputTokens: asked, signal }: SummaryRequest): Promise<Completion> {
    const known = {
      ...connection,
      window: learned.window ?? window,
      maxOutputTokens: learned.maxOutputTokens ?? maxOutputTokens,
    };
    for (let retries = 0; ; retries++) {
      const reasoning = learned.refusesReasoning ? undefined : effortOf(known, thinkingLevel);
      // OpenRouter's SDK takes the effort only as an option of its own.
      const routed = reasoning && model.provider.startsWith("openrouter");
      const call: CallOptions = {
        prompt: [
          ...(system ? [{ role: "system" as const, content: system }] : []),
          { role: "user", content: [{ type: "text", text: prompt }] },
        ],
        maxOutputTokens: asked,
        reasoning,
        providerOptions: routed
          ? { openrouter: { reasoning: { effort: reasoning } }, ...providerOptions }
          : providerOptions,
        abortSignal: signal,
      };
      try {
        return completionOf(await (stream ? streamed(model, call) : model.doGenerate(call)));
      } catch (error) {
        if (reasoning && blamesReasoning(error)) {
          learned.refusesReasoning = true;
          continue;
        }
        const delay = retryDelay(error, retries);
        if (delay === undefined) throw error;
        await sleep(delay, undefined, { signal });
      }
    }
  }

  const reasons = connection.reasoning === true && thinkingLevel !== "off";
  const reasoningRoom = reasons ? LEAST_REASONING_ROOM : 0;
  return guardSummarizer({ name, window, maxOutputTokens, reasoningRoom, learned, complete });
}
