import { type Codec, readMessage } from "./codec.ts";
import type { Message } from "./message.ts";

/** Models whose chat templates refuse two user turns in a row. Any other shows it by refusing once. */
const STRICT_TEMPLATE = /(?:mi|mini|magi|dev|code|math)stral|(?:mi|pi|vo)xtral|gemma|llama-?2\b/i;

const ACKNOWLEDGEMENT = "Understood.";
const BEFORE_CALLS = "The calls that follow were made earlier in this conversation.";

export const demandsAlternation = (model = ""): boolean => STRICT_TEMPLATE.test(model);

/** A message that the view adds, and that is in no log. */
export function filler(codec: Codec, role: "user" | "assistant", text: string): Message {
  return readMessage(codec, 0, codec.write(role, text, 0), { injected: true });
}

/** Mistral's templates count turns without tool calls and their results. */
function takesTurn(message: Message): boolean {
  const isSpoken = (message.role === "user" || message.role === "assistant") && !message.unsent;
  return isSpoken && !message.parts.some(({ type }) => type === "call" || type === "result");
}

/** The view with a short reply between any two user turns. It grows only at its end when `view` does. */
export function alternating(codec: Codec, view: readonly Message[]): Message[] {
  let last: Message | undefined;
  return view.flatMap((message) => {
    if (!takesTurn(message)) return message;
    const repeats = message.role === "user" && last?.role === "user";
    last = message;
    return repeats ? [filler(codec, "assistant", ACKNOWLEDGEMENT), message] : message;
  });
}

/** The view, ended so that a user's message can follow it. */
export function readyForUser(codec: Codec, view: readonly Message[]): Message[] {
  return alternating(codec, [...view, filler(codec, "user", "")]).slice(0, -1);
}

/** Several APIs refuse a conversation that the model opens, as it would where running calls stay ahead of a checkpoint. */
export function openedByUser(codec: Codec, view: readonly Message[]): readonly Message[] {
  return view[0]?.role === "assistant" ? [filler(codec, "user", BEFORE_CALLS), ...view] : view;
}
