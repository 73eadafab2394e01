import { setImmediate } from "node:timers/promises";
import type { Format } from "../conversation/codec.ts";
import { ThroughlineError } from "../error.ts";
import type { Backend } from "./backend.ts";
import { lineageLock, type Start, startThread } from "./fork.ts";
import { addHandles, inheritHandles } from "./handles.ts";
import { type Lineages, positionOf, type Segment, segmentOf } from "./lineage.ts";
import { type Passage, passagesOf } from "./passages.ts";
import { indexPassages } from "./search-index.ts";
import { recordOf, sessionRow } from "./sessions.ts";
import { slices } from "./slices.ts";
import type { Batch, Handle, NewMessage, Position, SessionKey, SessionRecord } from "./store.ts";
import type { Database, NoteRow, SessionRow, Tables } from "./tables.ts";

const PASSAGES_AT_A_STRETCH = 200;

/** A batch with its slow work done, ahead of the transaction that would make other writers wait for it. */
export interface Prepared {
  readonly lease: Batch["lease"];
  readonly messages: readonly Pick<Tables["messages"], "hash" | "role" | "size" | "envelope" | "json">[];
  readonly passages: readonly (readonly Passage[])[];
  readonly entries: readonly { kind: string; data: string; atSeq?: number; createdAt?: number }[];
  readonly notes: readonly NoteRow[];
  readonly prompt: string | undefined;
  readonly replies: readonly string[];
  readonly handles: readonly Handle[];
}

export interface Writing {
  readonly backend: Backend;
  readonly lineages: Lineages;
  readonly transaction: Database;
  readonly batch: Prepared;
}

/** JSON allows a bare lone surrogate, but UTF-8 doesn't. Its escape stands for the same value. */
function escapeLoneSurrogates(json: string): string {
  return json.isWellFormed() ? json : json.replace(/\p{Surrogate}/gu, (half) => JSON.stringify(half).slice(1, -1));
}

/** Analysing a huge message takes seconds, in which the process must go on serving others and renewing its leases. */
async function analyse(messages: readonly NewMessage[]): Promise<Passage[][]> {
  const analysed = messages.map((): Passage[] => []);
  let count = 0;
  for (const [index, { text }] of messages.entries()) {
    for (const passage of passagesOf(text)) {
      analysed[index]?.push(passage);
      if (++count % PASSAGES_AT_A_STRETCH === 0) await setImmediate();
    }
  }
  return analysed;
}

export async function prepare(batch: Batch): Promise<Prepared> {
  const { messages = [], entries = [], notes = [], replies = [], handles = [], workspace, prompt, lease } = batch;
  return {
    lease,
    prompt: prompt === undefined ? undefined : JSON.stringify(prompt),
    replies,
    handles,
    messages: messages.map(({ hash, role, envelope, json: given }) => {
      const json = escapeLoneSurrogates(given);
      return { hash, role, size: json.length, envelope: JSON.stringify(envelope), json };
    }),
    passages: await analyse(messages),
    entries: entries.map((entry) => ({ ...entry, data: JSON.stringify(entry.data ?? null) })),
    notes: notes.map(({ text, createdAt, tip }) => ({
      text: JSON.stringify(text),
      created_at: createdAt,
      tip: tip ? JSON.stringify({ seq: tip.seq, hash: tip.hash }) : null,
      workspace: workspace === undefined ? null : JSON.stringify(workspace),
    })),
  };
}

/** The columns of a session once the batch has been added at `start`. */
function headAfter(start: Segment | Start, { messages, entries, prompt }: Prepared): Segment & Partial<SessionRow> {
  const hash = messages.at(-1)?.hash;
  const end = { seq: start.seq + messages.length, entry: start.entry + entries.length };
  return { ...start, ...end, ...(hash !== undefined && { hash }), ...(prompt && { prompt }), updated_at: Date.now() };
}

