import { type RawBuilder, sql } from "kysely";
import type { Backend } from "./backend.ts";

const CHARACTERS_A_STEP = 200_000;

const SIZES = {
  messages: sql`size`,
  entries: sql`octet_length(data)`,
  passages: sql`0`,
  replies: sql`0`,
  threads: sql`0`,
} as const;

/** Deletes any number of rows in small transactions, and counts them. */
export async function deleteRows(
  backend: Backend,
  table: keyof typeof SIZES,
  condition: RawBuilder<unknown>,
): Promise<number> {
  const address = sql.raw(backend.erasing.address);
  const next = sql<{ address: unknown; size: number }>`
    select ${address} as address, ${SIZES[table]} as size from ${sql.table(table)}
    where ${condition} limit ${backend.erasing.rows}`;
  for (let total = 0; ; ) {
    const { deleted, isLast } = await backend.erase(async (db) => {
      const { rows } = await next.execute(db);
      const chosen: unknown[] = [];
      let characters = 0;
      for (const row of rows) {
        characters += row.size;
        if (characters > CHARACTERS_A_STEP && chosen.length > 0) break;
        chosen.push(row.address);
      }
      if (chosen.length === 0) return { deleted: 0, isLast: true };
      await sql`delete from ${sql.table(table)} where ${address} in (${sql.join(chosen)})`.execute(db);
      return { deleted: chosen.length, isLast: chosen.length === rows.length && rows.length < backend.erasing.rows };
    });
    total += deleted;
    if (isLast) return total;
  }
}
