import { isDeepStrictEqual } from "node:util";
import type { Turn } from "../../index.ts";
import type { PiMessage } from "./api.ts";
import { keyOf } from "./branch.ts";

/** Messages by key. Several of one role may have been made in the same millisecond. */
function byKey(messages: readonly PiMessage[]): Map<string, PiMessage> {
  const counts = new Map<string, number>();
  return new Map(
    messages.map((message) => {
      const key = keyOf(message);
      counts.set(key, (counts.get(key) ?? 0) + 1);
      return [`${key} ${counts.get(key)}`, message];
    }),
  );
}

/**
 * A turn's view, with what other extensions have added, changed or removed: that is, with the differences between
 * what pi `projected` from its log and what we were `given`.
 */
export function merged(
  turn: Turn<PiMessage>,
  projected: readonly PiMessage[],
  given: readonly PiMessage[],
): PiMessage[] {
  const [logged, present] = [byKey(projected), byKey(given)];
  const view = byKey(turn.messages);
  const originals = new Set(turn.context.messages.map(({ raw }) => raw));

  const added = new Map<string | undefined, PiMessage[]>();
  let previous: string | undefined;
  for (const [key, message] of present) {
    if (view.has(key)) previous = key;
    else if (!logged.has(key)) added.set(previous, [...(added.get(previous) ?? []), message]);
  }

  const messages = [...view].flatMap(([key, ours]) => {
    const theirs = present.get(key);
    if (!theirs) return logged.has(key) ? [] : [ours];
    const isTheirs = originals.has(ours) || !isDeepStrictEqual(theirs, logged.get(key));
    return [isTheirs ? theirs : ours, ...(added.get(key) ?? [])];
  });
  return [...(added.get(undefined) ?? []), ...messages];
}
