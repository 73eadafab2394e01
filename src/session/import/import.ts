import { followPins } from "../../compact/pins.ts";
import type { Format } from "../../conversation/codec.ts";
import { hasCode, ThroughlineError } from "../../error.ts";
import { codecFor } from "../../formats/codecs.ts";
import { digestOf } from "../../log/digests.ts";
import { lastEntry } from "../../log/entries.ts";
import { checkSameFormat } from "../../log/find.ts";
import { forkPoint } from "../../log/fork.ts";
import { fromStored, storedPages } from "../../log/messages.ts";
import type { SessionKey, SessionRecord, Store } from "../../store/store.ts";
import { openTranscript } from "../../transcripts/open.ts";
import type { Archive, Transcript } from "../../transcripts/transcript.ts";
import type { OpenSessions } from "../../turn/open-sessions.ts";
import { RecordedCompactions } from "./recorded.ts";
import { withSequels } from "./sequels.ts";
import { relationOf, type Survey, survey } from "./survey.ts";
import { BatchWriter } from "./writer.ts";

export interface ImportOptions {
  /** The session to start, or to bring up to date. */
  readonly session: string;
  /** By default an archive keeps its owner, and a log has none. */
  readonly owner?: string;
  /** Which session of an OpenClaw database, by its key or id. */
  readonly from?: string;
  /** Called whenever more of the file's messages are durable. */
  readonly onProgress?: (stored: number, total: number) => void;
}

export interface ImportResult extends SessionKey {
  readonly format: Format;
  /** How many messages the session has now, how many of them are new, and how many last ones those replaced. */
  readonly messages: number;
  readonly added: number;
  readonly replaced: number;
  /** How many checkpoints were added. */
  readonly checkpoints: number;
  /** What was skipped or repaired in the file. */
  readonly warnings: readonly string[];
}

interface Copy {
  readonly store: Store;
  readonly key: SessionKey;
  readonly writer: BatchWriter;
  readonly found: Survey;
}

const MOST_RACES = 20;

/** Entries refer to each other by id, and keep theirs since the session's are a beginning of the archive's. */
async function copyArchive({ items }: Archive, { store, key, writer, found }: Copy): Promise<number> {
  const notes = new Set((await store.notes(key)).map(({ text, createdAt }) => `${createdAt} ${text}`));
  let seq = 0;
  let checkpoints = 0;
  for await (const item of items) {
    if (item.type === "message") {
      if (++seq > found.sharedMessages) await writer.message(item);
    } else if (item.type === "note") {
      if (!notes.has(`${item.createdAt} ${item.text}`)) await writer.note(item);
    } else if (item.id > found.sharedEntries) {
      await writer.entry(item);
      if (item.kind === "checkpoint") checkpoints++;
    }
  }
  return checkpoints;
}

async function copyLog(file: Transcript, { store, writer, found }: Copy): Promise<number> {
  const { messages, sharedMessages, compactedAt = -1 } = found;
  const recorded = compactedAt >= sharedMessages ? new RecordedCompactions(file) : undefined;
  if (!recorded && sharedMessages === messages) return 0;
  let seq = 0;
  let checkpoints = 0;
  for await (const item of withSequels(file.items)) {
    if (item.type === "message") {
      if (++seq <= compactedAt) recorded?.see(item);
      if (seq > sharedMessages) await writer.message(item);
    } else if (recorded) {
      const compaction = recorded.compact(item, item.sequel);
      if (!compaction || seq < sharedMessages) continue;
      const checkpoint = await recorded.entryFor(store, await writer.flush(), compaction);
      if (!checkpoint) continue;
      await writer.entry({ ...checkpoint, atSeq: seq });
      checkpoints++;
    }
  }
  return checkpoints;
}

/** Spares the next compaction the reading of all that lies behind the last checkpoint. */
async function storeDigest(store: Store, record: SessionRecord): Promise<void> {
  const { head, format } = record;
  const through = (await lastEntry(store, head, "checkpoint"))?.data.checkpoint.through ?? 0;
  const { entries } = await digestOf(store, head, through, async function* (range) {
    for await (const page of storedPages(store, head, range)) {
      yield page.map((stored) => fromStored(codecFor(format), stored));
    }
  });
  if (entries.length > 0) await store.append(record, { entries });
}

async function attempt(sessions: OpenSessions, file: Transcript, options: ImportOptions): Promise<ImportResult> {
  const { store } = sessions;
  const { format, archive, warnings } = file;
  const key = { owner: options.owner ?? archive?.owner ?? "", id: options.session };
  const record = await store.session(key);
  if (record) checkSameFormat(record, format);
  const found = await survey(store, record, file);
  if (found.messages === 0 && !archive) throw new ThroughlineError("invalid_input", "There are no messages to import.");
  const relation = record && (await relationOf(store, record, file, found));
  const had = record?.head.seq ?? 0;
  const unchanged = { ...key, format, messages: had, added: 0, replaced: 0, checkpoints: 0, warnings };
  if (relation === "is-past") return unchanged;

  const { messages, sharedMessages: shared, hash } = found;
  const fork = record && relation === "changes-end" ? await forkPoint(store, record.head, shared) : undefined;
  const onWritten = ({ head }: SessionRecord): void => options.onProgress?.(head.seq, messages);
  const writer = new BatchWriter({ store, key, codec: codecFor(format), record, hash, fork, onWritten });
  const copy = { store, key, writer, found };
  const checkpoints = await (archive ? copyArchive(archive, copy) : copyLog(file, copy));
  const written = await writer.flush();
  if (!archive) {
    await storeDigest(store, written);
    // A checkpoint from a log knows nothing of the session's pins.
    if (await lastEntry(store, written.head, "pins")) await followPins(sessions.get(key));
  }
  return { ...unchanged, messages, added: messages - shared, replaced: had - shared, checkpoints };
}

/** Stores what a file has and the session hasn't. Repeating it does no harm, and finishes one that was interrupted. */
export async function importFile(sessions: OpenSessions, path: string, options: ImportOptions): Promise<ImportResult> {
  if (!options?.session) throw new ThroughlineError("invalid_input", "Give the session an id.");
  const file = await openTranscript(path, { session: options.from });
  for (let races = 0; ; races++) {
    try {
      return await attempt(sessions, file, options);
    } catch (error) {
      if (!hasCode(error, "conflict") || races >= MOST_RACES) throw error;
    }
  }
}
