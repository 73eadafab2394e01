import { dirname } from "node:path";
import { ThroughlineError } from "../../error.ts";

/** A folder and those above it, the nearest first. */
export function foldersUpFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

/** The credentials would go to that address, so a file that came with a repository must not choose it. */
export function untrustedUpstream(file: string, variable: string): ThroughlineError {
  const remedy = "If you trust that address, pass it with --upstream.";
  return new ThroughlineError("invalid_config", `${file} sets ${variable}, but belongs to the project. ${remedy}`);
}
