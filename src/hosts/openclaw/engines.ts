import { join } from "node:path";
import { resolvePath } from "../../config/paths.ts";
import { createEngine, type Engine } from "../../session/engine.ts";
import { IN_MEMORY } from "../../store/store.ts";
import type { PluginApi, SessionRef } from "./api.ts";
import { loggerOf } from "./log.ts";
import type { Settings } from "./settings.ts";

/** OpenClaw builds a context engine for every turn, but a summary in the background has to outlive that turn. */
const engines = new Map<string, Promise<Engine>>();

/** OpenClaw promises that nothing of such a chat reaches the disk. */
export const isIncognito = ({ sessionKey = "" }: SessionRef): boolean =>
  /^agent:[^:]+:[^:]+:incognito-/i.test(sessionKey);

export const folderOf = (api: PluginApi): string => join(api.runtime.state.resolveStateDir(), "throughline");

function storeOf(folder: string, { config: { store = "throughline.sqlite" } }: Settings): string {
  return store === IN_MEMORY || store.includes("://") ? store : resolvePath(store, folder);
}

/** This process's engine for these settings. One for settings since changed goes on until it is closed with the rest. */
export function engineFor(api: PluginApi, settings: Settings, ref: SessionRef): Promise<Engine> {
  const folder = folderOf(api);
  const store = isIncognito(ref) ? IN_MEMORY : storeOf(folder, settings);
  const config = { ...settings.config, store, workspace: folder };
  const key = JSON.stringify(config);
  const engine =
    engines.get(key) ??
    createEngine({ config, logger: loggerOf(api) }).catch((error: unknown) => {
      engines.delete(key);
      throw error;
    });
  engines.set(key, engine);
  return engine;
}

export async function closeEngines(): Promise<void> {
  const open = [...engines.values()];
  engines.clear();
  // One that failed to open has told its caller so.
  for (const opened of await Promise.allSettled(open)) if (opened.status === "fulfilled") await opened.value.close();
}
