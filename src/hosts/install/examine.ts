import { loadConfig } from "../../config/load.ts";
import { messageOf } from "../../error.ts";
import { createEngine } from "../../session/engine.ts";
import { type Client, versionOf } from "./clients.ts";
import { isCurrent, receiptOf } from "./installation.ts";
import type { Plugin } from "./plugin.ts";

export interface Finding {
  readonly client: string;
  /** Missing if the client isn't on the PATH. */
  readonly version?: string;
  /** `ready`: it takes no plugin, and works through `throughline run`. */
  readonly state: "active" | "needs attention" | "not installed" | "ready" | "not found";
  /** The plugin's folder, if it is installed. */
  readonly folder?: string;
  /** What is wrong, and what to do about it. */
  readonly problems: readonly string[];
}

async function checkEngine(config: string | undefined): Promise<string[]> {
  const engine = await createEngine({ config: await loadConfig(config) });
  await engine.ready().finally(() => engine.close());
  return engine.config.compaction.enabled ? [] : ["The config turns automatic compaction off. Set compaction.enabled."];
}

async function problemsOf({ id }: Client, plugin: Plugin): Promise<string[] | undefined> {
  const receipt = receiptOf(plugin);
  if (!receipt) return undefined;
  const stale = `It is damaged, or was written by another Throughline or Node. Run: throughline install ${id}`;
  const checks = [
    isCurrent(plugin, receipt).then((is) => (is ? [] : [stale])),
    plugin.obstacles(),
    checkEngine(receipt.config),
  ];
  return (await Promise.all(checks.map((check) => check.catch((error: unknown) => [messageOf(error)])))).flat();
}

export async function examine(client: Client): Promise<Finding> {
  const { id, name, tested, plugin } = client;
  const [version, found] = await Promise.all([
    versionOf(client),
    plugin && problemsOf(client, plugin).catch((error: unknown) => [messageOf(error)]),
  ]);
  if (!plugin || !found) {
    return { client: id, version, state: !version ? "not found" : plugin ? "not installed" : "ready", problems: [] };
  }
  const isOld = version !== undefined && version.localeCompare(tested, "en", { numeric: true }) < 0;
  const old = `${name} ${version} may be too old for the plugin, and then compacts by itself. Update it to ${tested} or later.`;
  const problems = [...(isOld ? [old] : []), ...found];
  const state = problems.length > 0 ? "needs attention" : version ? "active" : "not found";
  return { client: id, version, state, folder: plugin.folder(), problems };
}

/** A line for the client, and one for each problem. */
export function describeFinding({ id, name, command }: Client, { version, state, folder, problems }: Finding): string {
  const states = {
    active: `active, from ${folder}`,
    "needs attention": `installed in ${folder}, but:`,
    "not installed": `not installed. Run: throughline install ${id}`,
    ready: `start it with: throughline run -- ${command}`,
    "not found": `no \`${command}\` on the PATH${folder ? `. The plugin waits in ${folder}` : ""}`,
  };
  const heading = `${[name, version].filter(Boolean).join(" ")}: ${states[state]}`;
  return [heading, ...problems.map((problem) => `  - ${problem}`)].join("\n");
}
