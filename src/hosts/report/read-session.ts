import { readMessage } from "../../conversation/codec.ts";
import type { Message } from "../../conversation/message.ts";
import { codecFor } from "../../formats/codecs.ts";
import { type Attribution, attribute } from "../../harnesses/attribute.ts";
import type { Session } from "../../index.ts";
import type { Entry } from "../../session/export.ts";
import { estimateMessage } from "../../tokens/estimate.ts";
import { familyFor } from "../../tokens/family.ts";
import type { ArchiveEnd, ArchiveHeader } from "../../transcripts/archive.ts";
import type { ArchiveItem } from "../../transcripts/transcript.ts";
import type { Change, ReportMessage } from "./report.ts";
import { shownMessage } from "./shown.ts";

const SHOWN_KINDS = ["checkpoint", "boundary", "call", "pins"] as const;

const CHANGE_CAUSES: readonly Change["cause"][] = ["prune", "clip", "undo", "restore"];

export type ShownEntry = Entry<(typeof SHOWN_KINDS)[number]>;

export interface SessionLog {
  readonly model?: string;
  /** The ids of the checkpoint entries that weren't undone. */
  readonly inForce: readonly number[];
  readonly originals: Message[];
  readonly messages: ReportMessage[];
  readonly entries: ShownEntry[];
  /** By entry id, the `step` of each compaction and change that isn't the first at its message. */
  readonly steps: Map<number, number>;
}

export function causeOf({ kind, data }: ShownEntry): Change["cause"] | undefined {
  return kind === "boundary" ? CHANGE_CAUSES.find((cause) => cause === data.cause) : undefined;
}

function stepsOf(entries: readonly ShownEntry[]): Map<number, number> {
  const events = entries.filter((entry) => entry.kind === "checkpoint" || causeOf(entry));
  const steps = new Map<number, number>();
  for (const [index, { id, atSeq }] of events.entries()) {
    const before = events[index - 1];
    if (before?.atSeq === atSeq) steps.set(id, (steps.get(before.id) ?? 0) + 1);
  }
  return steps;
}

async function* linesOf(session: Session): AsyncGenerator<ArchiveHeader | ArchiveItem | ArchiveEnd> {
  for await (const chunk of session.export("archive")) {
    for (const line of chunk.split("\n")) if (line) yield JSON.parse(line);
  }
}

/** Reads the session's archive, which is of one moment even while an agent goes on writing. */
export async function readSession(session: Session): Promise<SessionLog> {
  const codec = codecFor(session.format);
  let log: Omit<SessionLog, "steps"> = { inForce: [], originals: [], messages: [], entries: [] };
  let attribution: Attribution | undefined;
  for await (const line of linesOf(session)) {
    if ("inForce" in line) {
      log = { ...log, model: line.model, inForce: line.inForce };
    } else if (line.type === "entry") {
      if (SHOWN_KINDS.some((kind) => kind === line.kind)) log.entries.push(line as unknown as ShownEntry);
    } else if (line.type === "message") {
      const message = readMessage(codec, log.messages.length + 1, line.raw, line.envelope);
      const attributed = attribute(attribution, [message]);
      attribution = attributed.attribution;
      const tokens = estimateMessage(message, familyFor(log.model, session.format));
      log.originals.push(message);
      log.messages.push(shownMessage(attributed.messages[0] ?? message, tokens));
    }
  }
  return { ...log, steps: stepsOf(log.entries) };
}
