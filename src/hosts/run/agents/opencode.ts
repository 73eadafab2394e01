import { ThroughlineError } from "../../../error.ts";
import { listOf } from "../../../formats/fields.ts";
import { parseSettings } from "../../settings-file.ts";
import type { Launch, Setting } from "../launch.ts";
import { withoutVersion } from "../paths.ts";
import type { PluginOptions } from "./opencode-plugin.ts";

/** The user can change provider at any time, so a plugin redirects each request as it is made. */
export function openCode({ args, upstream, proxy }: Setting): Launch {
  if (args.includes("--pure")) {
    throw new ThroughlineError(
      "invalid_input",
      "--pure keeps OpenCode from loading Throughline's plugin. Leave it out.",
    );
  }
  const given = parseSettings("OPENCODE_CONFIG_CONTENT", () => process.env.OPENCODE_CONFIG_CONTENT ?? "");
  const options: PluginOptions = { proxy: proxy.privateUrl, upstream: upstream && withoutVersion(upstream) };
  const plugin = [new URL("./opencode-plugin.js", import.meta.url).href, options];
  const config = { ...given, plugin: [...listOf(given.plugin), plugin] };
  return { args, env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) } };
}
