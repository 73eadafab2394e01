import { LRUCache } from "lru-cache";
import { ThroughlineError } from "../error.ts";
import type { Position } from "./store.ts";
import type { Database, StrandRow, Thread } from "./tables.ts";

/**
 * The part of a thread's log that lies in one strand: the rows after the segment before it, up to `seq` and `entry`.
 *
 * A strand is a run of one session's threads, each forked from the one before and numbered by its generation. At any
 * place in the log, a thread sees the row of the latest generation up to its own. So a read is one index lookup however
 * often the session has forked, where following parents would take a step for each fork. Only a fork from another
 * session, or from a thread that has been forked before, starts a new strand.
 */
export interface Segment extends Thread {
  readonly seq: number;
  readonly entry: number;
}

export interface Lineage {
  readonly root: string;
  /** Oldest first. */
  readonly segments: readonly Segment[];
}

const CACHED_STRANDS = 2000;

export function positionOf({ strand, generation, seq, entry }: Segment): Position {
  return { thread: `${strand}.${generation}`, seq, entry };
}

export function segmentOf({ thread, seq, entry }: Position): Segment {
  const [, strand, generation] = /^([\da-f]+)\.(\d{1,9})$/.exec(thread) ?? [];
  if (strand === undefined) throw threadGone();
  return { strand, generation: Number(generation), seq, entry };
}

export function threadGone(): ThroughlineError {
  return new ThroughlineError("not_found", "That thread is not in the store. Its session may have been forgotten.");
}

export function inheritedBy(strand: Pick<StrandRow, "inherited">): Segment[] {
  return JSON.parse(strand.inherited);
}

/** The segments of a log that ends with `end`, without those that lie wholly beyond it. */
export function segmentsUpTo(inherited: readonly Segment[], end: Segment): Segment[] {
  return [...inherited, end]
    .map((segment) => ({ ...segment, seq: Math.min(segment.seq, end.seq), entry: Math.min(segment.entry, end.entry) }))
    .filter(({ seq, entry }, index, all) => seq > (all[index - 1]?.seq ?? 0) || entry > (all[index - 1]?.entry ?? 0));
}

/** Whether a thread sees a row of its strand that one generation wrote and a later one may have replaced. */
export function isSeenBy({ generation }: Thread, written: number, replaced: number): boolean {
  return written <= generation && generation < replaced;
}

/** What a strand inherits never changes, so it is read once. */
export class Lineages {
  readonly #strands = new LRUCache<string, Lineage>({ max: CACHED_STRANDS });

  async of(db: Database, at: Position): Promise<Lineage> {
    const end = segmentOf(at);
    const { root, segments } = this.#strands.get(end.strand) ?? (await this.#load(db, end.strand));
    return { root, segments: segmentsUpTo(segments, end) };
  }

  clear(): void {
    this.#strands.clear();
  }

  async #load(db: Database, id: string): Promise<Lineage> {
    const row = await db.selectFrom("strands").select(["root", "inherited"]).where("id", "=", id).executeTakeFirst();
    if (!row) throw threadGone();
    const lineage = { root: row.root, segments: inheritedBy(row) };
    this.#strands.set(id, lineage);
    return lineage;
  }
}
