import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Driver } from "../driver.ts";

const MAIN = join(import.meta.dirname, "../../../dist/hosts/cli/main.js");

/** The built `throughline chat` on a pipe, in one session. Every answer that it is asked for is one line. */
export const terminal: Driver = async ({ providers, folder, store, config }) => {
  const path = join(folder, "config.json");
  writeFileSync(path, JSON.stringify({ model: "mock/m", providers, store, ...config }));
  const env = { HOME: folder, XDG_DATA_HOME: folder, THROUGHLINE_CONFIG: path };
  const child = spawn(process.execPath, [MAIN, "chat", "--session", "s"], { env });
  const closed = once(child, "close");
  let waiting = { resolve() {}, reject() {} };
  createInterface(child.stdout).on("line", (line) => waiting.resolve(line));
  createInterface(child.stderr).on("line", (line) => line.startsWith("Error:") && waiting.reject(new Error(line)));
  closed.then(([code]) => waiting.reject(new Error(`The chat ended with ${code}.`)));

  const type = (line) =>
    new Promise((resolve, reject) => {
      waiting = { resolve, reject };
      child.stdin.write(`${line}\n`);
    });

  return {
    ask: async ({ messages }) => [{ role: "assistant", content: await type(messages.at(-1).content) }],
    compact: () => type("/compact"),
    undo: () => type("/undo"),
    idle: async () => {},
    close() {
      child.stdin.end();
      return closed;
    },
  };
};
