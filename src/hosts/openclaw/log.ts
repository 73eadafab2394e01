import type { Logger } from "../../index.ts";
import { remembered } from "../../remembered.ts";
import type { PluginApi } from "./api.ts";

const saidBy = remembered<PluginApi, Set<string>>(() => new Set());

function lineOf(fields: object, message: string): string {
  const details = Object.entries(fields).filter(([, value]) => value !== undefined);
  return [`throughline: ${message}`, ...details.map(([key, value]) => `${key}=${value}`)].join(" ");
}

export function loggerOf({ logger }: PluginApi): Logger {
  return {
    info: (fields, message) => logger.info(lineOf(fields, message)),
    warn: (fields, message) => logger.warn(lineOf(fields, message)),
  };
}

/** For a fault in the settings, which would otherwise be repeated on every turn. */
export function warnOnce(api: PluginApi, warning: string | undefined): void {
  const known = saidBy(api);
  if (warning === undefined || known.has(warning)) return;
  known.add(warning);
  loggerOf(api).warn({}, warning);
}
