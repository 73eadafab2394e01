import { homedir } from "node:os";
import { join } from "node:path";
import { resolvePath } from "../../config/paths.ts";
import { listOf } from "../../formats/fields.ts";
import { readSettings } from "../settings-file.ts";
import type { Plugin } from "./plugin.ts";

const EXTENSION = new URL("../pi/extension.js", import.meta.url).href;

const home = (): string =>
  resolvePath(process.env.PI_CODING_AGENT_DIR || join(homedir(), ".pi", "agent"), process.cwd());

/** pi won't start with an extension that fails to load, as this one would once the package is removed. */
const loader = (config: string | undefined): string => `// Written by \`throughline install pi\`.
import * as library from "@earendil-works/pi-coding-agent";

export default async function (pi) {
  try {
    const { extend } = await import(${JSON.stringify(EXTENSION)});
    extend({ pi, library, config: ${JSON.stringify(config)} });
  } catch (error) {
    const warning = "Throughline didn't load, so pi compacts by itself. Run throughline doctor. " + error.message;
    pi.on("session_start", (_, { hasUI, ui }) => (hasUI ? ui.notify(warning, "warning") : console.error(warning)));
  }
}
`;

export const piPlugin: Plugin = {
  folder: () => join(home(), "extensions", "throughline"),
  files: async (config) => ({ "index.js": loader(config) }),
  async obstacles() {
    const { extensions } = readSettings(join(home(), "settings.json"));
    const isOff = listOf(extensions).some((entry) => /^[-!].*\bextensions[/\\]throughline\b/.test(String(entry)));
    return isOff ? ["The extension is disabled. Turn it on with: pi config"] : [];
  },
};
