import {
  createReadStream,
  fstatSync,
  mkdtempSync,
  openSync,
  readSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { open, readFile, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, ThroughlineError } from "../error.ts";
import { inputError, tooLarge } from "./errors.ts";

export const MIB = 1024 * 1024;
const MAX_BYTES = 4096 * MIB;

/** Up to this size an input is held in memory, and each of its lines is parsed only once. */
export const SMALL_BYTES = 16 * MIB;

/** The bytes that a file or pipe had when it was opened, which can be read any number of times. */
export interface Input {
  readonly name: string;
  readonly size: number;
  readonly stats: Stats;
  read(start: number, end: number): Promise<Buffer>;
}

export function mayBeJson(head: Buffer): boolean {
  return /^([[{]|$)/.test(head.toString().trimStart());
}

const isZstd = (head: Buffer): boolean => head.toString("hex", 0, 4) === "28b52ffd";

function inMemory(name: string, stats: Stats, bytes: Buffer): Input {
  return { name, stats, size: bytes.length, read: async (start, end) => bytes.subarray(start, end) };
}

/** Holds no descriptor between reads, so there is nothing to close. An agent may go on appending meanwhile. */
function onDisk(path: string, name: string, stats: Stats): Input {
  async function read(start: number, end: number): Promise<Buffer> {
    const handle = await open(path).catch((error) => Promise.reject(unreadable(name, error)));
    try {
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(end - start), 0, end - start, start);
      if (bytesRead === buffer.length && (await handle.stat()).ino === stats.ino) return buffer;
      throw inputError({ file: name }, "the file was rewritten while it was being read. Try again.");
    } finally {
      await handle.close();
    }
  }
  return { name, stats, size: stats.size, read };
}

/** A file with no name, which the system frees when the process ends, however it ends. */
function anonymousFile(): number {
  const folder = mkdtempSync(join(tmpdir(), "throughline-"));
  const descriptor = openSync(join(folder, "input"), "w+", 0o600);
  rmSync(folder, { recursive: true });
  return descriptor;
}

/** Takes in what can be read only once. Past the small size it goes to a temporary file. */
export async function spooled(
  name: string,
  stats: Stats,
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
): Promise<Input> {
  const held: Buffer[] = [];
  let spool: number | undefined;
  let size = 0;
  for await (const chunk of chunks) {
    held.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) throw tooLarge({ file: name }, "the input", "4 GiB");
    if (size <= SMALL_BYTES) continue;
    if (spool === undefined) {
      // What is held is enough to say what is wrong, and the rest may never end.
      const head = Buffer.concat(held, 4096);
      if (!mayBeJson(head) && !isZstd(head)) break;
      spool = anonymousFile();
    }
    for (const piece of held.splice(0)) writeFileSync(spool, piece);
  }
  if (spool === undefined) return inMemory(name, stats, Buffer.concat(held));
  const descriptor = spool;
  async function read(start: number, end: number): Promise<Buffer> {
    const buffer = Buffer.allocUnsafe(end - start);
    return buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, start));
  }
  return { name, stats, size, read };
}

function unreadable(file: string, error: unknown): ThroughlineError {
  if (error instanceof ThroughlineError) return error;
  const { code } = error as NodeJS.ErrnoException;
  if (code === "ENOENT" || code === "ENOTDIR")
    return inputError({ file }, "no such file. Check the path.", "not_found", error);
  return inputError(
    { file },
    `can't be read (${messageOf(error)}). Check the path and its permissions.`,
    "invalid_input",
    error,
  );
}

async function openBytes(path: string): Promise<Input> {
  const name = path === "-" ? "standard input" : path;
  try {
    const stats = path === "-" ? fstatSync(0) : await stat(path);
    if (stats.isDirectory()) throw inputError({ file: name }, "this is a folder. Name one of the files in it.");
    if (path === "-") return await spooled(name, stats, process.stdin);
    if (!stats.isFile()) return await spooled(name, stats, createReadStream(path));
    return stats.size <= SMALL_BYTES ? inMemory(name, stats, await readFile(path)) : onDisk(path, name, stats);
  } catch (error) {
    throw unreadable(name, error);
  }
}

/** `-` is standard input. A zstd file, as Codex makes of an old log, reads as what it holds. */
export async function openInput(path: string): Promise<Input> {
  const input = await openBytes(path);
  if (!isZstd(await input.read(0, Math.min(input.size, 4)))) return input;
  const { decompressed } = await import("./zstd.ts");
  return spooled(input.name, input.stats, decompressed(input));
}

export function checkSize(input: Input): void {
  if (input.size > MAX_BYTES) throw tooLarge({ file: input.name }, "the file", "4 GiB");
}
