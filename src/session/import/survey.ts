import { isDeepStrictEqual } from "node:util";
import { readMessage } from "../../conversation/codec.ts";
import { counted, formatCount } from "../../conversation/text.ts";
import { ThroughlineError } from "../../error.ts";
import { codecFor } from "../../formats/codecs.ts";
import { chainHash } from "../../log/hashes.ts";
import { fromStored, storedPages } from "../../log/messages.ts";
import type { SessionRecord, Store, StoredMessage } from "../../store/store.ts";
import type { Transcript } from "../../transcripts/transcript.ts";
import { storedEntries } from "../export.ts";

/** What a file holds, and how much of its beginning the session has already. */
export interface Survey {
  readonly messages: number;
  readonly sharedMessages: number;
  /** The hash of the last shared message. */
  readonly hash: string;
  /** A user spoke in the shared part, which so is more than a common system prompt. */
  readonly sharesRequest: boolean;
  /** Of an archive. */
  readonly entries: number;
  readonly sharedEntries: number;
  /** Of a log: how many messages come before its last compaction. */
  readonly compactedAt?: number;
}

async function* storedMessages(store: Store, record: SessionRecord): AsyncGenerator<StoredMessage, undefined> {
  for await (const page of storedPages(store, record.head)) yield* page;
}

/** Reads the file to its end, so that any damage shows before anything is written. */
export async function survey(store: Store, record: SessionRecord | undefined, file: Transcript): Promise<Survey> {
  const codec = codecFor(file.format);
  const stored = record && { messages: storedMessages(store, record), entries: storedEntries(store, record.head) };
  const found = { messages: 0, sharedMessages: 0, hash: "", sharesRequest: false, entries: 0, sharedEntries: 0 };
  let compactedAt: number | undefined;
  for await (const item of file.archive?.items ?? file.items) {
    if (item.type === "message") {
      const message = readMessage(codec, ++found.messages, item.raw);
      const known = message.seq === found.sharedMessages + 1 ? (await stored?.messages.next())?.value : undefined;
      if (!known || known.hash !== chainHash(codec, found.hash, message)) continue;
      found.sharedMessages++;
      found.hash = known.hash;
      found.sharesRequest ||= message.role === "user";
    } else if (item.type === "entry") {
      const known = ++found.entries === found.sharedEntries + 1 ? (await stored?.entries.next())?.value : undefined;
      if (isDeepStrictEqual(item, { type: "entry", ...known })) found.sharedEntries++;
    } else if (item.type === "compaction") {
      compactedAt = found.messages;
    }
  }
  return { ...found, compactedAt };
}

/** A log that was read while its agent was still answering ends differently the next time. */
async function onlyEndChanged(store: Store, { head, format }: SessionRecord, found: Survey): Promise<boolean> {
  if (!found.sharesRequest) return false;
  if (found.sharedMessages === head.seq - 1) return true;
  for await (const page of storedPages(store, head, { from: found.sharedMessages + 1 })) {
    if (page.some((stored) => fromStored(codecFor(format), stored).role !== "assistant")) return false;
  }
  return true;
}

/** How a file relates to the session. One that is neither its past nor its continuation is refused. */
export async function relationOf(
  store: Store,
  record: SessionRecord,
  file: Transcript,
  found: Survey,
): Promise<"continues" | "is-past" | "changes-end"> {
  const { seq, entry } = record.head;
  const { messages, sharedMessages, entries, sharedEntries } = found;
  if (sharedMessages === seq && (!file.archive || sharedEntries === entry)) return "continues";
  if (sharedMessages === messages && sharedEntries === entries) return "is-past";
  if (!file.archive && (await onlyEndChanged(store, record, found))) return "changes-end";

  const difference =
    sharedMessages < Math.min(seq, messages)
      ? `holds a different conversation (${counted(seq, "message")}; they differ at message ${formatCount(sharedMessages + 1)})`
      : "and the archive have each changed since they were the same";
  throw new ThroughlineError(
    "invalid_input",
    `The session "${record.id}" ${difference}. Nothing was imported. Use another id, or forget that session first.`,
  );
}
