import { proseOf } from "../../conversation/message.ts";
import { piCodec } from "../../formats/pi.ts";
import type { Completion, RequestOptions } from "../../index.ts";
import { guardedAside, guardSummarizer, type RawSummarizer } from "../../models/guard-summarizer.ts";
import { LEAST_REASONING_ROOM } from "../../models/output-cap.ts";
import type { Model, PiContext, PiMessage } from "./api.ts";
import { keyOf } from "./branch.ts";

const STOPS: Readonly<Record<string, Completion["stop"]>> = { stop: "end", length: "length", toolUse: "tool" };

export const nameOf = ({ provider, id }: Model): string => `${provider}/${id}`;

async function completionOf(stream: { result(): Promise<PiMessage> }): Promise<Completion> {
  const reply = await stream.result();
  const reading = piCodec.read(reply);
  if (reading.unsent) throw new Error(String(reply.errorMessage ?? reply.stopReason));
  return { text: proseOf(reading), stop: STOPS[String(reply.stopReason)] ?? "other", usage: reading.usage };
}

function rawOf(model: Model, complete: RawSummarizer["complete"]): Omit<RawSummarizer, "window"> {
  const reasoningRoom = model.reasoning ? LEAST_REASONING_ROOM : 0;
  return { name: nameOf(model), maxOutputTokens: model.maxTokens, reasoningRoom, complete };
}

/** `messages` with the system messages of `sent`, and as far as the two agree exactly as they were sent. */
export function likeSent(messages: readonly PiMessage[], sent: readonly PiMessage[]): PiMessage[] {
  const places = new Map(sent.map((message, index) => [keyOf(message), index]));
  const last = messages.findLastIndex((message) => places.has(keyOf(message)));
  const [first, shared] = [messages[0], messages[last]];
  if (!first || !shared || !places.has(keyOf(first)))
    return [...sent.filter(({ role }) => role === "system"), ...messages];
  return [...sent.slice(0, (places.get(keyOf(shared)) ?? 0) + 1), ...messages.slice(last + 1)];
}

/**
 * The session's model, through pi's own providers and logins. `asRequest` makes what pi would send of some messages.
 * A context is of no use once its session is left, so what a summary needs is taken from it now.
 */
export function modelAccess(
  { modelRegistry, thinkingLevel, sessionManager }: PiContext,
  model: Model,
  asRequest: (messages: PiMessage[]) => PiMessage[],
): Pick<RequestOptions<PiMessage>, "aside" | "summarizer"> {
  const cached = {
    reasoning: thinkingLevel === "off" ? undefined : thinkingLevel,
    sessionId: sessionManager.getSessionId(),
  };
  return {
    aside(view, limits) {
      const messages = asRequest(view);
      const raw = rawOf(model, ({ maxOutputTokens: maxTokens, signal }) =>
        completionOf(modelRegistry.streamSimple(model, { messages }, { ...cached, maxTokens, signal })),
      );
      return guardedAside(raw, limits);
    },
    summarizer(window) {
      const raw = rawOf(model, ({ system, prompt, maxOutputTokens: maxTokens, signal }) => {
        const messages = [{ role: "user", content: prompt, timestamp: Date.now() }];
        return completionOf(
          modelRegistry.streamSimple(model, { systemPrompt: system, messages }, { maxTokens, signal }),
        );
      });
      return guardSummarizer({ ...raw, window });
    },
  };
}