async function insertBatch(writing: Writing, start: Segment, session: SessionRow): Promise<SessionRecord> {
  const { backend, lineages, transaction, batch } = writing;
  const { strand, generation, owner, updated_at: now } = session;
  const messages = batch.messages.map((message, index) => ({
    ...message,
    strand,
    generation,
    owner,
    seq: start.seq + index + 1,
    created_at: now,
  }));
  const entries = batch.entries.map(({ kind, data, atSeq, createdAt }, index) => ({
    strand,
    generation,
    kind,
    data,
    id: start.entry + index + 1,
    at_seq: atSeq ?? session.seq,
    created_at: createdAt ?? now,
  }));
  const notes = batch.notes.map((note) => ({ ...note, owner, session: session.id }));
  for (const rows of slices(messages)) await transaction.insertInto("messages").values(rows).execute();
  for (const rows of slices(entries)) await transaction.insertInto("entries").values(rows).execute();
  for (const rows of slices(notes)) await transaction.insertInto("notes").values(rows).execute();
  for (const hashes of slices(batch.replies)) {
    await transaction
      .insertInto("replies")
      .values(hashes.map((hash) => ({ owner, hash, session: session.id })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  const { root } = await lineages.of(transaction, positionOf(start));
  await indexPassages(backend, transaction, { ...start, root }, batch.passages);
  const record = recordOf(session);
  await addHandles(transaction, lineages, record, batch.handles);
  return record;
}

/** Changes the session if its head and lease are as the writer believes, and locks it until the transaction ends. */
async function advance(writing: Writing, session: SessionRecord, change: Partial<SessionRow>): Promise<SessionRow> {
  const { transaction, batch } = writing;
  const expected = { owner: session.owner, id: session.id, ...segmentOf(session.head) };
  const row = await transaction
    .updateTable("sessions")
    .set(change)
    .where((where) => where.and({ ...expected, ...(batch.lease && { lease: batch.lease.token }) }))
    .returningAll()
    .executeTakeFirst();
  if (row) return row;
  const current = await sessionRow(transaction, session);
  const lostLease = batch.lease && current?.lease !== batch.lease.token;
  const event = !current ? "was forgotten" : lostLease ? "was taken over by another compaction" : "has changed";
  throw new ThroughlineError(
    "conflict",
    `Session ${JSON.stringify(session.id)} ${event} since it was read, so nothing was written. Read it again.`,
  );
}

export async function appendToSession(writing: Writing, session: SessionRecord): Promise<SessionRecord> {
  const start = segmentOf(session.head);
  return insertBatch(writing, start, await advance(writing, session, headAfter(start, writing.batch)));
}

export async function forkSession(writing: Writing, session: SessionRecord, from: Position): Promise<SessionRecord> {
  const { backend, transaction, batch } = writing;
  await backend.lock(transaction, lineageLock(session.owner), "shared");
  await advance(writing, session, { updated_at: Date.now() });
  await transaction.insertInto("threads").values(segmentOf(session.head)).execute();
  const start = await startThread(transaction, session, from);
  return insertBatch(writing, start, await advance(writing, session, headAfter(start, batch)));
}

export async function createSession(
  writing: Writing,
  { owner, id }: SessionKey,
  { format, from }: { format: Format; from?: Position },
): Promise<SessionRecord> {
  const { backend, transaction, batch } = writing;
  await backend.lock(transaction, lineageLock(owner), "shared");
  const start = await startThread(transaction, { owner, id }, from);
  const now = Date.now();
  const times = { created_at: now, updated_at: now, lease_until: 0 };
  const row = await transaction
    .insertInto("sessions")
    .values({ owner, id, format, hash: "", prompt: "", first_schema: 2, ...headAfter(start, batch), ...times })
    .onConflict((conflict) => conflict.doNothing())
    .returningAll()
    .executeTakeFirst();
  if (!row)
    throw new ThroughlineError("conflict", `There is already a session ${JSON.stringify(id)}. Choose another id.`);
  if (from) await inheritHandles(transaction, { owner, id }, from);
  return insertBatch(writing, start, row);
}
