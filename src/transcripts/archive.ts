import { FORMATS, type Format } from "../conversation/codec.ts";
import type { Envelope } from "../conversation/message.ts";
import { type Fields, fieldsOf, isFields, listOf, stringOf } from "../formats/fields.ts";
import { inputError, type Location } from "./errors.ts";
import type { Input } from "./input.ts";
import { checkDepth, countOf, readAt, timeOf } from "./items.ts";
import { type Log, openLog } from "./log.ts";
import type { ArchiveItem, CompactionItem, Transcript, TranscriptItem } from "./transcript.ts";

export const ARCHIVE_TYPE = "throughline-archive";
export const ARCHIVE_VERSION = 1;

/** An archive's first line. Then come its items, one a line, and last an `ArchiveEnd`. */
export interface ArchiveHeader {
  readonly type: typeof ARCHIVE_TYPE;
  readonly version: number;
  readonly session: string;
  readonly owner: string;
  readonly format: Format;
  readonly model?: string;
  /** The ids of the checkpoint entries that weren't undone. */
  readonly inForce: readonly number[];
}

/** How many items of each type came before it, so that a lost line is noticed. */
export interface ArchiveEnd {
  readonly type: "end";
  readonly counts: Record<ArchiveItem["type"], number>;
}

const EXPORT_AGAIN = "Export the session again.";

function formatOf(header: Fields, at: Location): Format {
  const version = countOf(header.version) ?? 0;
  if (version > ARCHIVE_VERSION) {
    const versions = `this archive has version ${version}, and this Throughline reads up to ${ARCHIVE_VERSION}.`;
    throw inputError(at, `${versions} Upgrade Throughline.`);
  }
  const format = FORMATS.find((name) => name === header.format);
  const hasIds = Array.isArray(header.inForce) && header.inForce.every(Number.isInteger);
  if (format && version > 0 && hasIds) return format;
  throw inputError(at, `the archive's header is damaged. ${EXPORT_AGAIN}`);
}

function compactionOf(data: unknown): CompactionItem | undefined {
  const { text: summary, through: covered, createdAt, tokensBefore } = fieldsOf(fieldsOf(data).checkpoint);
  const through = countOf(covered);
  if (typeof summary !== "string" || through === undefined) return undefined;
  return { type: "compaction", summary, through, timestamp: timeOf(createdAt), tokensBefore: countOf(tokensBefore) };
}

function noteOf(text: string, createdAt: number, tip: unknown): ArchiveItem | undefined {
  if (tip === undefined) return { type: "note", text, createdAt };
  const [seq, hash] = [countOf(fieldsOf(tip).seq), fieldsOf(tip).hash];
  if (seq === undefined || typeof hash !== "string") return undefined;
  return { type: "note", text, createdAt, tip: { seq, hash } };
}

function itemOf(record: Fields, counts: ArchiveEnd["counts"]): ArchiveItem | undefined {
  const { type, raw, envelope, id, kind, data, text } = record;
  const [atSeq, createdAt] = [countOf(record.atSeq), countOf(record.createdAt)];
  if (type === "message" && isFields(envelope)) return { type, raw, envelope: envelope as Envelope };
  if (createdAt === undefined) return undefined;
  if (type === "note" && typeof text === "string") return noteOf(text, createdAt, record.tip);
  if (type !== "entry" || id !== counts.entry + 1 || typeof kind !== "string") return undefined;
  if (atSeq === undefined || atSeq > counts.message || typeof data !== "object") return undefined;
  const isSound = kind !== "checkpoint" || (compactionOf(data)?.through ?? Number.POSITIVE_INFINITY) <= counts.message;
  return isSound ? { type, id, kind, atSeq, createdAt, data } : undefined;
}

async function* archiveItems(input: Input, format: Format): AsyncGenerator<ArchiveItem> {
  const log = openLog(input);
  const counts = { message: 0, entry: 0, note: 0 };
  let part: "header" | "items" | "end" = "header";
  for await (const [place, record] of log.scan()) {
    const at = (): Location => log.at(place);
    if (part === "end")
      throw inputError(at(), "this follows the archive's end. Keep each archive in a file of its own.");
    if (part === "header") {
      part = "items";
    } else if (record.type === "end") {
      part = "end";
      const whole = Object.entries(counts).every(([type, count]) => fieldsOf(record.counts)[type] === count);
      if (!whole) throw inputError(at(), `lines of this archive were lost or added. ${EXPORT_AGAIN}`);
    } else {
      const item = itemOf(record, counts);
      if (!item) throw inputError(at(), `this record is damaged, or one before it is missing. ${EXPORT_AGAIN}`);
      if (item.type === "message") readAt(format, item.raw, at);
      else checkDepth(item, at);
      counts[item.type]++;
      yield item;
    }
  }
  if (part !== "end")
    throw inputError({ file: input.name }, `this archive is cut short. Copy it whole. ${EXPORT_AGAIN}`);
}

async function* asLog(
  items: AsyncIterable<ArchiveItem>,
  inForce: ReadonlySet<unknown>,
): AsyncGenerator<TranscriptItem> {
  for await (const item of items) {
    const compaction = item.type === "entry" && inForce.has(item.id) ? compactionOf(item.data) : undefined;
    if (compaction) yield compaction;
    else if (item.type === "message") yield item;
  }
}

/** A session as `throughline export` wrote it. Reading its items to their end proves that it is whole. */
export async function openArchive(log: Log): Promise<Transcript> {
  for await (const [place, header] of log.scan()) {
    if (header.type !== ARCHIVE_TYPE) break;
    const format = formatOf(header, log.at(place));
    const items = { [Symbol.asyncIterator]: () => archiveItems(log.input, format) };
    return {
      source: "archive",
      format,
      model: stringOf(header.model) || undefined,
      warnings: [],
      items: { [Symbol.asyncIterator]: () => asLog(items, new Set(listOf(header.inForce))) },
      archive: { owner: stringOf(header.owner), items },
      origin: { file: log.input.stats },
    };
  }
  throw inputError({ file: log.input.name, line: 1 }, "this comes before the archive's header. Delete it.");
}
