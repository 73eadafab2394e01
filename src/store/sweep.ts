import { sql } from "kysely";
import type { Backend } from "./backend.ts";
import { deleteRows } from "./delete-rows.ts";
import { inheritedBy, isSeenBy, type Segment } from "./lineage.ts";
import { slices } from "./slices.ts";
import type { Forgotten } from "./store.ts";

export const SESSIONS_A_STEP = 25;

/** Deletes a strand's messages or entries, but for those that one of `heirs` sees, and counts both. */
async function deleteUnseen(
  backend: Backend,
  table: "messages" | "entries",
  strand: string,
  heirs: readonly Segment[],
): Promise<Forgotten> {
  const [column, axis] = table === "messages" ? (["seq", "seq"] as const) : (["id", "entry"] as const);
  const place = sql.ref(column);
  const query = sql<{ place: number; generation: number }>`
    select ${place} as place, generation from ${sql.table(table)} where strand = ${strand}
    order by ${place}, generation`;
  const { rows } = await backend.attempt(() => query.execute(backend.db));
  const unseen = rows.filter((row, index) => {
    const next = rows[index + 1];
    const replaced = next?.place === row.place ? next.generation : Infinity;
    return !heirs.some((heir) => row.place <= heir[axis] && isSeenBy(heir, row.generation, replaced));
  });
  // A thread sees a beginning of what each generation wrote, so what goes is all of it from some place on.
  const ranges = new Map<number, [first: number, last: number]>();
  for (const row of unseen) ranges.set(row.generation, [ranges.get(row.generation)?.[0] ?? row.place, row.place]);
  for (const [generation, [first, last]] of ranges) {
    const range = sql`strand = ${strand} and generation = ${generation} and ${place} between ${first} and ${last}`;
    if (table === "messages") await deleteRows(backend, "passages", range);
    await deleteRows(backend, table, range);
  }
  return { messages: unseen.length, shared: rows.length - unseen.length };
}

/** Deletes strands that nobody inherits from, and counts their messages. */
async function deleteStrands(backend: Backend, ids: readonly string[]): Promise<number> {
  const within = sql`strand in (${sql.join(ids)})`;
  for (const table of ["passages", "entries", "threads"] as const) await deleteRows(backend, table, within);
  const messages = await deleteRows(backend, "messages", within);
  await backend.erase((db) => db.deleteFrom("strands").where("id", "in", ids).execute());
  return messages;
}

/**
 * Deletes what no living session inherits from the forgotten strands of these trees. It needs no lock: a new fork sees
 * only what a living session saw already. If it is interrupted, it can be run again.
 */
export async function sweepTrees(backend: Backend, roots: readonly string[]): Promise<Forgotten> {
  const trees = backend.db.selectFrom("strands").selectAll().where("root", "in", roots);
  const strands = await backend.attempt(() => trees.execute());
  const heirsOf = new Map(strands.map(({ id }): [string, Segment[]] => [id, []]));
  const released = new Set<string>();
  for (const strand of strands) {
    for (const segment of inheritedBy(strand)) {
      if (strand.session !== null) heirsOf.get(segment.strand)?.push(segment);
      if (strand.unswept) released.add(segment.strand);
    }
  }
  const marked = strands.filter(({ unswept }) => unswept);
  const earlier = strands.filter(({ id, session, unswept }) => session === null && !unswept && released.has(id));
  const total = { messages: 0, shared: 0 };
  // The marked strands come last, since they are the way back to those that they released.
  for (const group of [earlier, marked]) {
    const heirless: string[] = [];
    for (const { id, unswept } of group) {
      const heirs = heirsOf.get(id) ?? [];
      if (heirs.length === 0) {
        heirless.push(id);
        continue;
      }
      const { messages, shared } = await deleteUnseen(backend, "messages", id, heirs);
      await deleteUnseen(backend, "entries", id, heirs);
      await deleteRows(backend, "threads", sql`strand = ${id}`);
      await backend.erase((db) => db.updateTable("strands").set({ unswept: 0 }).where("id", "=", id).execute());
      total.messages += messages;
      if (unswept) total.shared += shared;
    }
    for (const ids of slices(heirless, SESSIONS_A_STEP)) total.messages += await deleteStrands(backend, ids);
  }
  return total;
}
