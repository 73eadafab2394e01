import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { outsidePackage } from "../support/outside-package.ts";
import type { Provider } from "../support/provider/provider.ts";

const run = promisify(execFile);
const root = join(import.meta.dirname, "../..");
const MODEL_PORT = 18_000;
const GATEWAY_PORT = 18_789;
const TOKEN = "a-token-for-tests";
const ISOLATED = process.getuid() === 0 ? ["--net"] : ["--net", "--map-root-user"];
/** All that npm needs to reach the registry that this machine uses. */
const NPM_ENVIRONMENT = /^(?:npm_config_(?:registry|cafile)|https?_proxy|no_proxy|node_extra_ca_certs)$/i;

export const WINDOW = 32_768;

function baseConfig(home) {
  const model = (id) => ({
    id,
    name: id,
    contextWindow: WINDOW,
    maxTokens: 2_048,
    compat: { supportsUsageInStreaming: true },
  });
  const origin = `http://127.0.0.1:${MODEL_PORT}`;
  return {
    update: { checkOnStart: false, auto: { enabled: false } },
    telemetry: { enabled: false },
    discovery: { mdns: { mode: "off" } },
    cron: { enabled: false },
    logging: { file: join(home, "openclaw.log") },
    gateway: {
      mode: "local",
      port: GATEWAY_PORT,
      bind: "loopback",
      auth: { mode: "token", token: TOKEN },
      controlUi: { enabled: false },
    },
    models: {
      catalogRefresh: { enabled: false },
      providers: {
        mock: {
          baseUrl: `${origin}/v1`,
          apiKey: "dummy",
          api: "openai-completions",
          models: ["chat", "small", "writer"].map(model),
        },
        claude: { baseUrl: origin, apiKey: "dummy", api: "anthropic-messages", models: [model("claude-test")] },
      },
    },
    agents: {
      defaults: {
        model: { primary: "mock/chat" },
        utilityModel: "",
        workspace: join(home, "workspace"),
        skipBootstrap: true,
        skills: [],
        heartbeat: { every: "0m" },
      },
    },
    memory: { search: { enabled: false } },
    skills: { workshop: { autonomous: { mode: "off" } } },
    tools: { allow: ["read", "write", "recall_search", "recall_read"] },
    plugins: { allow: ["memory-core"] },
  };
}

/** The real OpenClaw in a scratch home, with an empty environment. Only `install` can reach a network. */
export class OpenClaw {
  readonly home = mkdtempSync(join(tmpdir(), "throughline-openclaw-"));
  readonly state = join(this.home, "state");
  readonly workspace = join(this.home, "workspace");
  /** What the gateway has printed since it last started. */
  log = "";
  #package = outsidePackage("openclaw", "2026.9.6");
  #configFile = join(this.state, "openclaw.json");
  #socket = join(this.home, "model.sock");
  #relay;
  #sandbox;
  #waiting = new Map();
  #environment = {
    PATH: `${dirname(process.execPath)}:/usr/sbin:/usr/bin:/sbin:/bin`,
    HOME: this.home,
    TMPDIR: join(this.home, "tmp"),
    OPENCLAW_STATE_DIR: this.state,
    OPENCLAW_SKIP_CHANNELS: "1",
    OPENCLAW_NO_RESPAWN: "1",
    NODE_COMPILE_CACHE: join(this.home, "compiled"),
    DO_NOT_TRACK: "1",
    NO_COLOR: "1",
  };

  constructor(provider: Provider) {
    for (const folder of [this.state, this.workspace, this.#environment.TMPDIR]) mkdirSync(folder);
    writeFileSync(this.#configFile, JSON.stringify(baseConfig(this.home)));
    const port = Number(new URL(provider.url).port);
    this.#relay = createServer((near) => pipeline(near, connect(port, "127.0.0.1"), near, () => {}));
    this.#relay.listen(this.#socket);
  }

  get config() {
    return JSON.parse(readFileSync(this.#configFile, "utf8"));
  }

  configure(change) {
    const { config } = this;
    change(config);
    writeFileSync(this.#configFile, JSON.stringify(config));
  }

  async cli(...args) {
    const command = [process.execPath, join(this.#package, "openclaw.mjs"), ...args];
    return (await run("unshare", [...ISOLATED, ...command], { env: this.#environment, cwd: this.home })).stdout;
  }

  /** Packs this project and installs the tarball as a user would. */
  async install() {
    const npm = async (...args) => (await run("npm", args, { cwd: root })).stdout.trim();
    await npm("pack", "--ignore-scripts", "--pack-destination", this.home);
    const { name, version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([key]) => NPM_ENVIRONMENT.test(key))),
      ...this.#environment,
      npm_config_registry: await npm("config", "get", "registry"),
      npm_config_cache: await npm("config", "get", "cache"),
    };
    const args = ["plugins", "install", `./${name}-${version}.tgz`, "--force", "--accept-capabilities"];
    await run(process.execPath, [join(this.#package, "openclaw.mjs"), ...args], { env, cwd: this.home });
  }

  async start() {
    const settings = { openclaw: this.#package, socket: this.#socket, token: TOKEN };
    const argument = JSON.stringify({ ...settings, modelPort: MODEL_PORT, gatewayPort: GATEWAY_PORT });
    const command = [process.execPath, join(import.meta.dirname, "sandbox.ts"), argument];
    const sandbox = spawn("unshare", [...ISOLATED, ...command], {
      env: this.#environment,
      cwd: this.home,
      detached: true,
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    this.#sandbox = sandbox;
    this.log = "";
    for (const stream of [sandbox.stdout, sandbox.stderr]) stream.on("data", (text) => (this.log += text));
    sandbox.on("message", ({ id, result, error }) => {
      if (error) this.#waiting.get(id)?.reject(new Error(error));
      else this.#waiting.get(id)?.resolve(result);
      this.#waiting.delete(id);
    });
    sandbox.on("exit", () => {
      this.#sandbox = undefined;
      for (const { reject } of this.#waiting.values()) reject(new Error(`The gateway ended:\n${this.log}`));
      this.#waiting.clear();
    });
    await this.#answer("ready");
  }

  async stop() {
    const sandbox = this.#sandbox;
    if (!sandbox) return;
    const stuck = setTimeout(() => process.kill(-sandbox.pid, "SIGKILL"), 60_000);
    sandbox.disconnect();
    await once(sandbox, "exit");
    clearTimeout(stuck);
  }

  async restart(change = () => {}) {
    await this.stop();
    this.configure(change);
    await this.start();
  }

  async close() {
    await this.stop();
    this.#relay.close();
    rmSync(this.home, { recursive: true, force: true });
  }

  call(method, params) {
    const id = randomUUID();
    this.#sandbox.send({ id, method, params });
    return this.#answer(id);
  }

  /** Sends a chat message or a command, and returns the reply's text. Throws if the turn fails. */
  async say(sessionKey, message) {
    const runId = randomUUID();
    const [{ state, errorMessage, message: reply }] = await Promise.all([
      this.#answer(runId),
      this.call("chat.send", { sessionKey, message, idempotencyKey: runId }),
    ]);
    if (state !== "final") throw new Error(`The turn failed: ${errorMessage}\n${this.log.slice(-3_000)}`);
    return (reply?.content ?? []).map(({ text }) => text).join("");
  }

  #answer(id) {
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }
}
