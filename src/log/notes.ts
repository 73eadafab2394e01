import type { Note, SessionRecord, Store } from "../store/store.ts";
import { hashAt } from "./messages.ts";

/** A session's notes, without those that were written from messages which its client has since edited away. */
export async function notesOf(store: Store, record: SessionRecord): Promise<Note[]> {
  const hashes = new Map<number, string>();
  const held: Note[] = [];
  for (const note of await store.notes(record)) {
    const { tip } = note;
    if (tip && !hashes.has(tip.seq)) hashes.set(tip.seq, await hashAt(store, record.head, tip.seq));
    if (!tip || hashes.get(tip.seq) === tip.hash) held.push(note);
  }
  return held;
}
