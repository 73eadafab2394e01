import { isDeepStrictEqual } from "node:util";
import { DEFAULT_CONFIG } from "../config/defaults.ts";
import { loadConfig } from "../config/load.ts";
import type { Config, ConfigInput } from "../config/schema.ts";
import { FORMATS, type Format } from "../conversation/codec.ts";
import { ThroughlineError } from "../error.ts";

const LEAST = { window: 512, keepRecentTokens: 0, maxOutputTokens: 0, minOutputTokens: 0, clientWindow: 512 } as const;

export function checkNumbers(options: { readonly [K in keyof typeof LEAST]?: number }): void {
  for (const [name, least] of Object.entries(LEAST)) {
    const value = options[name as keyof typeof LEAST];
    if (value === undefined || (Number.isSafeInteger(value) && value >= least)) continue;
    throw new ThroughlineError(
      "invalid_input",
      `${name} must be a whole number of tokens, ${least} or more, not ${value}.`,
    );
  }
}

export function checkFormat(format: Format | undefined): Format {
  if (format && FORMATS.includes(format)) return format;
  throw new ThroughlineError("invalid_input", `format must be one of ${FORMATS.join(", ")}, not ${format}.`);
}

/** The validator is slow to load, so a caller with no settings never pays for it. */
export async function configFrom(given: ConfigInput | Config | string | undefined): Promise<Config> {
  if (given === undefined || isDeepStrictEqual(given, DEFAULT_CONFIG)) return DEFAULT_CONFIG;
  if (typeof given === "string") return loadConfig(given);
  return (await import("../config/parse.ts")).parseConfig(given);
}
