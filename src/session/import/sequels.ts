import type { CompactionItem, MessageItem, TranscriptItem } from "../../transcripts/transcript.ts";

interface WithSequel extends CompactionItem {
  /** The first messages after it, up to the next compaction. */
  readonly sequel: MessageItem[];
}

/** Enough to reach the first counted reply, past a harness's notices and a reply of many items. */
const SEQUEL_MESSAGES = 12;

/** The same items in the same order, each compaction with a look at what follows it. */
export async function* withSequels(items: AsyncIterable<TranscriptItem>): AsyncGenerator<MessageItem | WithSequel> {
  let held: WithSequel | undefined;
  for await (const item of items) {
    if (held && (item.type === "compaction" || held.sequel.length === SEQUEL_MESSAGES)) {
      yield* [held, ...held.sequel];
      held = undefined;
    }
    if (item.type === "compaction") held = { ...item, sequel: [] };
    else if (held) held.sequel.push(item);
    else yield item;
  }
  if (held) yield* [held, ...held.sequel];
}
