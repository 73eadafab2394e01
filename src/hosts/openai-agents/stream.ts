import type { StreamEvent } from "@openai/agents";
import { fieldsOf, listOf, stringOf, withoutFields } from "../../formats/fields.ts";
import type { Turn } from "../../index.ts";
import { type Answer, replyOf } from "./request.ts";

/** Text, reasoning or arguments, in the SDK's own event or in the provider's. */
function isContent(event: StreamEvent): boolean {
  if (event.type === "output_text_delta") return event.delta !== "";
  if (event.type !== "model") return false;
  const { type, choices } = fieldsOf(event.event);
  const delta = withoutFields(fieldsOf(fieldsOf(listOf(choices)[0]).delta), "role");
  return stringOf(type).endsWith("delta") || Object.values(delta).some(Boolean);
}

export interface StreamedTurn {
  readonly turn: Turn;
  /** Calls the model with the turn's view as it is now. */
  readonly open: () => AsyncIterable<StreamEvent>;
  /** Sees the answer that stands, just before the runner does. */
  readonly onAnswer: (answer: Answer) => void;
}

/** Nothing goes out before a call's first content, since until then another call may replace it. */
export async function* streamTurn({ turn, open, onAnswer }: StreamedTurn): AsyncGenerator<StreamEvent> {
  let isOver = false;
  try {
    while (!isOver) {
      const held: StreamEvent[] = [];
      let answer: Answer | undefined;
      let isFlowing = false;
      try {
        for await (const event of open()) {
          held.push(event);
          if (event.type === "response_done") answer = event.response;
          isFlowing ||= isContent(event);
          if (!isFlowing || answer) continue;
          turn.delivered();
          yield* held.splice(0);
        }
      } catch (error) {
        if (await turn.recover(error)) continue;
        isOver = true;
        throw error;
      }
      const reply = answer ? replyOf(answer) : {};
      if (await turn.recoverFromReply(reply)) continue;
      isOver = true;
      await turn.finish(reply);
      if (answer) onAnswer(answer);
      yield* held;
    }
  } finally {
    // The runner has stopped reading, and the turn has to learn that no reply will come.
    if (!isOver) await turn.recover(new DOMException("The stream was closed.", "AbortError"));
  }
}
