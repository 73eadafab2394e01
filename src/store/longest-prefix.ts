import { sql } from "kysely";
import { inheritedBy, type Lineages, positionOf, type Segment } from "./lineage.ts";
import { hashAt } from "./read-log.ts";
import type { Prefix, SessionKey, SessionRecord } from "./store.ts";
import type { Database, Thread } from "./tables.ts";

/** The last message from `known` to `most` that is held. If one is held, then so are those before it. */
async function lastHeld(known: number, most: number, holds: (seq: number) => Promise<unknown>): Promise<number> {
  let [held, missing] = [known, most + 1];
  // An ordinary turn is settled at one end or the other.
  const first = [most, known + 1];
  while (missing - held > 1) {
    const seq = first.shift() ?? Math.floor((held + missing) / 2);
    if (await holds(seq)) held = seq;
    else missing = seq;
  }
  return held;
}

/** The latest finished thread that sees the message which `written` put at its `seq`. */
async function lastToSee(db: Database, written: Omit<Segment, "entry">): Promise<Segment | undefined> {
  const { strand, generation, seq } = written;
  const { rows } = await sql<Segment>`
    select strand, generation, seq, entry from threads
    where strand = ${strand} and generation >= ${generation} and seq >= ${seq} and generation < coalesce(
      (select min(generation) from messages where strand = ${strand} and seq = ${seq} and generation > ${generation}),
      2147483647)
    order by generation desc limit 1`.execute(db);
  return rows[0];
}

/** The session's thread that last wrote this message. The subquery keeps the search to the session's own strands. */
async function writerOf(db: Database, { owner, id }: SessionKey, hash: string): Promise<Thread | undefined> {
  const latest = sql`from messages where strand = strands.id and hash = ${hash} order by generation desc limit 1`;
  const { rows } = await sql<Thread>`
    select strand, generation from (
      select id as strand, (select generation ${latest}) as generation, (select created_at ${latest}) as created_at
      from strands where owner = ${owner} and session = ${id}
    ) as written where generation is not null order by created_at desc limit 1`.execute(db);
  return rows[0];
}

export async function longestPrefix(
  db: Database,
  lineages: Lineages,
  session: SessionRecord,
  hashes: readonly string[],
): Promise<Prefix | undefined> {
  const sees = async (segments: readonly Segment[], seq: number): Promise<boolean> =>
    (await hashAt(db, segments, seq)) === hashes[seq - 1];
  const { segments } = await lineages.of(db, session.head);
  const active = await lastHeld(0, Math.min(session.head.seq, hashes.length), (seq) => sees(segments, seq));
  const inActive = active > 0 ? { thread: session.head, seq: active } : undefined;
  if (active === hashes.length) return inActive;

  const borrowers = await db
    .selectFrom("strands")
    .select(["id", "inherited"])
    .where((where) => where.and({ owner: session.owner, session: session.id, borrows: 1 }))
    .execute();
  async function holderOf(seq: number): Promise<Thread | undefined> {
    const writer = await writerOf(db, session, hashes[seq - 1] ?? "");
    if (writer) return writer;
    for (const strand of borrowers) {
      if (await sees(inheritedBy(strand), seq)) return { strand: strand.id, generation: 0 };
    }
    return undefined;
  }
  const seq = await lastHeld(active, hashes.length, holderOf);
  const holder = seq > active ? await holderOf(seq) : undefined;
  const end = holder && (await lastToSee(db, { ...holder, seq }));
  return end ? { thread: positionOf(end), seq } : inActive;
}
