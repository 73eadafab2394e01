import { hash } from "node:crypto";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { Engine } from "../../index.ts";
import type { PluginApi, SessionRef } from "./api.ts";
import { folderOf, isIncognito } from "./engines.ts";
import type { Place } from "./transcript.ts";

/** How far a session was followed, so that the next turn reads only what is new. Its reader checks that it holds. */
export interface Bookmark {
  readonly place: Place;
  readonly id: string;
  readonly stored: number;
  /** Messages before `place` that were waiting for their turn. */
  readonly waiting: readonly unknown[];
  readonly model?: string;
}

const SAVED = z.object({
  place: z.object({ cursor: z.string(), lastId: z.unknown() }),
  id: z.string(),
  stored: z.number(),
  waiting: z.tuple([]),
  model: z.string().optional(),
});

const MOST_HELD = 1_000;
/** A shorter transcript is soon read again, and isn't worth a file. */
const LEAST_SAVED = 200;

interface Held {
  readonly engine: Engine;
  /** Missing while it is in use, or if it no longer holds. */
  readonly mark?: Bookmark;
  /** The cursor that was last written to the file. */
  readonly saved?: string;
}

const held = new LRUCache<string, Held>({ max: MOST_HELD });

function fileOf(api: PluginApi, { sessionKey, sessionId }: SessionRef): string {
  return join(folderOf(api), "bookmarks", `${hash("sha256", JSON.stringify([sessionKey, sessionId]))}.json`);
}

/** Nothing else in this engine can go on from it until it is put back. After a start it comes from its file, if that can be read. */
export async function takeBookmark(api: PluginApi, engine: Engine, ref: SessionRef): Promise<Bookmark | undefined> {
  const file = fileOf(api, ref);
  const known = held.get(file);
  held.set(file, { engine, saved: known?.saved });
  if (known?.engine === engine) return known.mark;
  return readFile(file, "utf8")
    .then((text) => SAVED.parse(JSON.parse(text)))
    .catch(() => undefined);
}

/** The file holds no text of the chat, so one with a waiting message stays in memory. Losing it costs only time. */
export async function putBookmark(api: PluginApi, engine: Engine, ref: SessionRef, mark: Bookmark): Promise<void> {
  const file = fileOf(api, ref);
  let saved = held.peek(file)?.saved;
  if (mark.stored >= LEAST_SAVED && mark.waiting.length === 0 && mark.place.cursor !== saved && !isIncognito(ref)) {
    if (saved === undefined) await Promise.allSettled([mkdir(dirname(file), { recursive: true, mode: 0o700 })]);
    await Promise.allSettled([writeFile(file, JSON.stringify(mark), { mode: 0o600 })]);
    saved = mark.place.cursor;
  }
  held.set(file, { engine, mark, saved });
}

export async function dropBookmark(api: PluginApi, ref: SessionRef): Promise<void> {
  const file = fileOf(api, ref);
  held.delete(file);
  await rm(file, { force: true });
}
