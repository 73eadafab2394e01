import type { Codec, Format } from "../conversation/codec.ts";
import { aiSdkCodec } from "./ai-sdk.ts";
import { anthropicCodec } from "./anthropic.ts";
import { geminiCodec } from "./gemini.ts";
import { langChainCodec } from "./langchain.ts";
import { ollamaCodec } from "./ollama.ts";
import { openAiAgentsCodec } from "./openai-agents.ts";
import { openAiChatCodec } from "./openai-chat.ts";
import { openAiResponsesCodec } from "./openai-responses.ts";
import { piCodec } from "./pi.ts";

const CODECS: Record<Format, Codec> = {
  "openai-chat": openAiChatCodec,
  "openai-responses": openAiResponsesCodec,
  anthropic: anthropicCodec,
  gemini: geminiCodec,
  ollama: ollamaCodec,
  "ai-sdk": aiSdkCodec,
  pi: piCodec,
  langchain: langChainCodec,
  "openai-agents": openAiAgentsCodec,
};

export function codecFor(format: Format): Codec {
  return CODECS[format];
}
