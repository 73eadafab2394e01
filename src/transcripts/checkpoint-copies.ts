import { createReadStream, existsSync } from "node:fs";
import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, ThroughlineError } from "../error.ts";
import { sqlite } from "../sqlite.ts";

const COPY = /^.+(\.checkpoint\.[\w-]{1,64})\.jsonl$/;
const REFERENCE = /\.checkpoint\.[\w-]{1,64}/g;
const LONGEST_REFERENCE = 80;
const UUID_AT_END = /\.[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
const SESSION_HEADER = /"type"\s*:\s*"session"/;

/** OpenClaw ends a copy's name with a UUID. Any other file has to be a session log, and not just named like one. */
async function isCopy(path: string, mark: string): Promise<boolean> {
  if (UUID_AT_END.test(mark)) return true;
  for await (const head of createReadStream(path, { encoding: "utf8", end: 4096 })) return SESSION_HEADER.test(head);
  return false;
}

function* databaseEntries(path: string): Generator<string> {
  const database = new (sqlite().DatabaseSync)(path, { readOnly: true });
  try {
    database.exec("pragma busy_timeout = 5000");
    if (!database.prepare("select 1 from sqlite_master where name = 'session_nodes'").get()) return;
    for (const row of database.prepare("select entry_json from session_nodes").all()) yield String(row.entry_json);
  } finally {
    database.close();
  }
}

async function* textOf(path: string): AsyncGenerator<string> {
  if (path.endsWith(".sqlite")) return yield* databaseEntries(path);
  // An index that is damaged or half written may have lost the very references that matter.
  if (path.endsWith("sessions.json")) JSON.parse(new TextDecoder().decode(await readFile(path)));
  let tail = "";
  for await (const chunk of createReadStream(path, "latin1")) {
    yield tail + chunk;
    tail = chunk.slice(-LONGEST_REFERENCE);
  }
}

async function marksIn(path: string): Promise<Set<string>> {
  const marks = new Set<string>();
  if (!existsSync(path) || !(await stat(path)).isFile()) return marks;
  for await (const text of textOf(path)) for (const [mark] of text.matchAll(REFERENCE)) marks.add(mark);
  return marks;
}

function failure(file: string, what = "can't be read, so nothing was removed"): (cause: unknown) => never {
  return (cause) => {
    const message = `${file} ${what} (${messageOf(cause)}). Check it, and try again.`;
    throw new ThroughlineError("invalid_input", message, { cause, details: { file } });
  };
}

async function unusedCopies(folder: string): Promise<string[]> {
  const copies = new Map<string, string[]>();
  const referrers = [join(folder, "..", "agent", "openclaw-agent.sqlite")];
  for (const file of await readdir(folder, { withFileTypes: true }).catch(failure(folder))) {
    const path = join(folder, file.name);
    const mark = file.isFile() ? COPY.exec(file.name)?.[1] : undefined;
    if (mark && (await isCopy(path, mark).catch(failure(path)))) copies.set(mark, [...(copies.get(mark) ?? []), path]);
    else referrers.push(path);
  }
  // The list grows as it is read: a copy that stays keeps those that it refers to.
  for (const path of referrers) {
    if (copies.size === 0) break;
    for (const mark of await marksIn(path).catch(failure(path))) {
      referrers.push(...(copies.get(mark) ?? []));
      copies.delete(mark);
    }
  }
  return [...copies.values()].flat().sort();
}

/**
 * Removes the `*.checkpoint.*.jsonl` copies that older versions of OpenClaw left in a sessions folder, unless another
 * file there or the agent's database names them. Returns their paths. If a file can't be read, nothing is removed.
 */
export async function removeCheckpointCopies(
  folder: string,
  { dryRun }: { readonly dryRun?: boolean } = {},
): Promise<string[]> {
  const unused = await unusedCopies(folder);
  for (const path of dryRun ? [] : unused) await rm(path, { force: true }).catch(failure(path, "can't be removed"));
  return unused;
}
