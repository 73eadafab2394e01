import { fdatasync, fstatSync, openSync, read, readSync, writeSync } from "node:fs";
import { promisify } from "node:util";
import { fileAt } from "./sqlite-connection.ts";

// When SQLite rebalances a b-tree, copies of the rows that it moved can stay in the unallocated middle of a page.
// `secure_delete` misses them, and no statement short of VACUUM reaches them. The layout is that of
// https://sqlite.org/fileformat2.html; SQLite never reads the bytes that are zeroed here.

const HEADER_BYTES: Readonly<Record<number, number>> = { 2: 12, 5: 12, 10: 8, 13: 8 };
const CHUNK_BYTES = 2 ** 20;
/** The page here holds locks and no data, and Windows refuses to read it. */
const LOCK_OFFSET = 2 ** 30;
const ZEROS = Buffer.alloc(2 ** 16);

/** In a longer file, an overflow page can begin with the same byte as a b-tree page. */
export const MOST_PAGES = 2 ** 25 - 2 ** 20;

/** Never closed: closing any descriptor of a file drops all the locks that this process's connections hold on it. */
const descriptors = new Map<string, number>();

/** The unallocated bytes in the b-tree pages of a database file. Pages are named by their offsets. */
export class Gaps {
  readonly file: string;
  readonly #descriptor: number;
  readonly #pageBytes: number;
  /** Pages from one pointer map to the next, or 0 if the file has none. */
  readonly #mapPeriod: number;

  constructor(path: string) {
    this.file = fileAt(path);
    this.#descriptor = descriptors.get(this.file) ?? openSync(path, "r+");
    descriptors.set(this.file, this.#descriptor);
    const header = Buffer.alloc(100);
    readSync(this.#descriptor, header, 0, header.length, 0);
    this.#pageBytes = header.readUInt16BE(16) === 1 ? 2 ** 16 : header.readUInt16BE(16);
    this.#mapPeriod = header.readUInt32BE(52) ? Math.floor((this.#pageBytes - header.readUInt8(20)) / 5) + 1 : 0;
  }

  /** The pages whose gap isn't blank. It takes no lock, so `wipe` looks at each again. */
  async find(): Promise<number[]> {
    const found: number[] = [];
    const chunk = Buffer.alloc(CHUNK_BYTES);
    for (let base = 0; base < fstatSync(this.#descriptor).size; base += CHUNK_BYTES) {
      const skip = base === 0 || base === LOCK_OFFSET ? this.#pageBytes : 0;
      const { bytesRead } = await promisify(read)(this.#descriptor, chunk, skip, CHUNK_BYTES - skip, base + skip);
      for (let at = skip; at + this.#pageBytes <= skip + bytesRead; at += this.#pageBytes) {
        if (this.#leftovers(chunk.subarray(at, at + this.#pageBytes), base + at)) found.push(base + at);
      }
    }
    return found;
  }

  /** The caller must hold the write lock with the log empty, so that nothing else can write to the file. */
  wipe(offsets: readonly number[]): void {
    const page = Buffer.alloc(this.#pageBytes);
    for (const offset of offsets) {
      const gap =
        readSync(this.#descriptor, page, 0, page.length, offset) === page.length && this.#leftovers(page, offset);
      if (gap) writeSync(this.#descriptor, ZEROS, 0, gap.end - gap.start, offset + gap.start);
    }
  }

  sync(): Promise<void> {
    return promisify(fdatasync)(this.#descriptor);
  }

  #leftovers(page: Buffer, offset: number): { start: number; end: number } | undefined {
    const header = HEADER_BYTES[page.readUInt8(0)];
    if (!header || this.#isPointerMap(offset)) return undefined;
    const start = header + 2 * page.readUInt16BE(3);
    const end = page.readUInt16BE(5) || 2 ** 16;
    if (start >= end || end > page.length) return undefined;
    return page.compare(ZEROS, 0, end - start, start, end) === 0 ? undefined : { start, end };
  }

  /** A map that would fall on the page of the locks is on the next one. */
  #isPointerMap(offset: number): boolean {
    const fallsOn = (at: number): boolean => this.#mapPeriod > 0 && (at / this.#pageBytes - 1) % this.#mapPeriod === 0;
    return fallsOn(offset) || (offset === LOCK_OFFSET + this.#pageBytes && fallsOn(LOCK_OFFSET));
  }
}
