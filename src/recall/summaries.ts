import { checkpointEntry, lastEntry, shapeOf } from "../log/entries.ts";
import { redact } from "../secrets/redact.ts";
import type { Note, SessionRecord, Store } from "../store/store.ts";

const MOST_SUMMARIES = 20;

/** The summaries that led up to the one in view, which may have dropped some of their facts. Newest first. */
export async function earlierSummaries(store: Store, { head }: SessionRecord): Promise<Note[]> {
  const summaries = new Map<string, Note>();
  let id = shapeOf(await lastEntry(store, head, "checkpoint", "boundary")).checkpoint;
  for (let step = 0; id !== undefined && step <= MOST_SUMMARIES; step++) {
    const compaction = (await checkpointEntry(store, head, id))?.data;
    const { narrative, createdAt = 0 } = compaction?.checkpoint ?? {};
    // A summary may have read past its cut, and so past what a recall handle reaches.
    const text = narrative && (step === 0 || narrative.through <= head.seq) ? redact(narrative.text) : "";
    summaries.set(text, { text, createdAt });
    id = compaction?.before.checkpoint;
  }
  return [...summaries.values()].slice(1);
}
