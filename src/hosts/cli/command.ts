import { type Command, InvalidArgumentError } from "commander";
import { loadConfig } from "../../config/load.ts";
import type { Engine, EngineOptions } from "../../index.ts";

export interface CommonOptions {
  readonly config?: string;
  readonly store?: string;
}

/** Adds a command with the options that all of them take. Its action should import what is heavy only when it runs. */
export function addCommand(program: Command, usage: string, description: string): Command {
  return program
    .command(usage)
    .description(description)
    .option("--config <file>", "a JSON5 config, or an openclaw.json")
    .option("--store <location>", "a SQLite file or a postgres:// URL");
}

/** A parser for an option that takes a whole number. */
export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };
}

/** A parser for a number of tokens, as people write it: 200000, 200,000, 200k or 1.5M. */
export function tokenCount(least: number): (text: string) => number {
  return (text) => {
    const [, digits, unit] = /^(\d{1,3}(?:[,_ ]\d{3}){1,2}|\d{1,9}|\d{1,6}\.\d{1,3}(?=[km]))([km]?)$/i.exec(text) ?? [];
    const count = Math.round(Number(digits?.replace(/[,_ ]/g, "")) * (!unit ? 1 : /k/i.test(unit) ? 1e3 : 1e6));
    if (count >= least) return count;
    throw new InvalidArgumentError(`Give a number of tokens, ${least} or more, such as 32000 or 200k.`);
  };
}

export async function withEngine<T>(
  { config, store }: CommonOptions,
  work: (engine: Engine) => Promise<T>,
  options: Omit<EngineOptions, "config" | "store"> = {},
): Promise<T> {
  const { createEngine } = await import("../../session/engine.ts");
  const engine = await createEngine({ ...options, store, config: await loadConfig(config) });
  try {
    return await work(engine);
  } finally {
    await engine.close();
  }
}
