import { HANDLE } from "../conversation/handle.ts";
import { ThroughlineError } from "../error.ts";
import type { Store } from "../store/store.ts";
import { recallAt } from "./recall-at.ts";
import type { Recall } from "./tools.ts";

/** Recall of what a handle stands for: a conversation's messages up to `through`. */
export interface HandleRecall extends Recall {
  readonly through: number;
}

const REMEDY = 'Copy the handle from the checkpoint\'s "Left out" section, or from the note where text is missing.';

/** No error repeats the handle, since errors are logged. */
export async function recallByHandle(store: Store, given: string): Promise<HandleRecall> {
  const handle = HANDLE.exec(given)?.[0];
  const found = handle && (await store.findHandle(handle));
  if (!found) throw new ThroughlineError("not_found", `No conversation has that handle. ${REMEDY}`);
  const { session, seq: through } = found;
  // A later entry, such as a summary, may tell of later messages.
  const [last] = await store.entries(session.head, { maxAtSeq: through, last: 1 });
  const head = { ...session.head, seq: through, entry: last?.id ?? 0 };
  const recall = recallAt(store, { ...session, head }, session.head);
  return {
    through,
    search: recall.search,
    async read(range) {
      if (!(range.from > through)) return recall.read(range);
      const reach = `This handle reaches messages 1-${through}. Later ones are in view, or have a newer handle.`;
      throw new ThroughlineError("not_found", `${reach} ${REMEDY}`);
    },
  };
}
