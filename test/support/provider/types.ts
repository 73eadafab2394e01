import type { IncomingHttpHeaders } from "node:http";

export type ProtocolName = "openai-chat" | "openai-responses" | "anthropic" | "gemini" | "bedrock" | "ollama";

export interface Part {
  kind: "text" | "image" | "thinking" | "call" | "result" | "opaque";
  /** What the model reads: the words, a call's arguments as JSON, a result's output. */
  text: string;
  id?: string;
  name?: string;
  signature?: string;
  /** Attached files, each counted at a flat figure. */
  images?: string[];
  /** A call or a result after which more results may come, in any later turn. */
  staysOpen?: boolean;
  /** A document's title. */
  document?: string;
  citations?: { index: number; title: string }[];
  /** The lifetime asked for by a cache marker on this part. */
  marker?: string;
}

/** One for each message or item on the wire. A message made only of tool results has the role "tool" in every API. */
export interface Message {
  role: string;
  text: string;
  parts: Part[];
}

/** What a protocol reads out of a body. */
export interface Prompt {
  model: string;
  stream: boolean;
  tools: Part[];
  /** Instructions sent outside the message list. */
  system: Part[];
  messages: Message[];
  maxOutput?: number;
  /** Part of the history is held by the provider, so pairing cannot be judged. */
  hidden?: boolean;
  /** Settings that void the cached messages when they change. */
  cacheSettings?: unknown;
}

/** "truncated" is a 200 made from a silently cut prompt; "error" is a scripted failure. */
export type Outcome =
  "pending" | "ok" | "truncated" | "overflow" | "too-large" | "invalid" | "unauthorized" | "error" | "aborted";

export interface ProviderRequest {
  protocol: ProtocolName;
  path: string;
  /** A request to a token-count endpoint, which never reaches `respond`. */
  countOnly: boolean;
  model: string;
  stream: boolean;
  headers: IncomingHttpHeaders;
  body: Record<string, unknown>;
  rawBody: string;
  /** All system and developer text, wherever it was sent. */
  system: string;
  tools: string[];
  /** What the model sees: without system messages, and after any silent truncation. */
  messages: Message[];
  lastUserText: string;
  text: string;
  /** The whole prompt, cached part included. */
  tokens: number;
  cachedTokens: number;
  cacheWriteTokens: number;
  outputTokens: number;
  maxOutput?: number;
  outcome: Outcome;
  reason?: string;
  /** Aborts when the client goes away before the reply ends. */
  signal: AbortSignal;
}

export interface Failure {
  /** 400 by default, or 500 inside a stream. */
  status?: number;
  message: string;
  code?: string;
  /** Sent in place of the protocol's own error shape. */
  body?: unknown;
  headers?: Record<string, string>;
}

export interface Reply {
  /** An array gives the pieces of a stream; a string is streamed in a few pieces. */
  text?: string | string[];
  thinking?: string;
  toolCalls?: { name: string; input?: unknown; id?: string }[];
  stop?: "length" | "refusal" | "model_context_window_exceeded";
  headers?: Record<string, string>;
  error?: Failure;
  /** An error event inside a 200 stream. A request that does not stream gets it as an HTTP error. */
  streamError?: Failure & { afterContent?: boolean };
  /** Breaks the connection after the content, before the closing events and usage. */
  disconnect?: boolean;
  /** Never answers. */
  hang?: boolean;
  /** Awaited before each piece of streamed text, counting from 0. */
  gate?: (piece: number) => unknown;
}

/** A string is short for `{ text }`, and nothing for "OK.". */
export type Respond = (request: ProviderRequest) => Reply | string | undefined | Promise<Reply | string | undefined>;

export interface ModelOptions {
  /** 200,000 by default. */
  window?: number;
  /** The largest output that may be requested. No limit by default. */
  maxOutput?: number;
  /** Whether the requested output must fit the window too. By default only in Chat Completions. */
  countsOutput?: boolean;
  /** `false` plays an older Anthropic model, whose signatures do not cover earlier messages. */
  bindsThinking?: boolean;
  /** `false` refuses an Anthropic request that ends with an assistant message. */
  prefill?: boolean;
  /** A chat template that refuses two turns of one role in a row, as Mistral's and Gemma's do. */
  alternates?: boolean;
  /** Refuses a reply that calls a tool and has lost its thinking, as DeepSeek does. */
  needsThinking?: boolean;
  /** 100 by default. */
  maxImages?: number;
  /** The shortest prefix that is cached: 1,024 tokens by default. */
  minCacheTokens?: number;
  /** What a local server reports as the model's training length, and Ollama's ceiling for `num_ctx`. */
  trainedWindow?: number;
}

export interface ProviderOptions extends ModelOptions {
  respond?: Respond;
  /** Settings by model name, over those given for all. */
  models?: Record<string, ModelOptions>;
  pose?: "llama.cpp" | "ollama" | "lmstudio";
  apiKey?: string | string[];
  /** 32 MiB by default. */
  maxBytes?: number;
  countTokens?: (text: string) => number;
  /** 1,000 by default. */
  imageTokens?: number;
  /** For recorded logs: "bind" ties a signature made elsewhere to the prefix it is first seen with. */
  foreignSignatures?: "refuse" | "bind" | "accept";
  /** `false` empties each logged request's body, messages and text once it is answered. */
  keepBodies?: boolean;
  /** The clock for cache lifetimes. */
  now?: () => number;
}

/** A reply with everything decided, for a protocol to write. */
export interface Answer {
  serial: number;
  pieces: string[];
  text: string;
  thinking?: { text: string; signature: string };
  calls: { id: string; name: string; input: unknown }[];
  stop: "end" | "tools" | "length" | "refusal" | "model_context_window_exceeded";
  /** Paths of the thinking blocks left out at the request's own wish. */
  droppedThinking: string[];
}

/** Besides its events, a stream names the points at which a script may act. */
export type StreamStep = object | "opened" | "piece" | "closing" | "[DONE]";

export interface Protocol {
  name: ProtocolName;
  path: RegExp;
  countPath?: RegExp;
  caching: "automatic" | "markers";
  read(body: unknown, path: string): Prompt;
  /** Why this API refuses the request, beyond the pairing and order rules that all share. */
  check?(prompt: Prompt, request: ProviderRequest, model: ModelOptions): string | undefined;
  overflow(sizes: { input: number; output: number; window: number }): Failure;
  outputCap(requested: number, cap: number, model: string): string;
  error(failure: Failure): object;
  count?(tokens: number): object;
  write(answer: Answer, request: ProviderRequest): object;
  stream?(answer: Answer, request: ProviderRequest): Iterable<StreamStep>;
  streamError?(failure: Failure): object;
  /** Server-sent events with or without names, or one JSON value a line. */
  framing?: "named" | "data" | "lines";
}
