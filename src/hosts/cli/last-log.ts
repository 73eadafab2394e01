import { Option } from "commander";
import { ThroughlineError } from "../../error.ts";
import { tell } from "./terminal.ts";

export interface LogOptions {
  readonly last?: boolean;
  /** Which session of a database. */
  readonly from?: string;
}

export const fromOption = (): Option =>
  new Option("--from <key>", "which session of OpenClaw's or OpenCode's database");

export const lastOption = (): Option =>
  new Option("--last", "take the newest log that a coding agent wrote in this folder").conflicts("from");

/** The file that the user named, or that `--last` stands for. */
export async function logNamed(
  file: string | undefined,
  { last, from }: LogOptions,
): Promise<{ file: string | undefined; from: string | undefined }> {
  if (!last) return { file, from };
  if (file !== undefined) throw new ThroughlineError("invalid_input", "Give either a file or --last, not both.");
  const { newestLog } = await import("../../transcripts/newest-log.ts");
  const { path, session } = await newestLog(process.cwd());
  tell(`Reading ${path}${session ? `, session ${session}` : ""}.`);
  return { file: path, from: session };
}
