import { type Fields, stringOf } from "../../../formats/fields.ts";
import type { Protocol } from "../protocol.ts";

/** A history, and the block at its very start that is no part of the conversation. */
interface Split {
  readonly preamble: Fields;
  /** It shares its message with the first prompt. */
  readonly isJoined: boolean;
  readonly first: unknown;
  readonly rest: readonly unknown[];
}

/**
 * For a client that opens its history with a block that it writes afresh at every start. Taken for a message, that
 * would look like an edit which voids all that follows. So it counts as part of the system prompt, and stays first.
 */
export function withPreamble(
  protocol: Protocol,
  opening: RegExp,
  messagesIn: (body: Fields) => readonly unknown[],
): Protocol {
  const { shape } = protocol;

  function split(body: Fields): Split | undefined {
    const messages = messagesIn(body);
    const [first] = messages;
    const [preamble, ...others] = shape.blocksOf(first);
    if (!preamble || shape.roleOf(first) !== "user" || !opening.test(stringOf(preamble.text))) return undefined;
    const isJoined = others.length > 0;
    return {
      preamble,
      isJoined,
      first,
      rest: [...(isJoined ? [shape.withBlocks(first, others)] : []), ...messages.slice(1)],
    };
  }

  return {
    ...protocol,
    read(body, url) {
      const params = protocol.read(body, url);
      const found = split(body);
      return found ? { ...params, messages: found.rest, system: [params.system, found.preamble] } : params;
    },
    withMessages(body, messages) {
      const found = split(body);
      if (!found) return protocol.withMessages(body, messages);
      const joins = found.isJoined && messages.length > 0 && shape.roleOf(messages[0]) === "user";
      const first = shape.withBlocks(found.first, [found.preamble, ...(joins ? shape.blocksOf(messages[0]) : [])]);
      return protocol.withMessages(body, [first, ...messages.slice(joins ? 1 : 0)]);
    },
  };
}
