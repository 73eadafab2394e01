import { sql } from "kysely";
import type { Backend } from "./backend.ts";
import { isSeenBy, type Lineage, type Segment } from "./lineage.ts";
import type { Passage } from "./passages.ts";
import { slices } from "./slices.ts";
import type { Occurrence, OccurrenceOptions } from "./store.ts";
import type { Database } from "./tables.ts";

type OtherPassage = [strand: string, generation: number, replacedIn: number, seq: number, start: number, stop: number];

/** Put before each term, so that looking up a common word doesn't wade through every other conversation. */
function scopeOf(root: string): string {
  return root.slice(0, 4);
}

/** `messages[0]` holds the passages of the message that follows `after`. */
export async function indexPassages(
  backend: Backend,
  transaction: Database,
  after: Segment & Pick<Lineage, "root">,
  messages: readonly (readonly Passage[])[],
): Promise<void> {
  const { strand, generation } = after;
  const scope = scopeOf(after.root);
  const rows = messages.flatMap((passages, index) =>
    passages.map(({ start, stop, terms }) => ({ strand, generation, seq: after.seq + index + 1, start, stop, terms })),
  );
  for (const slice of slices(rows)) {
    const scoped = slice.map((row) => ({ ...row, terms: scope + row.terms.replaceAll(" ", ` ${scope}`) }));
    await backend.addPassages(transaction, scoped);
  }
}

export async function findOccurrences(
  backend: Backend,
  { root, segments }: Lineage,
  term: string,
  options: OccurrenceOptions,
): Promise<Occurrence[]> {
  const last = segments.at(-1);
  if (!last) return [];
  const isOwn = sql`strand = ${last.strand} and generation = ${last.generation}`;
  const place = sql`seq || ',' || start || ',' || stop`;
  const replaced = sql`(
    select generation from messages
    where messages.strand = passages.strand and messages.seq = passages.seq
      and messages.generation > passages.generation
    order by generation limit 1)`;
  // Two texts cross from the database far sooner than a row for each passage. Most passages are the thread's own,
  // which nothing can have replaced, so they are spared the lookup.
  const { rows } = await sql<{ own: string | null; others: string | null }>`
    select string_agg(${place}, ',') filter (where ${isOwn}) as own,
      string_agg(
        '["' || strand || '",' || generation || ',' || coalesce(${replaced}, -1) || ',' || ${place} || ']', ','
      ) filter (where not (${isOwn})) as others
    from passages where ${backend.holds(scopeOf(root) + term, options)}`.execute(backend.db);
  const own: number[] = JSON.parse(`[${rows[0]?.own ?? ""}]`);
  const others: OtherPassage[] = JSON.parse(`[${rows[0]?.others ?? ""}]`);

  const found: Occurrence[] = [];
  const byStrand = new Map(segments.map((segment) => [segment.strand, segment]));
  for (const [strand, generation, replacedIn, seq, start, stop] of others) {
    const segment = byStrand.get(strand);
    const isSeen = segment && isSeenBy(segment, generation, replacedIn < 0 ? Infinity : replacedIn);
    if (isSeen && seq <= segment.seq) found.push({ seq, start, stop });
  }
  for (let at = 0; at < own.length; at += 3) {
    const seq = own[at] ?? 0;
    if (seq <= last.seq) found.push({ seq, start: own[at + 1] ?? 0, stop: own[at + 2] ?? 0 });
  }
  return found;
}
