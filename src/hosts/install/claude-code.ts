import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { fieldsOf } from "../../formats/fields.ts";
import { RECALL_TOOLS } from "../../recall/tools.ts";
import { configFolder, isOn, PLUGIN_ID } from "../claude-code/client.ts";
import type { Installed } from "../claude-code/plugin/protocol.ts";
import { readSettings } from "../settings-file.ts";
import { parametersOf } from "../tool-parameters.ts";
import { VERSION } from "../version.ts";
import type { Plugin } from "./plugin.ts";

const MODULES = ["hooks.js", "channel.js", "protocol.js"];
const BUILT_IN = "Claude Code is compacting by itself, without Throughline. Run throughline doctor to see why.";
const SWITCHES = ["DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"];

const built = (path: string): string => fileURLToPath(new URL(`../claude-code/${path}`, import.meta.url));
const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** What the hooks module is told about this installation. */
function installedWith(config: string | undefined): Installed {
  return {
    argv: [process.execPath, built("main.js"), ...(config ? [config] : [])],
    tools: RECALL_TOOLS.map((tool) => ({
      name: tool.name,
      description: tool.description,
      inputSchema: parametersOf(tool),
    })),
  };
}

export const claudeCodePlugin: Plugin = {
  folder: () => join(configFolder(), "skills", "throughline"),

  async files(config) {
    const modules = MODULES.map(async (name) => [`hooks/${name}`, await readFile(built(`plugin/${name}`), "utf8")]);
    // A command hook runs only before the built-in compaction, and also where function hooks are off or unknown.
    const notice = { type: "command", command: `echo '${JSON.stringify({ systemMessage: BUILT_IN })}'` };
    const description = "Compaction that keeps what must be exact, and can always get a detail back";
    return {
      ".claude-plugin/plugin.json": json({ name: "throughline", version: VERSION, description }),
      "hooks/hooks.json": json({ modules: ["./hooks.js"], hooks: { PreCompact: [{ hooks: [notice] }] } }),
      "throughline.json": json(installedWith(config)),
      ...Object.fromEntries(await Promise.all(modules)),
    };
  },

  async obstacles() {
    const file = join(configFolder(), "settings.json");
    const { enabledPlugins, disableAllHooks, autoCompactEnabled, env } = readSettings(file);
    const variables = { ...process.env, ...fieldsOf(env) };
    return [
      fieldsOf(enabledPlugins)[PLUGIN_ID] === false && `The plugin is disabled. Run: claude plugin enable ${PLUGIN_ID}`,
      disableAllHooks === true && `Hooks are off. Take disableAllHooks out of ${file}.`,
      autoCompactEnabled === false && "Automatic compaction is off, and ours with it. Turn it on in /config.",
      ...SWITCHES.filter((name) => isOn(variables, name)).map(
        (name) => `${name} turns our compaction off too. Unset it.`,
      ),
    ].filter((obstacle) => obstacle !== false);
  },
};
