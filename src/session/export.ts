import { codecFor } from "../formats/codecs.ts";
import { checkpointEntry, lastEntry, shapeOf } from "../log/entries.ts";
import { fromStored, storedPages } from "../log/messages.ts";
import { notesOf } from "../log/notes.ts";
import type { Position, SessionRecord, Store, StoredEntry } from "../store/store.ts";
import { ARCHIVE_TYPE, ARCHIVE_VERSION, type ArchiveEnd, type ArchiveHeader } from "../transcripts/archive.ts";
import type { ArchiveItem } from "../transcripts/transcript.ts";

// What a reader of an archive needs to make sense of its entries.
export { type Call, type Entry, shapeOf } from "../log/entries.ts";

/** An entry can be as large as a checkpoint or a digest. */
const ENTRIES_A_PAGE = 100;
/** An imported session has made no call, and its last replies tell its model. */
const RECENT_MESSAGES = 100;
const CHUNK_CHARACTERS = 65_536;

export async function* storedEntries(store: Store, head: Position): AsyncGenerator<StoredEntry, undefined> {
  for (let from = 1; from <= head.entry; from += ENTRIES_A_PAGE) {
    yield* await store.entries(head, { from, to: from + ENTRIES_A_PAGE - 1 });
  }
}

async function headerOf(store: Store, { id: session, owner, format, head }: SessionRecord): Promise<ArchiveHeader> {
  const inForce: number[] = [];
  let id = shapeOf(await lastEntry(store, head, "checkpoint", "boundary")).checkpoint;
  while (id !== undefined) {
    inForce.push(id);
    id = (await checkpointEntry(store, head, id))?.data.before.checkpoint;
  }
  const recent = await store.messages(head, { from: head.seq - RECENT_MESSAGES });
  const replied = recent.map((stored) => fromStored(codecFor(format), stored).model).findLast(Boolean);
  const model = (await lastEntry(store, head, "call"))?.data.model ?? replied;
  return { type: ARCHIVE_TYPE, version: ARCHIVE_VERSION, session, owner, format, model, inForce: inForce.reverse() };
}

/** The log in the order in which it was written, and then the notes. */
async function* itemsOf(store: Store, record: SessionRecord): AsyncGenerator<ArchiveItem> {
  const codec = codecFor(record.format);
  const entries = storedEntries(store, record.head);
  let next = (await entries.next()).value;
  async function* entriesBefore(seq: number): AsyncGenerator<ArchiveItem> {
    for (; next && next.atSeq < seq; next = (await entries.next()).value) yield { type: "entry", ...next };
  }
  for await (const page of storedPages(store, record.head)) {
    for (const stored of page) {
      yield* entriesBefore(stored.seq);
      // A message with no time of its own has that of its arrival, which another store wouldn't know.
      const { raw, timestamp } = fromStored(codec, stored);
      yield { type: "message", envelope: { ...stored.envelope, timestamp }, raw };
    }
  }
  yield* entriesBefore(Number.POSITIVE_INFINITY);
  for (const note of await notesOf(store, record)) yield { type: "note", ...note };
}

async function* archiveLines(store: Store, record: SessionRecord): AsyncGenerator<string> {
  const end: ArchiveEnd = { type: "end", counts: { message: 0, entry: 0, note: 0 } };
  yield `${JSON.stringify(await headerOf(store, record))}\n`;
  for await (const item of itemsOf(store, record)) {
    end.counts[item.type]++;
    yield `${JSON.stringify(item)}\n`;
  }
  yield `${JSON.stringify(end)}\n`;
}

async function* arrayLines(store: Store, { head }: SessionRecord): AsyncGenerator<string> {
  yield "[\n";
  for await (const page of storedPages(store, head)) {
    for (const { seq, json } of page) yield `${json}${seq < head.seq ? "," : ""}\n`;
  }
  yield "]\n";
}

/** `archive` is the whole session, which an import restores. `messages` is a JSON array of the originals. */
export type ExportForm = "archive" | "messages";

/** The session as it is at `record`, in chunks of text. What is written meanwhile doesn't show. */
export async function* exportSession(store: Store, record: SessionRecord, form: ExportForm): AsyncGenerator<string> {
  let chunk = "";
  for await (const line of (form === "messages" ? arrayLines : archiveLines)(store, record)) {
    if (chunk.length >= CHUNK_CHARACTERS) {
      yield chunk;
      chunk = "";
    }
    chunk += line;
  }
  yield chunk;
}
