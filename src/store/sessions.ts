import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import { ThroughlineError } from "../error.ts";
import type { Backend } from "./backend.ts";
import { positionOf } from "./lineage.ts";
import type { Lease, Note, SessionKey, SessionRecord, Store } from "./store.ts";
import type { Database, SessionRow } from "./tables.ts";

/** An owner and an id together must fit in a row of a PostgreSQL index. */
const MAX_KEY_BYTES = 1000;

/** Either database would cut such a name short or alter it, and two sessions would become one. */
export function checkKey(key: Partial<SessionKey>): void {
  for (const part of ["owner", "id"] as const) {
    const name = key[part] ?? "";
    if (name.includes("\0") || !name.isWellFormed() || Buffer.byteLength(name) > MAX_KEY_BYTES) {
      throw new ThroughlineError(
        "invalid_input",
        `A session's ${part} must be well-formed text of at most ${MAX_KEY_BYTES} bytes, without NUL. Choose another.`,
      );
    }
  }
}

export function recordOf(row: SessionRow): SessionRecord {
  const { owner, id, format } = row;
  const record = { owner, id, format, head: positionOf(row), createdAt: row.created_at, updatedAt: row.updated_at };
  return row.prompt ? { ...record, prompt: JSON.parse(row.prompt) } : record;
}

export function sessionRow(db: Database, { owner, id }: SessionKey): Promise<SessionRow | undefined> {
  return db.selectFrom("sessions").selectAll().where("owner", "=", owner).where("id", "=", id).executeTakeFirst();
}

export async function listSessions(
  db: Database,
  { owner, id, under, updatedBefore }: NonNullable<Parameters<Store["sessions"]>[0]>,
): Promise<SessionRecord[]> {
  let query = db.selectFrom("sessions").selectAll().orderBy("updated_at", "desc").orderBy("owner").orderBy("id");
  if (owner !== undefined) query = query.where("owner", "=", owner);
  if (id !== undefined) query = query.where("id", "=", id);
  // "0" is the character after the slash.
  if (under !== undefined) query = query.where("id", ">=", `${under}/`).where("id", "<", `${under}0`);
  if (updatedBefore !== undefined) query = query.where("updated_at", "<", updatedBefore);
  return (await query.execute()).map(recordOf);
}

export async function readNotes(db: Database, { owner, id }: SessionKey): Promise<Note[]> {
  const rows = await db
    .selectFrom("notes")
    .select(["text", "created_at", "tip"])
    .where("owner", "=", owner)
    .where("session", "=", id)
    .orderBy("id")
    .execute();
  return rows.map(({ text, created_at, tip }) => ({
    text: JSON.parse(text),
    createdAt: created_at,
    ...(tip && { tip: JSON.parse(tip) }),
  }));
}

export async function readWorkspaces(db: Database, { owner, id }: SessionKey): Promise<string[]> {
  const rows = await db
    .selectFrom("notes")
    .select("workspace")
    .distinct()
    .where((where) => where.and({ owner, session: id }))
    .execute();
  return rows.flatMap(({ workspace }) => (workspace ? [JSON.parse(workspace)] : []));
}

export async function takeLease(
  { db, now }: Backend,
  key: SessionKey,
  milliseconds: number,
  held?: Lease,
): Promise<Lease | undefined> {
  const row = await db
    .updateTable("sessions")
    .set({ lease: held?.token ?? randomUUID(), lease_until: sql`${now} + ${milliseconds}` })
    .where("owner", "=", key.owner)
    .where("id", "=", key.id)
    .where((where) => (held ? where("lease", "=", held.token) : where("lease_until", "<=", now)))
    .returning("lease")
    .executeTakeFirst();
  if (row?.lease) return { token: row.lease };
  if (await sessionRow(db, key)) return undefined;
  throw new ThroughlineError("not_found", `There is no session ${JSON.stringify(key.id)} in the store.`);
}

export async function releaseLease(db: Database, key: SessionKey, lease: Lease): Promise<void> {
  await db
    .updateTable("sessions")
    .set({ lease: null, lease_until: 0 })
    .where("owner", "=", key.owner)
    .where("id", "=", key.id)
    .where("lease", "=", lease.token)
    .execute();
}
