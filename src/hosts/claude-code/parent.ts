import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** The arguments of the Claude Code that started this process, which no hook is told. Windows doesn't show them. */
export function parentArguments(): string[] {
  if (process.platform === "win32") return [];
  if (process.platform === "linux") return readFileSync(`/proc/${process.ppid}/cmdline`, "utf8").split("\0");
  return execFileSync("/bin/ps", ["-ww", "-o", "args=", "-p", String(process.ppid)], { encoding: "utf8" }).split(/\s/);
}
