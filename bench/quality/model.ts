import OpenAI from "openai";
import type { z } from "zod";
import { chatUsage } from "../../src/formats/usage.ts";
import type { Completion } from "../../src/index.ts";
import { API_KEY, type ChatMessage, type Setup } from "../peers/contender.ts";

/** A model behind any server that speaks OpenAI's Chat Completions. It plays every part. */
export type Model = Pick<Setup, "baseURL" | "model">;

/** Both tools are told of this window, whatever the model's own. */
export const WINDOW = 200_000;
export const MAX_OUTPUT = 16_384;
export const TIMEOUT_SECONDS = 6 * 3_600;

export const apiKey = (): string => process.env.BENCH_API_KEY || API_KEY;

const STOPS = { stop: "end", length: "length", tool_calls: "tool" };

interface Request {
  readonly messages: ChatMessage[];
  readonly tools?: Setup["tools"];
  readonly maxOutputTokens?: number;
  readonly signal?: AbortSignal;
}

export async function complete({ baseURL, model }: Model, request: Request): Promise<Completion> {
  const { messages, tools = [], maxOutputTokens = MAX_OUTPUT, signal } = request;
  const client = new OpenAI({ baseURL, apiKey: apiKey(), timeout: TIMEOUT_SECONDS * 1000 });
  const { choices, usage } = await client.chat.completions.create(
    { model, messages, tools: tools.length > 0 ? [...tools] : undefined, max_completion_tokens: maxOutputTokens },
    { signal },
  );
  const [{ message, finish_reason }] = choices;
  return { text: message.content ?? "", stop: STOPS[finish_reason] ?? "other", usage: chatUsage(usage) };
}

/** One fresh call that has to answer with a JSON object. `task` names it in an error. */
export async function askFor<T>(model: Model, task: string, prompt: string, shape: z.ZodType<T>): Promise<T> {
  const { text } = await complete(model, { messages: [{ role: "user", content: prompt }] });
  try {
    return shape.parse(JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1)));
  } catch (cause) {
    const start = JSON.stringify(text.slice(0, 200));
    throw new Error(`The reply for ${task} is not the JSON that was asked for. It begins ${start}. ${cause}`, {
      cause,
    });
  }
}
