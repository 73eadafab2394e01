import { sql } from "kysely";
import { type Lineages, segmentOf } from "./lineage.ts";
import { hashAt } from "./read-log.ts";
import { recordOf, sessionRow } from "./sessions.ts";
import { slices } from "./slices.ts";
import type { Handle, Position, SessionKey, SessionRecord } from "./store.ts";
import type { Database } from "./tables.ts";

export async function addHandles(
  transaction: Database,
  lineages: Lineages,
  { owner, id: session, head }: SessionRecord,
  handles: readonly Handle[],
): Promise<void> {
  for (const slice of slices(handles)) {
    const names = slice.map(({ handle }) => handle);
    const rows = await transaction
      .selectFrom("handles")
      .select("handle")
      .where((where) => where.and({ owner, session }))
      .where("handle", "in", names)
      .execute();
    const known = new Set(rows.map(({ handle }) => handle));
    const { segments } = await lineages.of(transaction, head);
    for (const { handle, seq } of slice) {
      const hash = known.has(handle) ? undefined : await hashAt(transaction, segments, seq);
      if (hash === undefined) continue;
      await transaction.insertInto("handles").values({ handle, owner, session, seq, hash }).execute();
      known.add(handle);
    }
  }
}

/** A branch shows its parent's checkpoint, whose handle has to outlast the parent. */
export async function inheritHandles(transaction: Database, { owner, id }: SessionKey, from: Position): Promise<void> {
  await sql`
    insert into handles (handle, owner, session, seq, hash)
    select handle, owner, ${id}, seq, hash from handles
    where session = (select session from strands where id = ${segmentOf(from).strand})
      and owner = ${owner} and seq <= ${from.seq}`.execute(transaction);
}

export async function findHandle(
  db: Database,
  lineages: Lineages,
  handle: string,
): Promise<{ session: SessionRecord; seq: number } | undefined> {
  const holders = await db.selectFrom("handles").selectAll().where("handle", "=", handle).execute();
  for (const { owner, session: id, seq, hash } of holders) {
    const row = await sessionRow(db, { owner, id });
    if (!row) continue;
    const session = recordOf(row);
    const { segments } = await lineages.of(db, session.head);
    if ((await hashAt(db, segments, seq)) === hash) return { session, seq };
  }
  return undefined;
}
