import { sql } from "kysely";
import { ThroughlineError } from "../error.ts";
import type { Backend } from "./backend.ts";
import type { Database } from "./tables.ts";

function firstSchema({ types: { key, serial }, fullTextSchema }: Backend): string[] {
  const thread = `strand ${key} not null, generation integer not null`;
  const time = "double precision not null";
  return [
    "create table throughline (version integer not null, unscrubbed integer not null)",
    "insert into throughline values (0, 0)",
    `create table sessions (
       owner ${key} not null, id ${key} not null, format text not null,
       ${thread}, seq integer not null, entry integer not null, hash ${key} not null,
       created_at ${time}, updated_at ${time}, lease text, lease_until ${time},
       primary key (owner, id))`,
    "create index sessions_by_hash on sessions (owner, hash, updated_at)",
    `create table strands (
       id ${key} primary key, root ${key} not null, owner ${key} not null, session ${key},
       generation integer not null, inherited text not null)`,
    "create index strands_by_root on strands (root)",
    "create index strands_by_session on strands (owner, session)",
    `create table threads (${thread}, seq integer not null, entry integer not null, primary key (strand, generation))`,
    `create table messages (
       ${thread}, seq integer not null, owner ${key} not null, hash ${key} not null, role text not null,
       size integer not null, created_at ${time}, envelope text not null, json text not null,
       primary key (strand, seq, generation))`,
    "create index messages_by_hash on messages (hash, owner, created_at)",
    `create table entries (
       ${thread}, id integer not null, kind ${key} not null, at_seq integer not null,
       created_at ${time}, data text not null,
       primary key (strand, id, generation))`,
    "create index entries_by_kind on entries (strand, kind, id, generation, at_seq)",
    `create table notes (
       id ${serial}, owner ${key} not null, session ${key} not null, created_at ${time}, text text not null)`,
    "create index notes_by_session on notes (owner, session, id)",
    `create table passages (id ${serial}, ${thread}, seq integer not null, start integer not null, stop integer not null)`,
    "create index passages_by_message on passages (strand, generation, seq)",
    ...fullTextSchema,
  ];
}

function secondSchema({ types: { key }, fullTextTuning }: Backend): string[] {
  return [
    "alter table throughline add column pinged integer not null default 0",
    "alter table throughline add column unzeroed integer not null default 0",
    "alter table throughline add column erasing_until double precision not null default 0",
    "update throughline set unzeroed = 1, unscrubbed = 1 where version = 1",
    "alter table sessions add column first_schema integer not null default 1",
    "create index sessions_early on sessions (owner) where first_schema = 1",
    `alter table sessions add column prompt ${key} not null default ''`,
    "drop index sessions_by_hash",
    "create index sessions_by_ending on sessions (owner, hash, prompt, updated_at)",
    "alter table strands add column borrows integer not null default 1",
    "alter table strands add column unswept integer not null default 0",
    "create index strands_unswept on strands (root) where unswept = 1",
    "create index messages_large on messages (size) where size > 100000",
    "drop index messages_by_hash",
    "create index messages_by_strand on messages (strand, hash, generation)",
    "alter table notes add column tip text",
    "alter table notes add column workspace text",
    `create table replies (
       owner ${key} not null, hash ${key} not null, session ${key} not null, primary key (owner, hash, session))`,
    "create index replies_by_session on replies (session, owner, hash)",
    `create table handles (
       handle ${key} not null, owner ${key} not null, session ${key} not null, seq integer not null,
       hash ${key} not null, primary key (handle, owner, session))`,
    "create index handles_by_session on handles (session, owner, seq)",
    ...fullTextTuning,
  ];
}

/** A store's version is the number of these that it has been through. Add to the end, and never change one. */
const MIGRATIONS: readonly ((backend: Backend) => string[])[] = [firstSchema, secondSchema];

async function versionOf(backend: Backend, db: Database): Promise<number> {
  const tables = await backend.tableNames(db);
  if (tables.length === 0) return 0;
  if (!tables.includes("throughline")) {
    throw new ThroughlineError(
      "store_failed",
      `${backend.name} is another program's database, and was left as it is. Choose a new or empty one as the store.`,
    );
  }
  const { version } = await db.selectFrom("throughline").select("version").executeTakeFirstOrThrow();
  if (version <= MIGRATIONS.length) return version;
  throw new ThroughlineError(
    "store_failed",
    `The store ${backend.name} was written by a newer Throughline (schema ${version}; this one reads up to ${MIGRATIONS.length}), and was left as it is. Upgrade Throughline to use it.`,
  );
}

/** Brings the schema up to date in one transaction. Of several processes that start together, one does the work. */
export async function migrate(backend: Backend): Promise<void> {
  const found = await versionOf(backend, backend.db);
  await backend.adopt(found === 0);
  if (found === MIGRATIONS.length) return;
  await backend.db.transaction().execute(async (transaction) => {
    await backend.lock(transaction, "schema", "exclusive");
    const pending = MIGRATIONS.slice(await versionOf(backend, transaction));
    for (const statement of pending.flatMap((migration) => migration(backend))) {
      await sql.raw(statement).execute(transaction);
    }
    await transaction.updateTable("throughline").set({ version: MIGRATIONS.length }).execute();
  });
}
