import type { Format } from "../conversation/codec.ts";
import type { Envelope, Role } from "../conversation/message.ts";

/** The location of a store that writes nothing to disk. */
export const IN_MEMORY = ":memory:";

/** A session's id is unique among one owner's sessions. The owner of local sessions is the empty string. */
export interface SessionKey {
  readonly owner: string;
  readonly id: string;
}

export const nameOfKey = ({ owner, id }: SessionKey): string => JSON.stringify([owner, id]);

export function idsByOwner(keys: readonly SessionKey[]): Map<string, string[]> {
  const ids = new Map(keys.map(({ owner }): [string, string[]] => [owner, []]));
  for (const { owner, id } of keys) ids.get(owner)?.push(id);
  return ids;
}

/** A point in a thread: its messages up to `seq` and its entries up to `entry`. */
export interface Position {
  readonly thread: string;
  readonly seq: number;
  readonly entry: number;
}

/**
 * A thread is one append-only log. A forked thread begins with its parent's log up to the fork, shared and not
 * copied, and numbers its own messages and entries on from there. A session writes to one thread at a time; its
 * earlier threads (predecessors, and turns that a client edited away) stay in the store.
 */
export interface SessionRecord extends SessionKey {
  readonly format: Format;
  /** The end of the active thread. */
  readonly head: Position;
  /** The hash of the system prompt that was last given, if any was. */
  readonly prompt?: string;
  readonly createdAt: number;
  readonly updatedAt: number;
}

export interface StoredMessage {
  readonly seq: number;
  /** The original value as JSON text. */
  readonly json: string;
  readonly envelope: Envelope;
  /** Identifies this message together with all those before it. */
  readonly hash: string;
  readonly createdAt: number;
}

export interface NewMessage extends Omit<StoredMessage, "seq" | "createdAt"> {
  readonly role: Role;
  /** The readable text, for the search index. */
  readonly text: string;
}

/** Anything in a log that is not a message. The engine gives kinds and data their meaning. */
export interface StoredEntry {
  /** Position among the thread's entries, from 1. */
  readonly id: number;
  readonly kind: string;
  /** The last message at the time it was written. */
  readonly atSeq: number;
  readonly data: unknown;
  readonly createdAt: number;
}

export interface NewEntry extends Pick<StoredEntry, "kind" | "data"> {
  /** Default to the last message of the batch and to now; imports give their own. */
  readonly atSeq?: number;
  readonly createdAt?: number;
}

export interface Note {
  readonly text: string;
  readonly createdAt: number;
  /** The last message of the history that it was written from. */
  readonly tip?: { readonly seq: number; readonly hash: string };
}

/** A secret that stands for a session's messages up to `seq`, as they are when it is written. */
export interface Handle {
  readonly handle: string;
  readonly seq: number;
}

/** Written in one transaction, and durable once the call resolves. */
export interface Batch {
  readonly messages?: readonly NewMessage[];
  readonly entries?: readonly NewEntry[];
  readonly notes?: readonly Note[];
  /** The absolute path of the folder that these notes are copied to, so that `forget` finds the copies. */
  readonly workspace?: string;
  /** A hash of the conversation's system prompt. It replaces the session's. */
  readonly prompt?: string;
  /** Hashes of replies that the engine recorded for this session. Repeats do no harm. */
  readonly replies?: readonly string[];
  /** Repeats do no harm. A session that is started from another has that one's handles for what it inherits. */
  readonly handles?: readonly Handle[];
  /** Refuses the batch with `conflict` unless this is still the session's latest lease. */
  readonly lease?: Lease;
  /** Its writer can send it again, so it needn't outlast a power cut until the next batch is written. */
  readonly repeatable?: boolean;
}

/** The right to compact a session. It lapses unless renewed, so a holder that dies blocks nobody for long. */
export interface Lease {
  readonly token: string;
}

export interface MessageRange {
  /** Both ends are included. */
  readonly from?: number;
  readonly to?: number;
  /** A page ends at this many messages, or earlier once it is large; it holds at least one if the range does. */
  readonly limit?: number;
}

export interface EntryFilter {
  readonly kinds?: readonly string[];
  /** Entry ids; both ends are included. */
  readonly from?: number;
  readonly to?: number;
  /** Only entries written when the last message was this one or an earlier one. */
  readonly maxAtSeq?: number;
  /** Only the last so many matches. They still come oldest first. */
  readonly last?: number;
}

/** The first `seq` messages of the thread that ends at `thread`. */
export interface Prefix {
  readonly thread: Position;
  readonly seq: number;
}

export interface Forgotten {
  readonly messages: number;
  /** Messages that stay because another session was branched from them. */
  readonly shared: number;
}

