import { setImmediate } from "node:timers/promises";
import { sql } from "kysely";
import type { Role } from "../conversation/message.ts";
import { inheritedBy, type Segment } from "./lineage.ts";
import { storedEntry, storedMessage } from "./read-log.ts";
import { type EarlySession, nameOfKey, type OwnRows, type SessionKey } from "./store.ts";
import type { Database, StrandRow, Thread } from "./tables.ts";

/** A segment may hold entries alone. */
function messagesInherited(strand: Pick<StrandRow, "inherited">): Segment[] {
  return inheritedBy(strand).filter(({ seq }, index, all) => seq > (all[index - 1]?.seq ?? 0));
}

function strandsOf(db: Database, { owner, id }: SessionKey): Promise<StrandRow[]> {
  return db.selectFrom("strands").selectAll().where("owner", "=", owner).where("session", "=", id).execute();
}

export async function relatives(db: Database, keys: readonly SessionKey[]): Promise<SessionKey[]> {
  const given = new Set<string>();
  const drawnOn = new Set<string>();
  const roots = new Set<string>();
  for (const key of keys) {
    for (const strand of await strandsOf(db, key)) {
      given.add(strand.id);
      roots.add(strand.root);
      for (const segment of messagesInherited(strand)) drawnOn.add(segment.strand);
    }
    await setImmediate();
  }
  const found = new Map<string, SessionKey>();
  for (const root of roots) {
    for (const row of await db.selectFrom("strands").selectAll().where("root", "=", root).execute()) {
      if (row.session === null || given.has(row.id)) continue;
      if (
        drawnOn.has(row.id) ||
        messagesInherited(row).some(({ strand }) => given.has(strand) || drawnOn.has(strand))
      ) {
        const key = { owner: row.owner, id: row.session };
        found.set(nameOfKey(key), key);
      }
    }
    await setImmediate();
  }
  return [...found.values()];
}

export async function earlySessions(db: Database, owner: string): Promise<EarlySession[]> {
  const rows = await db
    .selectFrom("sessions")
    .innerJoin("strands", (join) => join.on("strands.owner", "=", owner).onRef("strands.session", "=", "sessions.id"))
    .select(["sessions.id", "format", "strands.id as strand", "root", "inherited"])
    .where("sessions.owner", "=", owner)
    .where("first_schema", "=", sql.lit(1))
    .execute();
  const sessionOf = new Map(rows.map(({ strand, id }) => [strand, id]));
  const sessions = new Map<string, EarlySession>();
  for (const { id, format, root, inherited } of rows) {
    const ancestors = messagesInherited({ inherited })
      .reverse()
      .flatMap(({ strand, seq }) => {
        const ancestor = sessionOf.get(strand) ?? id;
        return ancestor === id ? [] : [{ id: ancestor, seq }];
      });
    sessions.set(id, {
      owner,
      id,
      format,
      tree: root,
      ancestors: [...(sessions.get(id)?.ancestors ?? []), ...ancestors],
    });
  }
  return [...sessions.values()];
}

export async function ownRows(db: Database, key: SessionKey, only: { role: Role; kind: string }): Promise<OwnRows[]> {
  const threads = new Map<string, OwnRows>();
  const rowsOf = ({ strand, generation }: Thread): OwnRows => {
    const rows = threads.get(`${strand}.${generation}`) ?? { messages: [], entries: [] };
    threads.set(`${strand}.${generation}`, rows);
    return rows;
  };
  for (const { id } of await strandsOf(db, key)) {
    const messages = db.selectFrom("messages").selectAll().where("strand", "=", id).where("role", "=", only.role);
    for (const row of await messages.execute()) rowsOf(row).messages.push(storedMessage(row));
    const entries = db.selectFrom("entries").selectAll().where("strand", "=", id).where("kind", "=", only.kind);
    for (const row of await entries.execute()) rowsOf(row).entries.push(storedEntry(row));
    await setImmediate();
  }
  return [...threads.values()];
}
