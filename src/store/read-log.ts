import { type RawBuilder, sql } from "kysely";
import type { Backend } from "./backend.ts";
import { type Segment, threadGone } from "./lineage.ts";
import type { EntryFilter, MessageRange, StoredEntry, StoredMessage } from "./store.ts";
import type { Database, Tables } from "./tables.ts";

const PAGE_MESSAGES = 1000;
const PAGE_CHARACTERS = 16_000_000;
const MAX_INTEGER = 2 ** 31 - 1;

interface Span extends Segment {
  readonly from: number;
  readonly to: number;
}

/** The part of a range that each segment holds. */
function spansOf(segments: readonly Segment[], axis: "seq" | "entry", from: number, to: number): Span[] {
  return segments.flatMap((segment, index) => {
    const span = { from: Math.max(from, (segments[index - 1]?.[axis] ?? 0) + 1), to: Math.min(to, segment[axis]) };
    return span.from <= span.to ? { ...segment, ...span } : [];
  });
}

type MessageRow = Pick<Tables["messages"], "seq" | "json" | "envelope" | "hash" | "created_at">;

export function storedMessage({ seq, json, envelope, hash, created_at }: MessageRow): StoredMessage {
  return { seq, json, envelope: JSON.parse(envelope), hash, createdAt: created_at };
}

function messageAt({ strand, generation }: Segment, seq: number | RawBuilder<unknown>): RawBuilder<unknown> {
  return sql`
    from messages where strand = ${strand} and seq = ${seq} and generation <= ${generation}
    order by generation desc limit 1`;
}

/** Counts through the span and looks each place up, so as not to pass over the messages of other generations. */
function messagesIn(span: Span, room: number): RawBuilder<MessageRow> {
  const { strand, from, to } = span;
  if (from === to) return sql`select seq, json, envelope, hash, created_at ${messageAt(span, from)}`;
  return sql`
    with recursive wanted (seq) as (
      select cast(${from} as integer) union all select seq + 1 from wanted where seq < ${to}
    ), seen as materialized (
      select seq, (select generation ${messageAt(span, sql`wanted.seq`)}) as generation from wanted
    ), sized as materialized (
      select seq, generation, (
        select size from messages where strand = ${strand} and seq = seen.seq and generation = seen.generation
      ) as size from seen
    ), page as materialized (
      select seq, generation, sum(size) over (order by seq) - size as preceded_by from sized
    )
    select messages.seq, json, envelope, hash, created_at from page cross join messages
    where preceded_by < ${room} and strand = ${strand} and messages.seq between ${from} and ${to}
      and messages.seq = page.seq and messages.generation = page.generation
    order by page.seq`;
}

export async function readMessages(
  db: Database,
  segments: readonly Segment[],
  range: MessageRange,
): Promise<StoredMessage[]> {
  const first = Math.max(range.from ?? 1, 1);
  const last = Math.min(range.to ?? Infinity, first + Math.max(range.limit ?? PAGE_MESSAGES, 1) - 1);
  const messages: StoredMessage[] = [];
  let room = PAGE_CHARACTERS;
  for (const span of spansOf(segments, "seq", first, last)) {
    const { rows } = await messagesIn(span, room).execute(db);
    for (const row of rows) {
      if (row.seq !== first + messages.length) throw threadGone();
      messages.push(storedMessage(row));
      room -= row.json.length;
    }
    if (room <= 0) break;
    if (messages.at(-1)?.seq !== span.to) throw threadGone();
  }
  return messages;
}

export async function hashAt(db: Database, segments: readonly Segment[], seq: number): Promise<string | undefined> {
  const [span] = spansOf(segments, "seq", seq, seq);
  return span && (await sql<{ hash: string }>`select hash ${messageAt(span, seq)}`.execute(db)).rows[0]?.hash;
}

type EntryRow = Pick<Tables["entries"], "id" | "kind" | "at_seq" | "data" | "created_at">;

export function storedEntry({ id, kind, at_seq, data, created_at }: EntryRow): StoredEntry {
  return { id, kind, atSeq: at_seq, data: JSON.parse(data), createdAt: created_at };
}

/** Newest first. Each kind is a query of its own, which reads backwards along the index and stops at `last`. */
function entriesIn(span: Span, { kinds, maxAtSeq, last }: EntryFilter): RawBuilder<EntryRow> {
  const limit = Math.min(last ?? Infinity, MAX_INTEGER);
  const conditions = kinds ? [...new Set(kinds)].map((kind) => sql`and kind = ${kind}`) : [sql``];
  const queries = conditions.map(
    (ofKind) => sql`
      select * from (
        select id, kind, at_seq, data, created_at from entries
        where strand = ${span.strand} ${ofKind} and id between ${span.from} and ${span.to}
          and at_seq <= ${Math.min(maxAtSeq ?? Infinity, MAX_INTEGER)}
          and generation = (
            select generation from entries as latest
            where latest.strand = entries.strand and latest.id = entries.id and latest.generation <= ${span.generation}
            order by generation desc limit 1)
        order by id desc limit ${limit}
      ) as found`,
  );
  return sql`${sql.join(queries, sql` union all `)} order by id desc limit ${limit}`;
}

/** In a long lineage, one query rules out the strands that have nothing of these kinds. */
async function withKinds(backend: Backend, spans: Span[], kinds: readonly string[]): Promise<Span[]> {
  const { rows } = await sql<{ value: string }>`
    select value from ${backend.list(spans.map(({ strand }) => strand))} as given
    where exists (select 1 from entries where strand = value and kind in (${sql.join(kinds)}))`.execute(backend.db);
  const strands = new Set(rows.map(({ value }) => value));
  return spans.filter(({ strand }) => strands.has(strand));
}

export async function readEntries(
  backend: Backend,
  segments: readonly Segment[],
  filter: EntryFilter,
): Promise<StoredEntry[]> {
  const { kinds, from = 1, to = Infinity, last = Infinity } = filter;
  if (kinds?.length === 0) return [];
  const all = spansOf(segments, "entry", from, to).reverse();
  const spans = kinds && all.length > 3 ? await withKinds(backend, all, kinds) : all;
  const entries: StoredEntry[] = [];
  for (const span of spans) {
    if (entries.length >= last) break;
    const { rows } = await entriesIn(span, { ...filter, last: last - entries.length }).execute(backend.db);
    for (const row of rows) entries.push(storedEntry(row));
  }
  return entries.reverse();
}
