import type { Config } from "../config/schema.ts";
import { IN_MEMORY } from "../store/store.ts";

/** The config for a session that the user has told their agent not to save. It leaves neither messages nor notes. */
export function unsaved(config: Config): Config {
  const { compaction } = config;
  const memoryFlush = { ...compaction.memoryFlush, enabled: false };
  return { ...config, store: IN_MEMORY, compaction: { ...compaction, memoryFlush } };
}
