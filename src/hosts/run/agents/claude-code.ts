import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { ThroughlineError } from "../../../error.ts";
import { type Fields, fieldsOf, listOf, stringOf } from "../../../formats/fields.ts";
import { configFolder, isOn, PLUGIN_ID } from "../../claude-code/client.ts";
import { parseSettings, readSettings } from "../../settings-file.ts";
import { usesOf } from "../arguments.ts";
import type { Launch, Setting } from "../launch.ts";
import { MCP_PATH, pathTo, withoutVersion } from "../paths.ts";
import { foldersUpFrom, untrustedUpstream } from "../project.ts";

const BASE_URL = "ANTHROPIC_BASE_URL";
const OTHER_APIS = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];

/** Its environment, which its settings files override. The last one counts. */
function environment(given: Fields, hasUpstream: boolean): Fields {
  const state = readSettings(join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json"));
  const own = readSettings(join(configFolder(), "settings.json"));
  const here = process.cwd();
  const isTrusted =
    here === homedir() ||
    foldersUpFrom(here).some((path) => fieldsOf(fieldsOf(state.projects)[path]).hasTrustDialogAccepted);
  const project = ["settings.json", "settings.local.json"].map((name) => {
    const path = join(here, ".claude", name);
    const settings = readSettings(path);
    if (!isTrusted && !hasUpstream && fieldsOf(settings.env)[BASE_URL]) throw untrustedUpstream(path, BASE_URL);
    return settings;
  });
  return Object.assign({}, process.env, ...[state, own, ...project, given].map(({ env }) => fieldsOf(env)));
}

/** `--settings` takes JSON or the path of a file. */
function settingsIn(value: string): Fields {
  return parseSettings("--settings", () => (value.trim().startsWith("{") ? value : readFileSync(value, "utf8")));
}

export function claudeCode({ args, upstream, proxy, save }: Setting): Launch {
  // It takes one `--settings`, so ours has to hold the user's.
  const use = usesOf(args, "--settings").at(-1);
  const given = use ? settingsIn(use.value) : {};
  const found = environment(given, upstream !== undefined);
  const otherApi = OTHER_APIS.find((name) => isOn(found, name));
  if (otherApi) {
    const remedy = 'Use "throughline install claude-code", which works with every provider.';
    throw new ThroughlineError("invalid_config", `With ${otherApi}, Claude Code can't use the proxy. ${remedy}`);
  }

  const base = upstream ? withoutVersion(upstream) : stringOf(found[BASE_URL]) || "https://api.anthropic.com";
  const env = {
    [BASE_URL]: proxy.privateUrl + pathTo(base),
    DISABLE_AUTO_COMPACT: "1",
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: "1",
  };
  const permissions = fieldsOf(given.permissions);
  const settings = {
    ...given,
    env: { ...fieldsOf(given.env), ...env },
    // The plugin would store the conversation a second time, and offer recall tools of its own.
    enabledPlugins: { ...fieldsOf(given.enabledPlugins), [PLUGIN_ID]: false },
    permissions: { ...permissions, allow: [...listOf(permissions.allow), "mcp__throughline"] },
  };
  const recall = { type: "http", url: proxy.privateUrl + MCP_PATH, alwaysLoad: true };
  return {
    env,
    args: [
      `--mcp-config=${save("mcp.json", JSON.stringify({ mcpServers: { throughline: recall } }))}`,
      `--settings=${save("settings.json", JSON.stringify(settings))}`,
      ...(use ? args.toSpliced(use.start, use.end - use.start) : args),
    ],
  };
}
