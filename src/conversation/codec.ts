import type { Envelope, Message, Reading } from "./message.ts";

export const FORMATS = [
  "openai-chat",
  "openai-responses",
  "anthropic",
  "gemini",
  "ollama",
  "ai-sdk",
  "pi",
  "langchain",
  "openai-agents",
] as const;
export type Format = (typeof FORMATS)[number];

/** Where a piece of text sits in a message. `argument` is one string value inside a tool call's input. */
export type TextSite = { readonly kind: "text" | "argument" } | { readonly kind: "result"; readonly callId: string };

/**
 * All that the core knows of a wire format. No method modifies its argument, each keeps the fields it doesn't know,
 * and one that has nothing to change returns the very value it was given.
 */
export interface Codec {
  readonly format: Format;
  /** The format's client answers calls that were left without a result, so such a history is still valid. */
  readonly closesAbandonedCalls: boolean;
  /** Throws `invalid_input` for a value that is not a message of this format. */
  read(raw: unknown): Reading;
  /** A plain text message. */
  write(role: "user" | "assistant", text: string, timestamp: number): unknown;
  /**
   * Rewrites prose, tool results and the strings inside call arguments, which stay valid JSON. A result is offered
   * once, as the whole of `ResultPart.text`. Thinking and opaque blocks are never offered.
   */
  mapText(raw: unknown, rewrite: (text: string, site: TextSite) => string): unknown;
  /** Puts a text note in place of each image, audio clip or file. */
  replaceMedia(raw: unknown, note: string): unknown;
  /**
   * Removes the thinking whose signature covers the messages before it, and no other: OpenAI's reasoning items and
   * Gemini's signatures must stay. Returns undefined when nothing that can be sent remains.
   */
  stripThinking(raw: unknown): unknown;
  /** Removes the citations that name their source by its position in the request. */
  stripCitations?(raw: unknown): unknown;
}

export function readMessage(codec: Codec, seq: number, raw: unknown, envelope?: Envelope): Message {
  return { ...codec.read(raw), ...envelope, seq, raw };
}
