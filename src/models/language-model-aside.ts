import { guardedAside, type Learned } from "./guard-summarizer.ts";
import { completionOf, streamed } from "./language-model-summarizer.ts";
import { LEAST_REASONING_ROOM } from "./output-cap.ts";
import type { CallOptions, ProviderModel } from "./sdk-model.ts";
import type { Completion, CompletionLimits, SummaryRequest } from "./summarizer.ts";

export interface AsideModel {
  readonly model: ProviderModel;
  readonly name: string;
  /** It is expected to reason, which counts against its output cap. */
  readonly reasoning?: boolean;
  readonly maxOutputTokens?: number;
  readonly learned: Learned;
  /** As the request did. Anthropic's provider describes tools differently in a stream, which changes the prefix. */
  readonly streams: boolean;
}

/** Makes a call with the settings that the prompt cache depends on, and none of those that shape the app's answer. */
export function askAside(asked: AsideModel, params: CallOptions, limits: CompletionLimits): Promise<Completion> {
  const { model, name, reasoning, maxOutputTokens, learned, streams } = asked;
  const plain = { ...params, stopSequences: undefined, responseFormat: undefined, includeRawChunks: undefined };
  const complete = async ({ maxOutputTokens, signal }: SummaryRequest): Promise<Completion> => {
    const call = { ...plain, maxOutputTokens, abortSignal: signal };
    return completionOf(await (streams ? streamed(model, call) : model.doGenerate(call)));
  };
  const reasoningRoom = reasoning ? LEAST_REASONING_ROOM : 0;
  return guardedAside({ name, maxOutputTokens, learned, reasoningRoom, complete }, limits);
}