/** A session that began under schema 1. */
export interface EarlySession extends SessionKey {
  readonly format: Format;
  /** The same for all the sessions in one tree of forks. */
  readonly tree: string;
  /** The sessions that it inherits from, the nearest first, each with the last message that it has of theirs. */
  readonly ancestors: readonly { readonly id: string; readonly seq: number }[];
}

/** Rows that one thread wrote itself. */
export interface OwnRows {
  readonly messages: StoredMessage[];
  readonly entries: StoredEntry[];
}

/** A passage of a message that holds a search term. Long messages are indexed in several passages. */
export interface Occurrence {
  readonly seq: number;
  /** Where the passage begins and ends in `NewMessage.text`. */
  readonly start: number;
  readonly stop: number;
}

export interface OccurrenceOptions {
  /** Any term that begins with the given one counts. */
  readonly prefix?: boolean;
  /** Looks at just this many of the newest matches, some of which may belong to other threads. */
  readonly latest?: number;
}

/** Every failure of the database is a `store_failed` error, and a write that fails changes nothing. */
export interface Store {
  session(key: SessionKey): Promise<SessionRecord | undefined>;
  /** Most recently updated first. `under` asks for the ids that begin with it and a slash. */
  sessions(
    filter?: Partial<SessionKey> & { readonly updatedBefore?: number; readonly under?: string },
  ): Promise<SessionRecord[]>;
  /** Starts a session, empty or forked from any thread of the same owner. Throws `conflict` if the id is taken. */
  create(key: SessionKey, start: { format: Format; from?: Position }, batch?: Batch): Promise<SessionRecord>;
  /** Throws `conflict` unless `session.head` is still the head, so that no write rests on a stale reading. */
  append(session: SessionRecord, batch: Batch): Promise<SessionRecord>;
  /** Moves the session to a new thread that is forked at `from`, on the same condition as `append`. */
  fork(session: SessionRecord, from: Position, batch?: Batch): Promise<SessionRecord>;
  /** Reads see the thread as it was at `at`, with all that it inherits. */
  messages(at: Position, range?: MessageRange): Promise<StoredMessage[]>;
  entries(at: Position, filter?: EntryFilter): Promise<StoredEntry[]>;
  /**
   * The owner's session whose active thread is a beginning of this history, and whose prompt is `prompt` or unknown;
   * `hashes[i]` is that of message `i + 1`. The longest wins, then a known prompt, then the latest updated.
   */
  endingIn(owner: string, hashes: readonly string[], prompt: string): Promise<SessionRecord | undefined>;
  /** Maps each of these replies that was recorded for exactly one of the owner's sessions to that session's id. */
  repliedIn(owner: string, replies: readonly string[]): Promise<Map<string, string>>;
  /**
   * The longest beginning of a history that one of the session's threads holds or inherits, and the end of that
   * thread. Among equals it prefers the active thread.
   */
  longestPrefix(session: SessionRecord, hashes: readonly string[]): Promise<Prefix | undefined>;
  /** A session whose active thread still begins with the messages that a handle stands for, and the last of them. */
  findHandle(handle: string): Promise<{ readonly session: SessionRecord; readonly seq: number } | undefined>;
  notes(key: SessionKey): Promise<Note[]>;
  /** The folders that the session's notes were copied to, as far as their batches said. */
  workspaces(key: SessionKey): Promise<string[]>;
  /** The other sessions that have messages in common with these through a fork. */
  relatives(keys: readonly SessionKey[]): Promise<SessionKey[]>;
  earlySessions(owner: string): Promise<EarlySession[]>;
  /** The messages of one role and the entries of one kind that each of the session's threads wrote. */
  ownRows(key: SessionKey, only: { readonly role: Role; readonly kind: string }): Promise<OwnRows[]>;
  /** The passages that hold `term`, which comes from `termsOf`. */
  occurrences(at: Position, term: string, options?: OccurrenceOptions): Promise<Occurrence[]>;
  /** Takes the lease if it is free or has lapsed, or extends `held`. Undefined if another has it or has had it since. */
  lease(key: SessionKey, milliseconds: number, held?: Lease): Promise<Lease | undefined>;
  release(key: SessionKey, lease: Lease): Promise<void>;
  /**
   * Erases sessions with their threads, notes and index entries, but for any that has changed since `updatedBefore`.
   * Other calls go on meanwhile. SQLite searches its file for traces once a call, so pass all.
   */
  forget(keys: SessionKey | readonly SessionKey[], only?: { readonly updatedBefore?: number }): Promise<Forgotten>;
  /** Resolves if a write could be made now, and otherwise fails within about this time. It is cheap. */
  ping(milliseconds: number): Promise<void>;
  close(): Promise<void>;
}
