import type { Usage } from "../conversation/message.ts";

export interface Completion {
  readonly text: string;
  /** Why the model stopped: it was done, it ran out of output, it called a tool, or anything else. */
  readonly stop: "end" | "length" | "tool" | "other";
  readonly usage?: Usage;
}

export interface CompletionLimits {
  /** Room for the answer. A summariser adds room for reasoning and stays under its model's cap by itself. */
  readonly maxOutputTokens: number;
  readonly signal: AbortSignal;
}

export interface SummaryRequest extends CompletionLimits {
  readonly system: string;
  readonly prompt: string;
}

/** A model that is asked in plain text, outside the conversation. */
export interface Summarizer {
  /** `provider/model-id`. */
  readonly name: string;
  /** Read again before each round of calls: it shrinks when an error or a fallback reveals a smaller window. */
  readonly window: number;
  /** Throws `overflow` when the prompt was refused, or silently cut, for its size. */
  complete(request: SummaryRequest): Promise<Completion>;
}
