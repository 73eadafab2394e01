import { publishNotes } from "../compact/notes.ts";
import { codecFor } from "../formats/codecs.ts";
import { holdsRepliesOf } from "../log/find.ts";
import { type History, resends } from "../log/history.ts";
import { hashAt, storedRange, toStored } from "../log/messages.ts";
import type { SessionRecord, Store } from "../store/store.ts";
import { eraseNotes } from "../workspace/files.ts";
import type { OpenSessions } from "./open-sessions.ts";

/** A session with no recorded system prompt is from before owners were told apart. */
async function formerSession(store: Store, history: History, owner: string): Promise<SessionRecord | undefined> {
  const { id, hashes, prompt } = history;
  const record = await (id === undefined ? store.endingIn(owner, hashes, prompt) : store.session({ owner, id }));
  if (!record || record.prompt !== undefined || record.head.seq === 0) return undefined;
  const { head } = record;
  if (!resends(history, { seq: head.seq, hash: await hashAt(store, head, head.seq) })) return undefined;
  return id !== undefined || (await holdsRepliesOf(store, record, history)) ? record : undefined;
}

/** Moves a conversation from its former owner to the history's own, so that it goes on and is erased with that owner. */
export async function takeOver(sessions: OpenSessions, history: History): Promise<SessionRecord | undefined> {
  const { store, services } = sessions;
  const { owner, formerOwner, format } = history;
  if (formerOwner === undefined || formerOwner === owner) return undefined;
  const former = await formerSession(store, history, formerOwner);
  if (!former) return undefined;

  const stored = await storedRange(store, former.head, {});
  const incoming = stored.map(({ json, envelope, createdAt }) => ({
    raw: JSON.parse(json),
    envelope: { timestamp: createdAt, ...envelope },
  }));
  const messages = toStored(codecFor(format), "", incoming);
  const [entries, notes] = [await store.entries(former.head), await store.notes(former)];
  const workspace = services.writesNotes ? services.workspace : undefined;
  const record = await store.create({ owner, id: former.id }, { format }, { messages, entries, notes, workspace });
  await sessions.drop(former);
  // Scrubbing the store's files takes too long for a request to wait.
  services.detach(store.forget(former));
  if (services.writesNotes) await eraseNotes(services.workspace, [former]);
  await publishNotes(sessions.get(record), notes);
  return record;
}
