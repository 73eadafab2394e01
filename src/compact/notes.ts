import { messageOf } from "../error.ts";
import type { Change } from "../log/log.ts";
import type { State } from "../log/state.ts";
import type { Services } from "../services/services.ts";
import type { Note } from "../store/store.ts";
import { appendNotes } from "../workspace/files.ts";
import type { Source } from "./plan.ts";

/** With no model of its own and no provider in between, the flush costs no call: the summary brings the notes. */
export function notesComeWithSummary({ config, extensions }: Services): boolean {
  const { enabled, model } = config.compaction.memoryFlush;
  return enabled && model === undefined && extensions.provider() === undefined;
}

/** The part of a write that adds those of the notes which are new. A model wrote them from the messages to `through`. */
export async function newNotes(
  { services, log }: Source,
  state: State,
  { texts, through }: { readonly texts: readonly string[]; readonly through: number },
): Promise<Pick<Change, "notes" | "workspace">> {
  if (texts.length === 0) return {};
  const known = new Set((await log.notes(state)).map((note) => note.text));
  const tip = { seq: through, hash: await log.hashAt(state, through) };
  const notes = texts.filter((text) => !known.has(text)).map((text) => ({ text, tip, createdAt: services.now() }));
  return { notes, workspace: services.writesNotes ? services.workspace : undefined };
}

/** Copies notes that the store already holds to the workspace. A folder that can't be written fails no turn. */
export async function publishNotes({ services, log }: Source, notes: readonly Note[] = []): Promise<void> {
  if (notes.length === 0 || !services.writesNotes) return;
  const texts = notes.map((note) => note.text);
  await appendNotes(services.workspace, log.key, texts, services.now()).catch((error: unknown) =>
    services.report({ type: "flush-failed", session: log.key, reason: messageOf(error) }),
  );
}
