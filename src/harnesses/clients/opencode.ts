import type { Client } from "./client.ts";

/** The plugin of `throughline run` sends this, with the limit in OpenCode's catalog. */
export const WINDOW_HEADER = "x-throughline-client-window";

export const openCode: Client = (header) => {
  const session = header("x-opencode-session-id");
  if (!session) return undefined;
  const window = Number(header(WINDOW_HEADER));
  return { session, window: Number.isSafeInteger(window) && window >= 512 ? window : undefined };
};
