import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { type Fingerprint, MOST_KNOWN } from "../../secrets/known.ts";

// A checkpoint can't carry its secrets' fingerprints, since whoever reads it could try passwords against them. With
// no store to hold them, the process does, for the checkpoints that it has lately handed out.

const byCheckpoint = new LRUCache<string, readonly Fingerprint[]>({
  maxSize: 100_000,
  sizeCalculation: (secrets) => secrets.length,
});

export function secretsBehind(checkpoint: string): readonly Fingerprint[] | undefined {
  return byCheckpoint.get(hash("sha256", checkpoint));
}

/** Conversations that differ only in their secrets have the same checkpoint, so it stands for those of both. */
export function rememberSecrets(checkpoint: string, secrets: readonly Fingerprint[] = []): void {
  if (secrets.length === 0) return;
  const all = new Map([...(secretsBehind(checkpoint) ?? []), ...secrets].map((secret) => [secret.join(), secret]));
  byCheckpoint.set(hash("sha256", checkpoint), [...all.values()].slice(-MOST_KNOWN));
}
