import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, parse } from "node:path";
import type { Config } from "../../config/schema.ts";
import { ThroughlineError } from "../../error.ts";
import type { Logger } from "../../index.ts";
import { IN_MEMORY } from "../../store/store.ts";
import { savesNothing } from "../claude-code/client.ts";
import { startProxy } from "../proxy/server.ts";
import { parseUpstream } from "../proxy/upstream.ts";
import { unsaved } from "../unsaved.ts";
import { claudeCode } from "./agents/claude-code.ts";
import { codex } from "./agents/codex.ts";
import { geminiCli } from "./agents/gemini-cli.ts";
import { openCode } from "./agents/opencode.ts";
import { type Exit, runChild } from "./child.ts";
import type { Agent, Launch } from "./launch.ts";
import { privateUrl, route } from "./route.ts";

export interface RunOptions {
  readonly config: Config;
  readonly store?: string;
  readonly upstream?: string;
  readonly window?: number;
  readonly logger: Logger;
}

const AGENTS = new Map<string, Agent>([
  ["claude", claudeCode],
  ["codex", codex],
  ["gemini", geminiCli],
  ["opencode", openCode],
]);
/** Sessions have to outlast a refreshed login, so they don't belong to a credential. */
const OWNER = "local";
const MAX_BODY_BYTES = 128 * 2 ** 20;
const DRAIN_MILLISECONDS = 2_000;

function agentFor(command: string): Agent {
  const agent = AGENTS.get(parse(command).name);
  if (agent) return agent;
  const known = [...AGENTS.keys()].join(", ");
  const remedy = `Name one of ${known}. For pi use "throughline install pi", and for other apps "throughline serve".`;
  throw new ThroughlineError("invalid_input", `"${command}" is not an agent that run knows. ${remedy}`);
}

function keepsNoLog(agent: Agent, args: readonly string[]): boolean {
  return agent === claudeCode ? savesNothing(args, process.env) : agent === codex && args.includes("--ephemeral");
}

/** Runs a coding agent behind a proxy of its own, which only this user can reach, and returns how the agent ended. */
export async function runAgent(command: string, args: readonly string[], options: RunOptions): Promise<Exit> {
  const { logger, window } = options;
  const agent = agentFor(command);
  const { config, store } = keepsNoLog(agent, args) ? { config: unsaved(options.config), store: IN_MEMORY } : options;
  const upstream = options.upstream === undefined ? undefined : parseUpstream(options.upstream).href;
  const token = randomBytes(24).toString("base64url");
  let launch: Launch | undefined;
  const proxy = await startProxy({
    config,
    store,
    logger,
    token,
    host: "127.0.0.1",
    port: 0,
    owner: OWNER,
    maxBodyBytes: MAX_BODY_BYTES,
    upstream(request) {
      const origin = route(request, launch);
      return origin && { upstream: origin, window: window ?? config.window ?? launch?.window, recall: launch?.recall };
    },
  });
  const folder = mkdtempSync(join(tmpdir(), "throughline-run-"));
  function save(name: string, text: string): string {
    writeFileSync(join(folder, name), text, { mode: 0o700 });
    return join(folder, name);
  }
  try {
    const addresses = { token, origin: proxy.url, privateUrl: privateUrl(proxy.url, token) };
    launch = agent({ args, upstream, window: window ?? config.window, proxy: addresses, save });
    return await runChild(command, launch);
  } finally {
    rmSync(folder, { recursive: true, force: true });
    await proxy.close(DRAIN_MILLISECONDS);
  }
}
