import { NO_BOUNDARY } from "../../conversation/entry.ts";
import { holdsProviderSummary } from "../../conversation/view.ts";
import type { SessionLog } from "./read-session.ts";
import { isCounted, type ReportCompaction, type ReportView, type Size } from "./report.ts";
import { viewAt } from "./views.ts";

function unreadableView({ originals }: SessionLog, through: number, atSeq: number): ReportView {
  const retained = originals.filter(({ seq, role }) => seq <= through && role === "system").map(({ seq }) => seq);
  return { ...viewAt(atSeq, { ...NO_BOUNDARY, retained }), through, unreadable: true };
}

/** The compactions that a provider made itself. They have no checkpoint, and only usage shows what they saved. */
export function unreadableCompactions(log: SessionLog, sizes: readonly Size[]): ReportCompaction[] {
  const marked = log.originals.filter((message) => message.thenCompacted || holdsProviderSummary(message));
  return marked.map(({ seq, timestamp, thenCompacted }) => ({
    ...unreadableView(log, thenCompacted ? seq : seq - 1, seq),
    time: timestamp,
    trigger: "imported",
    undone: false,
    degraded: false,
    tokensBefore: sizes.findLast((size) => size.seq < seq)?.tokens ?? 0,
    nextPrompt: sizes.find((size) => size.seq >= seq && isCounted(size))?.tokens,
  }));
}

/** What a log's own agent sees after such a compaction, unless the engine has shaped or served the session since. */
export function viewAfter(log: SessionLog, last: ReportCompaction | undefined): ReportView | undefined {
  if (!last?.unreadable || log.entries.some(({ atSeq }) => atSeq >= last.atSeq)) return undefined;
  return unreadableView(log, last.through, log.messages.length);
}
