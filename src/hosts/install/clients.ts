import { exec } from "node:child_process";
import { promisify } from "node:util";
import { ThroughlineError } from "../../error.ts";
import { claudeCodePlugin } from "./claude-code.ts";
import { piPlugin } from "./pi.ts";
import type { Plugin } from "./plugin.ts";

export interface Client {
  /** What `install` calls it. */
  readonly id: string;
  readonly name: string;
  readonly command: string;
  /** The version that it is tested with. An older one may lack what a plugin needs. */
  readonly tested: string;
  /** A client without one goes through `throughline run`. */
  readonly plugin?: Plugin;
}

export const CLIENTS: readonly Client[] = [
  { id: "claude-code", name: "Claude Code", command: "claude", tested: "2.1.358", plugin: claudeCodePlugin },
  { id: "pi", name: "pi", command: "pi", tested: "1.11.0", plugin: piPlugin },
  { id: "codex", name: "Codex", command: "codex", tested: "0.177.4" },
  { id: "opencode", name: "OpenCode", command: "opencode", tested: "1.19.5" },
  { id: "gemini", name: "Gemini CLI", command: "gemini", tested: "0.72.0" },
];

const VERSION_MILLISECONDS = 30_000;

export function clientWithPlugin(typed: string): Client & { readonly plugin: Plugin } {
  const client = CLIENTS.find(({ id, command }) => [id, command].includes(typed.toLowerCase()));
  if (client?.plugin) return { ...client, plugin: client.plugin };
  const remedy = client
    ? `${client.name} takes no plugin. Start it with: throughline run -- ${client.command}`
    : `There is no plugin for "${typed}". Name claude-code or pi.`;
  throw new ThroughlineError("invalid_input", remedy);
}

/** The version of the client on the PATH, or undefined if none answers. */
export async function versionOf({ command }: Client): Promise<string | undefined> {
  const asked = promisify(exec)(`${command} --version`, { timeout: VERSION_MILLISECONDS });
  asked.child.stdin?.end();
  const { stdout, stderr } = await asked.catch(() => ({ stdout: "", stderr: "" }));
  return /\d+\.\d+\.\d+/.exec(stdout + stderr)?.[0];
}
