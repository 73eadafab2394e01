import type { Codec } from "../../conversation/codec.ts";
import type { Boundary, Checkpoint } from "../../conversation/entry.ts";
import { flatText } from "../../conversation/flat-text.ts";
import type { Message } from "../../conversation/message.ts";
import { viewMessages } from "../../conversation/view.ts";
import { shapeOf } from "../../session/export.ts";
import { causeOf, type SessionLog } from "./read-session.ts";
import type { ReportMessage, ReportView, Version } from "./report.ts";
import { shownText } from "./shown.ts";

export interface Views {
  /** By the id of its entry, the view that each compaction left. */
  readonly compacted: ReadonlyMap<number, ReportView>;
  readonly now: ReportView;
  /** The messages, with the versions that the views refer to. */
  readonly messages: readonly ReportMessage[];
}

type Shown = Pick<Checkpoint, "through" | "text" | "standing" | "pins">;

export function viewAt(atSeq: number, boundary: Boundary, checkpoint?: Shown): ReportView {
  return {
    atSeq,
    through: checkpoint?.through ?? 0,
    checkpoint: checkpoint && shownText(checkpoint.text),
    standing: checkpoint?.standing && shownText(checkpoint.standing),
    retained: boundary.retained,
    clipped: boundary.clips.map(({ seq }) => seq),
    pruned: [...new Set(boundary.prunes.map(({ seq }) => seq))],
    repeats: boundary.repeats,
    versions: {},
    pins: checkpoint?.pins ?? [],
  };
}

/** What a boundary does to each message that it may shorten, as a key that is the same whenever the result is. */
function editsBy(boundary: Boundary, tail: readonly Message[]): Map<number, string> {
  const edits = new Map<number, string>();
  for (const { seq, parts } of boundary.keepsThinking ? [] : tail) {
    if (seq <= boundary.stripThrough && parts.some(({ type }) => type === "thinking")) edits.set(seq, "thinking");
  }
  for (const gap of [...boundary.prunes, ...boundary.clips]) {
    edits.set(gap.seq, `${edits.get(gap.seq) ?? ""}${JSON.stringify(gap)}`);
  }
  return edits;
}

/** Replays the entries that shaped the view. A shortened message is stored once, however many views show it so. */
export function viewsOf(codec: Codec, { entries, originals, messages }: SessionLog): Views {
  const versions = new Map<number, Version[]>();
  const indexes = new Map<string, number | undefined>();
  const checkpoints = new Map<number | undefined, Checkpoint>();
  const compacted = new Map<number, ReportView>();
  const shaping = entries.filter((entry) => entry.kind === "checkpoint" || entry.kind === "boundary");
  let now = viewAt(messages.length, shapeOf(undefined).boundary);

  function addVersion(seq: number, boundary: Boundary, made: Omit<Version, "text">): number | undefined {
    const [sent] = viewMessages(codec, boundary, originals.slice(seq - 1, seq));
    const text = sent ? shownText(flatText(sent)) : "";
    if (text === messages[seq - 1]?.text) return undefined;
    const known = versions.get(seq) ?? [];
    versions.set(seq, known);
    return known.push({ ...made, text }) - 1;
  }

  for (const entry of shaping) {
    if (entry.kind === "checkpoint") checkpoints.set(entry.id, entry.data.checkpoint);
    const { boundary, checkpoint: id, reissue } = shapeOf(entry);
    const made = checkpoints.get(id);
    const sent: Record<number, number> = {};
    for (const [seq, edit] of editsBy(boundary, originals.slice(made?.through, entry.atSeq))) {
      const key = `${seq} ${edit}`;
      if (!indexes.has(key)) indexes.set(key, addVersion(seq, boundary, { since: entry.atSeq, cause: causeOf(entry) }));
      const index = indexes.get(key);
      if (index !== undefined) sent[seq] = index;
    }
    const view = (atSeq: number): ReportView => ({
      ...viewAt(atSeq, boundary, made && { ...made, ...reissue }),
      versions: sent,
    });
    if (entry.kind === "checkpoint") compacted.set(entry.id, view(entry.atSeq));
    if (entry === shaping.at(-1)) now = view(messages.length);
  }
  const withVersions = (message: ReportMessage): ReportMessage =>
    versions.has(message.seq) ? { ...message, versions: versions.get(message.seq) } : message;
  return { compacted, now, messages: messages.map(withVersions) };
}
