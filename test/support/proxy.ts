import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type ProxyOptions, startProxy } from "../../src/hosts/proxy/server.ts";
import type { Engine, EngineEvent } from "../../src/index.ts";

interface Address {
  /** The origin, as the Anthropic client wants it. */
  url: string;
  /** The origin and `/v1`, as the OpenAI client wants it. */
  baseURL: string;
}

export interface TestProxy extends Address {
  engine: Engine;
  events: EngineEvent[];
  logs: Record<string, unknown>[];
  /** The scratch folder that holds its workspace. */
  folder: string;
  close(): Promise<void>;
}

/** A proxy in this process, on a free port and by default with a store in memory. */
export async function startTestProxy(
  options: Pick<ProxyOptions, "upstream"> & Partial<ProxyOptions>,
): Promise<TestProxy> {
  const folder = mkdtempSync(join(tmpdir(), "throughline-proxy-"));
  const events = [];
  const logs = [];
  const log = (fields, msg) => logs.push({ ...fields, msg });
  const proxy = await startProxy({
    host: "127.0.0.1",
    port: 0,
    store: ":memory:",
    maxBodyBytes: 128 * 2 ** 20,
    logger: { info: log, warn: log },
    ...options,
    config: { workspace: folder, ...(options.config as object) },
    onEvent: (event) => {
      events.push(event);
      options.onEvent?.(event);
    },
  });
  return {
    url: proxy.url,
    baseURL: `${proxy.url}/v1`,
    engine: proxy.engine,
    events,
    logs,
    folder,
    async close() {
      await proxy.close(0);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export interface ProxyProcess extends Address {
  child: ChildProcess;
  /** Its scratch home, which also holds the default store. */
  home: string;
  /** All that it has logged so far. */
  stderr(): string;
  /** Signals it, waits for its exit code and removes its home. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

/** The built `throughline serve --port 0` with these arguments. Rejects with its log if it exits before it listens. */
export async function spawnProxy(args: string[], env: NodeJS.ProcessEnv = {}): Promise<ProxyProcess> {
  const home = mkdtempSync(join(tmpdir(), "throughline-serve-"));
  const main = resolve(import.meta.dirname, "../../dist/hosts/cli/main.js");
  const child = spawn(process.execPath, [main, "serve", "--port", "0", ...args], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    log += text;
  });
  const exited = once(child, "close").then(([code]) => {
    rmSync(home, { recursive: true, force: true });
    return code;
  });
  const line = await Promise.race([once(child.stdout, "data").then(String), exited.then(() => "")]);
  const url = /http:\S+/.exec(line)?.[0];
  if (!url) throw new Error(`throughline serve exited with ${await exited}: ${log}`);
  return {
    url,
    baseURL: `${url}/v1`,
    child,
    home,
    stderr: () => log,
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
  };
}
