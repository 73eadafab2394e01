import { type Conversation, messagesOf, textOf } from "./conversation.ts";
import { tokensOf } from "./tokens.ts";

export const BASELINE = "The user's newest messages";

/** What needs no model: as many of the user's newest messages as fit in the room that `context` takes. */
export function newestMessages({ turns }: Conversation, context: string): string {
  const said = messagesOf(turns).filter(({ role }) => role === "user");
  const kept: string[] = [];
  let room = tokensOf(context);
  for (const text of said.map(textOf).toReversed()) {
    room -= tokensOf(text);
    if (room < 0) break;
    kept.unshift(text);
  }
  return `The user's last messages, oldest first:\n\n${kept.join("\n\n")}`;
}
