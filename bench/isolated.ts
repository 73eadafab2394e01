import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Calls a module's export in a fresh process with a scratch home and none of the caller's environment but `variables`,
 * so that no peer finds real keys, settings or sessions. Whatever it prints goes to stderr.
 */
export async function isolated<T>(
  module: string,
  name: string,
  args: readonly unknown[],
  variables: NodeJS.ProcessEnv = {},
): Promise<T> {
  const home = mkdtempSync(join(tmpdir(), "throughline-bench-"));
  const { PATH, THROUGHLINE_TOOLS, XDG_CACHE_HOME = join(homedir(), ".cache") } = process.env;
  const env = {
    PATH,
    HOME: home,
    TMPDIR: home,
    OPENCLAW_STATE_DIR: join(home, "openclaw"),
    MASTRA_TELEMETRY_DISABLED: "1",
    OPENCLAW_LOG_LEVEL: "error",
    THROUGHLINE_TOOLS: THROUGHLINE_TOOLS ?? join(XDG_CACHE_HOME, "throughline-dev"),
    ...variables,
  };
  try {
    const child = fork(join(import.meta.dirname, "isolated-child.ts"), [module, name, JSON.stringify(args)], {
      env,
      cwd: home,
      execArgv: ["--expose-gc"],
      stdio: ["ignore", 2, 2, "ipc"],
    });
    let answer: { result: T } | undefined;
    child.on("message", (message: { result: T }) => {
      answer = message;
    });
    const [code, signal] = await once(child, "close");
    if (!answer) throw new Error(`${name}(${args.join(", ")}) ended with ${signal ?? code}.`);
    return answer.result;
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
