import { randomBytes } from "node:crypto";
import { sql } from "kysely";
import { ThroughlineError } from "../error.ts";
import { inheritedBy, type Segment, segmentOf, segmentsUpTo, threadGone } from "./lineage.ts";
import { hashAt } from "./read-log.ts";
import type { Position, SessionKey } from "./store.ts";
import type { Database, StrandRow } from "./tables.ts";

/** Where a new thread begins, and the hash of the last message that it inherits. */
export interface Start extends Segment {
  readonly hash: string;
}

/** Forks hold this lock shared and `forget` holds it alone, so nothing inherits a row that is being deleted. */
export function lineageLock(owner: string): string {
  return `lineage of ${owner}`;
}

async function addStrand(
  transaction: Database,
  key: SessionKey,
  segments: Segment[],
  parent?: StrandRow,
): Promise<string> {
  const id = randomBytes(8).toString("hex");
  const inherited = JSON.stringify(segments);
  const borrows = parent && parent.session !== key.id ? 1 : 0;
  const root = parent?.root ?? id;
  await transaction
    .insertInto("strands")
    .values({ id, root, owner: key.owner, session: key.id, generation: 0, inherited, borrows, unswept: 0 })
    .execute();
  return id;
}

async function checkWithin(transaction: Database, { owner, session }: StrandRow, from: Segment): Promise<void> {
  const thread = sql`strand = ${from.strand} and generation = ${from.generation}`;
  const { rows } = await sql<Pick<Segment, "seq" | "entry">>`
    select seq, entry from sessions where owner = ${owner} and id = ${session} and ${thread}
    union all select seq, entry from threads where ${thread}`.execute(transaction);
  const [end] = rows;
  if (!end) throw threadGone();
  const within = (axis: "seq" | "entry"): boolean =>
    Number.isInteger(from[axis]) && from[axis] >= 0 && from[axis] <= end[axis];
  if (within("seq") && within("entry")) return;
  throw new ThroughlineError(
    "invalid_input",
    `Can't fork at message ${from.seq} and entry ${from.entry} of a thread that has ${end.seq} and ${end.entry}.`,
  );
}

/** Makes a thread for the session, empty or forked at `position`. */
export async function startThread(transaction: Database, key: SessionKey, position?: Position): Promise<Start> {
  if (!position) return { strand: await addStrand(transaction, key, []), generation: 0, seq: 0, entry: 0, hash: "" };
  const from = segmentOf(position);
  const parent = await transaction.selectFrom("strands").selectAll().where("id", "=", from.strand).executeTakeFirst();
  if (parent?.owner !== key.owner || parent.session === null) throw threadGone();
  await checkWithin(transaction, parent, from);

  const inherited = inheritedBy(parent);
  const segments = segmentsUpTo(inherited, from);
  const hash = (await hashAt(transaction, segments, from.seq)) ?? "";
  const base = inherited.at(-1) ?? { seq: 0, entry: 0 };
  const isLatest = parent.session === key.id && parent.generation === from.generation;
  if (!isLatest || from.seq < base.seq || from.entry < base.entry) {
    return { ...from, hash, strand: await addStrand(transaction, key, segments, parent), generation: 0 };
  }
  const generation = from.generation + 1;
  await transaction.updateTable("strands").set({ generation }).where("id", "=", parent.id).execute();
  return { ...from, hash, generation };
}
