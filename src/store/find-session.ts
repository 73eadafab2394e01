import { sql } from "kysely";
import type { Backend } from "./backend.ts";
import { recordOf } from "./sessions.ts";
import { slices } from "./slices.ts";
import type { SessionRecord } from "./store.ts";

const NEWEST_HASHES = 16;
const HASHES_A_QUERY = 2000;

export async function endingIn(
  { db, list }: Backend,
  owner: string,
  hashes: readonly string[],
  prompt: string,
): Promise<SessionRecord | undefined> {
  const prompts = [JSON.stringify(prompt), ""];
  const older = hashes.slice(0, -NEWEST_HASHES).reverse();
  for (const slice of [hashes.slice(-NEWEST_HASHES).reverse(), ...slices(older, HASHES_A_QUERY)]) {
    const { rows } = await sql<{ value: string }>`
      select value from ${list(slice)} as given where (
        select 1 from sessions where owner = ${owner} and hash = value and prompt in (${sql.join(prompts)}) limit 1
      ) = 1`.execute(db);
    const endings = new Set(rows.map(({ value }) => value));
    for (const hash of slice.filter((each) => endings.has(each))) {
      for (const wanted of prompts) {
        const row = await db
          .selectFrom("sessions")
          .selectAll()
          .where((where) => where.and({ owner, hash, prompt: wanted }))
          .orderBy("updated_at", "desc")
          .limit(1)
          .executeTakeFirst();
        if (row) return recordOf(row);
      }
    }
  }
  return undefined;
}

/** A reply's first and last session are two steps in the index, however many lie between. */
export async function repliedIn(
  { db, list }: Backend,
  owner: string,
  replies: readonly string[],
): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  const ordered = sql`select session from replies where owner = ${owner} and hash = value order by session`;
  for (const slice of slices(replies, HASHES_A_QUERY)) {
    const { rows } = await sql<{ value: string; session: string }>`
      select value, (${ordered} limit 1) as session from ${list(slice)} as given
      where (${ordered} limit 1) = (${ordered} desc limit 1)`.execute(db);
    for (const { value, session } of rows) found.set(value, session);
  }
  return found;
}
