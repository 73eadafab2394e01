import { randomBytes } from "node:crypto";
import { appendFileSync, statfsSync, statSync, truncateSync } from "node:fs";

// Deleting rows writes to the log before it frees anything. So a file beside the store holds space for that.

/** What it takes to open a store and log an ordinary turn. */
const WORKING_BYTES = 128 * 1024;
const BASE_BYTES = 4 * 2 ** 20;

const reserveOf = (path: string): string => `${path}-reserve`;
const heldFor = (path: string): number => statSync(reserveOf(path), { throwIfNoEntry: false })?.size ?? 0;

/** Negative on a disk that is as good as full. Some file systems give no size. */
export function spareBytes(path: string): number {
  const { blocks, bavail, bsize } = statfsSync(path);
  return blocks > 0 ? bavail * bsize - WORKING_BYTES : Infinity;
}

/** The reserve of a store without large messages. The log is checkpointed at this size, which may take as much again. */
export function baseReserve(path: string): number {
  const { blocks, bsize } = statfsSync(path);
  return Math.min(BASE_BYTES, (blocks * bsize) / 4 || BASE_BYTES);
}

/** Holds `bytes`, or as many as leave room to open the store and then write to it. */
export function setReserve(path: string, bytes: number): void {
  const held = heldFor(path);
  const size = Math.floor(Math.max(0, Math.min(bytes, held + spareBytes(path) - WORKING_BYTES)));
  if (size < held) truncateSync(reserveOf(path), size);
  // Zeros would take no space on a file system that compresses.
  if (size > held) appendFileSync(reserveOf(path), randomBytes(size - held), { mode: 0o600 });
}

/** Even reading a store makes files beside it. */
export function makeRoomToOpen(path: string): void {
  try {
    setReserve(path, heldFor(path));
  } catch {
    // The disk is read-only or out of reach, which opening the store will explain.
  }
}
