import type { Role } from "../../../conversation/message.ts";
import { type Fields, fieldsOf, listOf, stringOf } from "../../../formats/fields.ts";
import { CHAT_ROLES } from "../../../formats/openai-chat.ts";
import type { MessageShape } from "../protocol.ts";

/** The only items without a role are the calls, results and reasoning of the Responses API. */
const ROLES = new Map<string, Role>([...CHAT_ROLES, ["", "tool"]]);

/** The messages of OpenAI's and Anthropic's APIs: a `role`, and a `content` that is a string or a list of blocks. */
export const roleAndContent: MessageShape = {
  roleOf: (message) => ROLES.get(stringOf(fieldsOf(message).role)) ?? "foreign",
  blocksOf(message) {
    const { content } = fieldsOf(message);
    return typeof content === "string" ? [{ type: "text", text: content }] : listOf(content).map(fieldsOf);
  },
  withBlocks: (message, content) => ({ ...fieldsOf(message), content }),
};

/** Undefined also for the values, such as -1, with which local servers mean "no limit". */
export function capIn(value: unknown): number | undefined {
  return typeof value === "number" && Number.isSafeInteger(value) && value > 0 ? value : undefined;
}

/** Gateways take each vendor's field in the other's API too. Some apps send a number. */
export function endUserIn({ safety_identifier: identifier, user, metadata }: Fields): string | undefined {
  return [identifier, user, fieldsOf(metadata).user_id]
    .map((name) => (typeof name === "number" ? String(name) : stringOf(name)))
    .find((name) => name.trim() !== "");
}
