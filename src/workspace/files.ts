import { hash } from "node:crypto";
import { appendFile, mkdir, readdir, readFile, rename, rm, rmdir, stat, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { SessionKey } from "../store/store.ts";

const DAILY_FILE = /^\d{4}-\d\d-\d\d\.md$/;

/** Ends each note's line. Percent-encoding keeps an id from closing the comment. */
function tagOf({ id, owner }: SessionKey): string {
  const encode = (text: string): string => encodeURIComponent(text.toWellFormed());
  return `<!-- throughline session=${encode(id)} owner=${encode(owner) || "local"} -->`;
}

/** An owner's name may be anything, and may be personal, so a hash of it names the folder. */
function folderOf(workspace: string, owner: string): string {
  return owner ? join(workspace, "memory", "owners", hash("sha256", owner).slice(0, 32)) : join(workspace, "memory");
}

function itemOf(note: string): string {
  return `- ${note.replace(/\s*[\r\n]\s*/g, " ")}`;
}

function localDate(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
  return undefined;
}

// Erasing rewrites a file, so it must not overlap an append.
let queue: Promise<unknown> = Promise.resolve();

function inTurn(work: () => Promise<void>): Promise<void> {
  const result = queue.then(work);
  queue = Promise.allSettled([result]);
  return result;
}

/** Adds notes to the owner's `YYYY-MM-DD.md`. What the file already holds is never touched. */
export function appendNotes(workspace: string, key: SessionKey, notes: readonly string[], time: number): Promise<void> {
  return inTurn(async () => {
    const folder = folderOf(workspace, key.owner);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const path = join(folder, `${localDate(time)}.md`);
    const gap = (await stat(path).catch(unlessMissing))?.size ? "\n" : "";
    const lines = notes.map((note) => `${itemOf(note)} ${tagOf(key)}\n`);
    await appendFile(path, gap + lines.join(""), { mode: 0o600 });
  });
}

/** Replaces a file's bytes with fewer: in one step, or in place if the disk has no room for a copy. */
async function shorten(path: string, bytes: Buffer): Promise<void> {
  try {
    await writeFile(`${path}.tmp`, bytes, { mode: (await stat(path)).mode });
    await rename(`${path}.tmp`, path);
  } catch (error) {
    await rm(`${path}.tmp`, { force: true });
    if (!/^(?:ENOSPC|EDQUOT)$/.test((error as NodeJS.ErrnoException).code ?? "")) throw error;
    await writeFile(path, bytes, { flag: "r+" });
    await truncate(path, bytes.length);
  }
}

async function eraseLines(folder: string, isErased: (line: string) => boolean): Promise<void> {
  const names = (await readdir(folder).catch(unlessMissing)) ?? [];
  for (const path of names.filter((name) => DAILY_FILE.test(name)).map((name) => join(folder, name))) {
    // Latin-1 maps bytes to characters one to one, so lines in any encoding are written back unchanged.
    const lines = (await readFile(path, "latin1")).split("\n");
    const kept = lines.filter((line) => !isErased(line));
    if (kept.length === lines.length) continue;
    if (kept.join("").trim() === "") await rm(path);
    else await shorten(path, Buffer.from(kept.join("\n"), "latin1"));
  }
}

/** Removes the sessions' notes, or only `texts` among them, from the daily files. Every other line stays as it is. */
export function eraseNotes(workspace: string, keys: readonly SessionKey[], texts?: readonly string[]): Promise<void> {
  const tags = new Set(keys.map(tagOf));
  const items = texts && new Set(texts.map((text) => Buffer.from(`${itemOf(text)} `).toString("latin1")));
  const isErased = (line: string): boolean => {
    const tagAt = line.lastIndexOf("<!--");
    return tags.has(line.slice(tagAt).trimEnd()) && (items?.has(line.slice(0, tagAt)) ?? true);
  };
  return inTurn(async () => {
    // Version 0.1.0 wrote every owner's notes to the local owner's files.
    for (const owner of new Set(["", ...keys.map((key) => key.owner)])) {
      const folder = folderOf(workspace, owner);
      await eraseLines(folder, isErased);
      if (owner && (await readdir(folder).catch(unlessMissing))?.length === 0) await rmdir(folder);
    }
  });
}

/** The named sections of the workspace's `AGENTS.md`, each with its heading and subsections. */
export async function agentSections(workspace: string, headings: readonly string[]): Promise<string[]> {
  if (headings.length === 0) return [];
  const bytes = await readFile(join(workspace, "AGENTS.md")).catch(unlessMissing);
  const wanted = new Set(headings.map((heading) => heading.trim().toLowerCase()));
  const sections: string[][] = [];
  let depth = 0;
  let fenced = false;
  for (const line of new TextDecoder().decode(bytes).split(/\r?\n/)) {
    if (/^\s*(?:```|~~~)/.test(line)) fenced = !fenced;
    const [, marks, title = ""] = (!fenced && /^(#{1,6})\s(.*)$/.exec(line)) || [];
    if (marks && marks.length <= depth) depth = 0;
    if (marks && depth === 0 && wanted.has(title.trim().toLowerCase())) {
      depth = marks.length;
      sections.push([]);
    }
    if (depth > 0) sections.at(-1)?.push(line);
  }
  return sections.map((lines) => lines.join("\n").trim());
}
