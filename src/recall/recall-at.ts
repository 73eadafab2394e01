import { ThroughlineError } from "../error.ts";
import { lastEntry } from "../log/entries.ts";
import type { Position, SessionRecord, Store } from "../store/store.ts";
import { read } from "./read.ts";
import { search } from "./search.ts";
import type { Recall } from "./tools.ts";

/** Below this window, a page takes no more than about a sixth of it. */
const SMALL_WINDOW = 16_000;

/**
 * Recall of a session as it was at `record.head`, whatever is written or forked after that. Pages suit the window of
 * the last call before `now`.
 */
export function recallAt(store: Store, record: SessionRecord, now: Position = record.head): Recall {
  function checkStored(): void {
    if (record.head.thread !== "") return;
    throw new ThroughlineError("store_failed", "Earlier messages can't be recalled while the store is down.");
  }
  return {
    async search(query, options) {
      checkStored();
      return search(store, record, query, options);
    },
    async read(range) {
      checkStored();
      const window = (await lastEntry(store, now, "call"))?.data.window ?? Infinity;
      return read(store, record, range, { pageSize: window < SMALL_WINDOW ? window / 2 : undefined });
    },
  };
}
