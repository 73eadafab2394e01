import { followPins } from "../../compact/pins.ts";
import type { CompactionItem } from "../../transcripts/transcript.ts";
import type { OpenSession } from "../../turn/open-sessions.ts";
import { RecordedCompactions } from "./recorded.ts";

/** Puts a compaction that the host made in force, unless the session's own reaches as far. */
export async function inherit(session: OpenSession, compaction: CompactionItem): Promise<void> {
  const { log } = session;
  const state = await log.read();
  if (compaction.through <= (state.context.checkpoint?.through ?? 0)) return;
  const recorded = new RecordedCompactions(state.record);
  for await (const page of log.pages(state, {})) {
    for (const { raw } of page) recorded.see({ type: "message", raw, envelope: {} });
  }
  const sized = recorded.compact(compaction, []);
  await log.write(async ({ record }) => {
    const inherited = sized && (await recorded.entryFor(log.store, record, sized));
    return inherited && { entries: [inherited] };
  });
  await followPins(session);
}
