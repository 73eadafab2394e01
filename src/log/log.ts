import type { Digest } from "../checkpoint/digest.ts";
import type { Message } from "../conversation/message.ts";
import type { Batch, MessageRange, NewEntry, NewMessage, Note, Position, SessionKey } from "../store/store.ts";
import type { Entry, Tip } from "./entries.ts";
import type { State } from "./state.ts";

export interface Change extends Batch {
  /** Writes to a new thread forked here, instead of appending. */
  readonly forkAt?: Position;
  /** Further messages, each slice in a write of its own, for a caller that can send again what a failure left out. */
  readonly slices?: Iterable<NewMessage[]>;
}

/** One conversation's messages and entries: in a store (`StoredLog`), or for a moment in memory (`ScratchLog`). */
export interface Log {
  readonly key: SessionKey;
  /** The state now, with what other processes have written. */
  read(): Promise<State>;
  /**
   * Writes what `change` makes of the latest state. If another writer gets there first it is asked again, so it must
   * have no effects of its own.
   */
  write(change: (state: State) => Change | undefined | Promise<Change | undefined>): Promise<State>;
  /** The hash of the history up to a message. */
  hashAt(state: State, seq: number): Promise<string>;
  /** Messages as they first came, also from behind the checkpoint. */
  originals(state: State, range: MessageRange): Promise<Message[]>;
  /** The digest of the originals up to `through`, and the entries that would save the next caller that reading. */
  digest(state: State, through: number): Promise<{ digest: Digest; entries: NewEntry[] }>;
  notes(state: State): Promise<Note[]>;
}

/** Whether the session still begins with that history, which an edit by its client may have replaced. */
export async function holds(log: Log, state: State, tip: Tip): Promise<boolean> {
  return tip.hash === (await log.hashAt(state, tip.seq));
}

/** False if the session was forgotten in between, and its id given to a new one. */
export function isSameSession(earlier: State, later: State): boolean {
  return earlier.record.createdAt === later.record.createdAt;
}

/** Writes what was made of `state`'s messages up to `through`. False if they have been edited away or forgotten since. */
export async function writeIfHeld(log: Log, state: State, through: number, change: Change): Promise<boolean> {
  let isHeld = false;
  await log.write(async (latest) => {
    isHeld =
      isSameSession(state, latest) &&
      (await holds(log, latest, { seq: through, hash: await log.hashAt(state, through) }));
    return isHeld ? change : undefined;
  });
  return isHeld;
}

/** Entries as they read once they follow `state`, in a batch that ends with message `atSeq`. */
export function numbered(state: State, entries: readonly NewEntry[], atSeq: number): Entry[] {
  const first = state.record.head.entry + 1;
  return entries.map((entry, index) => ({ atSeq, ...entry, id: first + index }) as Entry);
}
