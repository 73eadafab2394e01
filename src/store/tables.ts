import type { Generated, Kysely } from "kysely";
import type { Format } from "../conversation/codec.ts";

/** The thread that a row was written in; see lineage.ts. */
export interface Thread {
  readonly strand: string;
  readonly generation: number;
}

export interface SessionRow extends Thread {
  readonly owner: string;
  readonly id: string;
  readonly format: Format;
  readonly seq: number;
  readonly entry: number;
  /** The hash of the last message, or the empty string. */
  readonly hash: string;
  /** JSON, or the empty string if it is unknown: PostgreSQL can't read an index in order past a null. */
  readonly prompt: string;
  readonly created_at: number;
  readonly updated_at: number;
  /** The version of the schema that it began under. */
  readonly first_schema: number;
  readonly lease: string | null;
  readonly lease_until: number;
}

export interface StrandRow {
  readonly id: string;
  /** The first strand of the tree of forks that this one belongs to. */
  readonly root: string;
  readonly owner: string;
  /** Null once the session is forgotten and only what others inherit is left. */
  readonly session: string | null;
  /** That of its latest thread. */
  readonly generation: number;
  /** JSON: the segments that it begins with. */
  readonly inherited: string;
  /** 0 if all that it inherits is seen by an earlier strand of its own session too. */
  readonly borrows: number;
  /** 1 from when its session is forgotten until the rows that nobody inherits are deleted. */
  readonly unswept: number;
}

/** All but the time is JSON. */
export interface NoteRow {
  readonly created_at: number;
  readonly text: string;
  readonly tip: string | null;
  readonly workspace: string | null;
}

export interface PassageRow extends Thread {
  readonly seq: number;
  readonly start: number;
  readonly stop: number;
}

/** Users' text is stored as JSON, whose escapes carry NUL and lone surrogates through either database. */
export interface Tables {
  /** One row. */
  throughline: {
    version: number;
    /** 0, or the mark of the latest deletion while its traces may still be in the files. */
    unscrubbed: number;
    /** 1 until a store of schema 1, which didn't zero the space that it freed, has been rewritten. */
    unzeroed: number;
    pinged: number;
    /** Until then, some process is taken to be at work on the erasure. */
    erasing_until: number;
  };
  sessions: SessionRow;
  strands: StrandRow;
  /** Where each thread ended when its session left it. */
  threads: Thread & { seq: number; entry: number };
  messages: Thread & {
    seq: number;
    owner: string;
    hash: string;
    role: string;
    size: number;
    created_at: number;
    envelope: string;
    json: string;
  };
  entries: Thread & { id: number; kind: string; at_seq: number; created_at: number; data: string };
  notes: NoteRow & { id: Generated<number>; owner: string; session: string };
  replies: { owner: string; hash: string; session: string };
  /** Each stands for the history that ends with message `seq`, whose hash this is. */
  handles: { handle: string; owner: string; session: string; seq: number; hash: string };
  passages: PassageRow;
}

/** The database, or a transaction on it. */
export type Database = Kysely<Tables>;
