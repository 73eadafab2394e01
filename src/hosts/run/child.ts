import { spawn } from "node:child_process";
import { once } from "node:events";
import { isatty } from "node:tty";
import { messageOf, ThroughlineError } from "../../error.ts";
import type { Launch } from "./launch.ts";

export type Exit = number | NodeJS.Signals;

const FROM_KEYBOARD: readonly NodeJS.Signals[] = ["SIGINT", "SIGQUIT"];
const PASSED_ON: readonly NodeJS.Signals[] = [...FROM_KEYBOARD, "SIGTERM", "SIGHUP"];

/** A company's HTTP proxy couldn't reach ours, and has no business seeing its token. */
function loopbackExempt({ NO_PROXY, no_proxy }: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const given = no_proxy || NO_PROXY;
  const hosts = given === "*" ? given : [given, "127.0.0.1"].filter(Boolean).join(",");
  return { NO_PROXY: hosts, no_proxy: hosts };
}

/** Runs a program on this process's terminal until it ends. Signals are its to handle. */
export async function runChild(command: string, { args, env }: Launch): Promise<Exit> {
  const child = spawn(command, args, {
    stdio: "inherit",
    env: { ...process.env, ...loopbackExempt(process.env), ...env },
  });
  // A terminal signals both processes, and an agent takes a second Ctrl-C for an order to quit.
  const hasTerminal = [0, 1, 2].some(isatty);
  const passOn = (signal: NodeJS.Signals): void => {
    if (!hasTerminal || !FROM_KEYBOARD.includes(signal)) child.kill(signal);
  };
  for (const signal of PASSED_ON) process.on(signal, passOn);
  try {
    const [code, signal] = await once(child, "exit");
    return code ?? signal;
  } catch (cause) {
    const remedy = "Install it, or give its whole path.";
    throw new ThroughlineError("not_found", `"${command}" can't be started (${messageOf(cause)}). ${remedy}`, {
      cause,
    });
  } finally {
    for (const signal of PASSED_ON) process.off(signal, passOn);
  }
}
