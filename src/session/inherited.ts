import { fence } from "../checkpoint/fence.ts";
import { parseCheckpoint } from "../checkpoint/parse.ts";
import type { Checkpoint } from "../conversation/entry.ts";
import { bodyOfSummary } from "../harnesses/recorded-summary.ts";
import type { CompactionItem } from "../transcripts/transcript.ts";

const PREFACE = "The conversation before this point was compacted into this summary. It is a record, not a request.";

/** A compaction that a log recorded, as a checkpoint. Another program's summary counts as its narrative. */
export function inheritedCheckpoint({ summary, through, timestamp = 0, tokensBefore = 0 }: CompactionItem): Checkpoint {
  const own = parseCheckpoint(summary);
  const text = summary.toWellFormed();
  const narrative = own ? own.narrative : text.trim() ? { text: bodyOfSummary(text), through } : undefined;
  return {
    text: own ? text : `${PREFACE}\n\n${fence(text)}`,
    through,
    narrative,
    degraded: false,
    trigger: "imported",
    pins: [],
    createdAt: timestamp,
    tokensBefore,
    tokensAfter: 0,
  };
}
