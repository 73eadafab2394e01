import { setImmediate } from "node:timers/promises";
import { defaultWorkspace } from "../config/paths.ts";
import { idInFormat, withoutFormat } from "../log/session-ids.ts";
import { type Forgotten, idsByOwner, type SessionKey, type Store } from "../store/store.ts";
import { eraseNotes } from "../workspace/files.ts";
import { withSplitSessions } from "./split-sessions.ts";

export { listSessions, type SessionFilter, type SessionSummary } from "./list-sessions.ts";

export interface ForgetOptions {
  /** The engine's own workspace, if it has one. Those that the store remembers are searched as well. */
  readonly workspace?: string;
  /** Leaves the notes' files alone. */
  readonly keepFiles?: boolean;
  /** Erases just those of the given sessions that haven't changed since then. */
  readonly updatedBefore?: number;
  /** Stops a session's background work. */
  readonly drop: (key: SessionKey) => Promise<void>;
}

export interface ForgetResult extends Forgotten {
  /** The sessions that were erased. */
  readonly sessions: SessionKey[];
  /** The sessions that still hold some of their messages: a branch, its origin, or a chat that opened alike. */
  readonly heldBy: SessionKey[];
  /** The sessions that are left under their ids, as `ID/NAME`. Those of sub-agents may repeat the user's words. */
  readonly nested: SessionKey[];
}

async function conversationsOf(store: Store, keys: readonly SessionKey[]): Promise<SessionKey[]> {
  const all: SessionKey[] = [];
  for (const [owner, given] of idsByOwner(keys)) {
    const ids = new Set(given);
    for (const named of new Set(given.map(withoutFormat))) {
      const moved = (await store.sessions({ owner, under: named })).filter(
        ({ id, format }) => id === idInFormat(named, format),
      );
      for (const { id } of moved) ids.add(id).add(named);
    }
    for (const id of await withSplitSessions(store, owner, [...ids])) all.push({ owner, id });
  }
  return all;
}

async function eraseNoteFiles(store: Store, keys: readonly SessionKey[], own: string | undefined): Promise<void> {
  if (own !== undefined) await eraseNotes(own, keys);
  const folders = new Set<string>();
  const texts: string[] = [];
  for (const key of keys) {
    for (const { text } of await store.notes(key)) texts.push(text);
    for (const folder of await store.workspaces(key)) folders.add(folder);
  }
  if (texts.length === 0) return;
  // Schema 1 didn't say where notes went. Another store may use the same folder and ids, so the texts must match too.
  folders.add(defaultWorkspace());
  for (const folder of folders) if (folder !== own) await eraseNotes(folder, keys, texts);
}

/** Erases conversations for good. The files go first, because only the store knows where they are. */
export async function forget(store: Store, keys: readonly SessionKey[], options: ForgetOptions): Promise<ForgetResult> {
  const { workspace, keepFiles, updatedBefore, drop } = options;
  const wanted = updatedBefore === undefined ? await conversationsOf(store, keys) : keys;
  const due: SessionKey[] = [];
  const absent: SessionKey[] = [];
  for (const { owner, id } of wanted) {
    const record = await store.session({ owner, id });
    if (record && record.updatedAt >= (updatedBefore ?? Infinity)) continue;
    await drop({ owner, id });
    (record ? due : absent).push({ owner, id });
    await setImmediate();
  }
  if (!keepFiles) await eraseNoteFiles(store, [...due, ...absent], workspace);
  const heldBy = await store.relatives(due);
  const counts = await store.forget(due, { updatedBefore });
  const sessions: SessionKey[] = [];
  for (const key of due) if (updatedBefore === undefined || !(await store.session(key))) sessions.push(key);
  const nested: SessionKey[] = [];
  for (const { owner, id: under } of sessions)
    for (const { id } of await store.sessions({ owner, under })) nested.push({ owner, id });
  return { ...counts, sessions, heldBy, nested };
}
