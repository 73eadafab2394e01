import type { ConfigInput } from "../../config/schema.ts";
import type { Format } from "../../conversation/codec.ts";
import { ThroughlineError } from "../../error.ts";
import { detectFormat } from "../../formats/detect.ts";
import { inShapeOf } from "../../formats/langchain.ts";
import { checkHarness, harnessOfPrompt } from "../../harnesses/recognise.ts";
import type { Transcript, TranscriptItem } from "../../transcripts/transcript.ts";
import { checkFormat, checkNumbers, configFrom } from "../arguments.ts";
import { compactTranscript, type OneOffOptions, type OneOffResult } from "./compact.ts";

export interface CompactMessagesOptions extends OneOffOptions, NonNullable<Transcript["request"]> {
  /** Detected from the messages when it is left out. */
  readonly format?: Format;
  /** The agent that the conversation comes from, such as `codex`, or `none`. By default its own marks tell. */
  readonly harness?: string;
  /** Settings, or the path of a config file. */
  readonly config?: ConfigInput | string;
}

/**
 * Compacts a conversation once and returns the new context in the same format. Nothing is stored, and the messages
 * aren't modified. Its own output, with later messages, can be compacted again any number of times.
 */
export async function compactMessages<T>(
  messages: readonly T[],
  options: CompactMessagesOptions = {},
): Promise<OneOffResult<T>> {
  if (!Array.isArray(messages))
    throw new ThroughlineError("invalid_input", "compactMessages takes an array of messages.");
  checkNumbers(options);
  const harness = checkHarness(options.harness) ?? harnessOfPrompt(options.system, []);
  const items = {
    async *[Symbol.asyncIterator](): AsyncGenerator<TranscriptItem> {
      for (const raw of messages) yield { type: "message", raw, envelope: harness ? { harness } : {} };
    },
  };
  const format = checkFormat(options.format ?? detectFormat(messages));
  const result = await compactTranscript(
    { format, items, request: options },
    await configFrom(options.config),
    options,
  );
  const shaped = format === "langchain" ? result.messages.map((raw) => inShapeOf(messages, raw)) : result.messages;
  return { ...result, messages: shaped } as OneOffResult<T>;
}
