import { randomInt } from "node:crypto";
import { type RawBuilder, sql } from "kysely";
import { messageOf, ThroughlineError } from "../error.ts";
import type { Backend } from "./backend.ts";
import { deleteRows } from "./delete-rows.ts";
import { lineageLock } from "./fork.ts";
import { slices } from "./slices.ts";
import { type Forgotten, idsByOwner, type SessionKey } from "./store.ts";
import { SESSIONS_A_STEP, sweepTrees } from "./sweep.ts";
import type { Database } from "./tables.ts";

/** An eraser that hasn't renewed its claim for this long is taken to have died. */
export const CLAIM_MILLISECONDS = 5_000;

const claimEnd = ({ now }: Backend): RawBuilder<number> => sql`${now} + ${sql.lit(CLAIM_MILLISECONDS)}`;

async function markUnscrubbed(backend: Backend, db: Database): Promise<void> {
  await db
    .updateTable("throughline")
    .set({ unscrubbed: randomInt(1, 2 ** 31), erasing_until: claimEnd(backend) })
    .execute();
}

/** Whether some process is at work on an erasure, or was a moment ago. */
export async function isBeingErased({ db, now, attempt }: Backend): Promise<boolean> {
  const query = sql`select 1 from throughline where unscrubbed <> 0 and erasing_until > ${now}`;
  return (await attempt(() => query.execute(db))).rows.length > 0;
}

/** Tells those who open the store meanwhile that they can leave the work to this process. */
async function claiming<T>(backend: Backend, work: () => Promise<T>): Promise<T> {
  // A claim that can't be written only makes others help.
  const claim = (until: RawBuilder<number> | number): Promise<unknown> =>
    Promise.allSettled([backend.erase((db) => db.updateTable("throughline").set({ erasing_until: until }).execute())]);
  let renewed: Promise<unknown> = Promise.resolve();
  const timer = setInterval(() => (renewed = claim(claimEnd(backend))), CLAIM_MILLISECONDS / 3);
  try {
    return await work().finally(() => clearInterval(timer));
  } catch (error) {
    await renewed.then(() => claim(0));
    throw error;
  } finally {
    await renewed;
  }
}

/** Takes sessions out of use and marks their strands for the sweep. */
async function detach(backend: Backend, owner: string, ids: readonly string[], updatedBefore: number): Promise<void> {
  const due = sql`from sessions where owner = ${owner} and id in (${sql.join(ids)}) and updated_at < ${updatedBefore}`;
  // Replies lie all over their index, so a long session's are too many pages for one step.
  await deleteRows(backend, "replies", sql`owner = ${owner} and session in (select id ${due})`);
  await backend.erase(async (db) => {
    await backend.lock(db, lineageLock(owner), "exclusive");
    const { rows } = await sql<{ id: string }>`delete ${due} returning id`.execute(db);
    if (rows.length === 0) return;
    const theirs = sql`owner = ${owner} and session in (${sql.join(rows.map(({ id }) => id))})`;
    await sql`delete from replies where ${theirs}`.execute(db);
    await sql`delete from handles where ${theirs}`.execute(db);
    await sql`delete from notes where ${theirs}`.execute(db);
    await sql`update strands set session = null, unswept = 1 where ${theirs}`.execute(db);
    await markUnscrubbed(backend, db);
  });
}

async function eraseDetached(backend: Backend): Promise<Forgotten> {
  const { db, attempt, erase } = backend;
  const total = { messages: 0, shared: 0 };
  // Read first: a session that is detached from here on leaves another mark, which stays.
  const { unscrubbed } = await attempt(() => db.selectFrom("throughline").selectAll().executeTakeFirstOrThrow());
  if (unscrubbed === 0) return total;
  const trees = await attempt(() =>
    sql<{ root: string }>`select distinct root from strands where unswept = 1`.execute(db),
  );
  for (const roots of slices(trees.rows.map(({ root }) => root))) {
    const { messages, shared } = await sweepTrees(backend, roots);
    total.messages += messages;
    total.shared += shared;
  }
  await backend.scrub();
  await erase((on) =>
    on.updateTable("throughline").set({ unscrubbed: 0 }).where("unscrubbed", "=", unscrubbed).execute(),
  );
  return total;
}

/** Deletes the rows of forgotten sessions and then their traces, also for a `forget` that was interrupted. */
export function finishErasing(backend: Backend): Promise<Forgotten> {
  return claiming(backend, () => eraseDetached(backend));
}

export async function forget(
  backend: Backend,
  keys: readonly SessionKey[],
  updatedBefore = Number.MAX_SAFE_INTEGER,
): Promise<Forgotten> {
  for (const [owner, ids] of idsByOwner(keys)) {
    for (const slice of slices(ids, SESSIONS_A_STEP)) await detach(backend, owner, slice, updatedBefore);
  }
  return finishErasing(backend).catch((error: unknown) => {
    const message = `The session is gone, but its text may stay in the store's files until the store is next opened. ${messageOf(error)}`;
    throw new ThroughlineError("store_failed", message, { cause: error });
  });
}
