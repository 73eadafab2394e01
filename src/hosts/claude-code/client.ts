import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Fields } from "../../formats/fields.ts";

/** What Claude Code calls the plugin that `install` writes. */
export const PLUGIN_ID = "throughline@skills-dir";

/** The folder of the user's own settings. */
export function configFolder(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"));
}

/** Whether Claude Code takes this variable to be switched on. */
export function isOn(variables: Fields, name: string): boolean {
  return /^(?:1|true|yes|on)$/i.test(String(variables[name]));
}

/** Whether Claude Code keeps no transcript when it is started with these. */
export function savesNothing(args: readonly string[], variables: Fields): boolean {
  return args.includes("--no-session-persistence") || isOn(variables, "CLAUDE_CODE_SKIP_PROMPT_HISTORY");
}
