import type { Client } from "./client.ts";

/** It compacts by itself at nine tenths of the window in its own catalog, which is 272,000 for most models. */
const WINDOW = 244_000;
const REQUEST_KIND = /"request_kind": *"(\w+)"/;

/** `session-id` would not do, since sub-agents share it. */
export const codex: Client = (header) => {
  const session = header("thread-id");
  const metadata = header("x-codex-turn-metadata");
  if (!session || !metadata) return undefined;
  return {
    session,
    isSubAgent: header("x-openai-subagent") !== "",
    isSideCall: (REQUEST_KIND.exec(metadata)?.[1] ?? "turn") !== "turn",
    window: WINDOW,
  };
};
