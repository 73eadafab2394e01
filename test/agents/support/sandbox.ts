import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { inject, onTestFinished } from "vitest";
import type { Provider } from "../../support/provider/provider.ts";

const PORT = 18_000;
const ISOLATED = process.getuid() === 0 ? ["--net"] : ["--net", "--map-root-user"];
/** The PATH is one folder of links, so that it can't lead to an agent that the machine happens to have. */
const TOOLS = `awk basename bash cat chmod cp cut date dirname env find git grep head id ip ls mkdir mv ps readlink rm
  script sed sh sleep sort stty tail tee touch tr uname unshare wc which xargs`.split(/\s+/);

/** Where the provider is for a program in the sandbox. */
export const PROVIDER_URL = `http://127.0.0.1:${PORT}`;

/**
 * A user's machine: a fresh home with a git project, an empty environment, `throughline` on the PATH, and no network
 * but loopback. Each command has a namespace of its own. It is removed when the test ends.
 */
export class Sandbox {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), "throughline-agent-")));
  readonly project = join(this.home, "project");
  /** Add what a client needs. */
  readonly env: Record<string, string> = {
    HOME: this.home,
    PATH: join(this.home, "bin"),
    TMPDIR: join(this.home, "tmp"),
    SHELL: join(this.home, "bin/bash"),
    DO_NOT_TRACK: "1",
    NO_COLOR: "1",
  };
  #socket = join(this.home, "provider.sock");
  #running = new Set<number>();

  constructor(provider?: Provider) {
    for (const folder of [this.project, this.env.PATH, this.env.TMPDIR]) mkdirSync(folder);
    for (const tool of TOOLS) {
      const path = ["/usr/bin", "/bin", "/usr/sbin", "/sbin"].map((folder) => join(folder, tool)).find(existsSync);
      if (path) this.link(tool, path);
    }
    this.link("node", process.execPath);
    this.script("throughline", join(inject("throughline"), "dist/hosts/cli/main.js"));
    this.write(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n");
    this.git("init", "--quiet");

    const port = provider && Number(new URL(provider.url).port);
    const relay = createServer((near) =>
      pipeline(near, connect({ port, host: "127.0.0.1", noDelay: true }), near, () => {}),
    );
    if (provider) relay.listen(this.#socket);
    onTestFinished(() => {
      for (const pid of this.#running) process.kill(-pid, "SIGKILL");
      relay.close();
      if (process.env.THROUGHLINE_KEEP) console.log(`Kept ${this.home}`);
      else rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
    });
  }

  /** Puts a program on the PATH. */
  link(name: string, target: string) {
    symlinkSync(target, join(this.env.PATH, name));
  }

  /** Puts a Node script on the PATH, whether or not it is executable. */
  script(name: string, target: string) {
    writeFileSync(join(this.env.PATH, name), `#!/bin/sh\nexec node '${target}' "$@"\n`, { mode: 0o755 });
  }

  /** Writes a file, given by its path from the home folder. Anything but a string is written as JSON. */
  write(path: string, content: unknown) {
    const file = join(this.home, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  }

  git(...args: string[]) {
    return execFileSync("git", args, { cwd: this.project, env: this.env, encoding: "utf8" }).trim();
  }

  /** Starts a command in the project. A signal to the returned process is passed on to the command. */
  spawn(command: string[], env = {}) {
    const inside = [process.execPath, join(import.meta.dirname, "inside.ts"), this.#socket, String(PORT)];
    const options = { cwd: this.project, env: { ...this.env, ...env }, detached: true };
    const child = spawn("unshare", [...ISOLATED, ...inside, ...command], options);
    this.#running.add(child.pid);
    child.on("exit", () => this.#running.delete(child.pid));
    return child;
  }

  /** Runs a command to its end, whatever its exit code. */
  async attempt(command: string[]) {
    const child = this.spawn(command);
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    child.stdin.end();
    const [code] = await once(child, "close");
    return { code, ...output };
  }

  /** Runs a command that has to succeed, and returns what it printed. */
  async run(...command: string[]) {
    const { code, stdout, stderr } = await this.attempt(command);
    if (code !== 0) throw new Error(`${command.join(" ")} ended with ${code}:\n${stdout}\n${stderr}`);
    return stdout.trim();
  }

  /** What `throughline sessions` lists. */
  async sessions() {
    return JSON.parse(await this.run("throughline", "sessions", "--json"));
  }
}
