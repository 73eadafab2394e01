import { randomBytes } from "node:crypto";
import type { Boundary, Clip, Prune } from "./entry.ts";

// A handle stands for the first so many messages of one history, and never for more. Whoever is shown it has sent
// those messages, so it can be shared by branches, and by strangers who sent the same, without any of them gaining.

export const HANDLE = /rh_[\da-f]{24}/;

/** Undefined unless the agent's tools need one. */
export function newHandle(recall: Boundary["recall"]): string | undefined {
  return typeof recall === "object" ? `rh_${randomBytes(12).toString("hex")}` : undefined;
}

/** The boundary for an agent with these tools. Each note has its own handle, since an edit may part it from the rest. */
export function withRecall(boundary: Boundary, recall: Boundary["recall"] = false): Boundary {
  if (typeof recall === "boolean") return { ...boundary, recall };
  const withHandle = <T extends Clip | Prune>(gap: T): T => ({ ...gap, handle: gap.handle ?? newHandle(recall) });
  return { ...boundary, recall, clips: boundary.clips.map(withHandle), prunes: boundary.prunes.map(withHandle) };
}
