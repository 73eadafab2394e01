import { pino } from "pino";
import type { Logger } from "../../../index.ts";
import type { Screen } from "./screen.ts";

function readable(json: string): string {
  const { level, msg, time: _, session: __, ...fields } = JSON.parse(json);
  const details = Object.entries(fields).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return [`[${pino.levels.labels[level]}]`, msg, ...details].join(" ");
}

/** The ordinary log, on standard error: plain lines for a terminal, and pino's JSON for anything else. */
export function chatLogger(screen: Screen): Logger {
  const write = (line: string): void => screen.murmur(process.stderr.isTTY ? readable(line) : line.trimEnd());
  return pino({ base: undefined }, { write });
}
