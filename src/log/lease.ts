import { setTimeout as sleep } from "node:timers/promises";
import type { Lease } from "../store/store.ts";
import { releaseIfUnattended } from "../unattended.ts";
import type { StoredLog } from "./stored-log.ts";

/** How long a dead process can keep others from compacting its session. */
const LEASE_MILLISECONDS = 10_000;
const POLL_MILLISECONDS = 100;

/** Waits for the right to compact a session, keeps it while `work` runs, and gives it up on every path. */
export async function withLease<T>(
  { store, key }: StoredLog,
  { signal, onError }: { readonly signal: AbortSignal; readonly onError: (error: unknown) => void },
  work: (lease: Lease) => Promise<T>,
): Promise<T> {
  let lease = await store.lease(key, LEASE_MILLISECONDS);
  while (!lease) {
    await sleep(POLL_MILLISECONDS, undefined, { signal });
    lease = await store.lease(key, LEASE_MILLISECONDS);
  }
  const held = lease;
  // A failure needs only a warning: an unrenewed lease lapses, and the store refuses a write under one that was taken over.
  let renewing: Promise<unknown> | undefined;
  const renewal = setInterval(() => {
    renewing = store.lease(key, LEASE_MILLISECONDS, held).catch(onError);
  }, LEASE_MILLISECONDS / 3);
  releaseIfUnattended(renewal);
  try {
    return await work(held);
  } finally {
    clearInterval(renewal);
    await renewing;
    await store.release(key, held).catch(onError);
  }
}
