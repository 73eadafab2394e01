import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { cachedFolder } from "../test/support/outside-package.ts";

const COMMIT = "caf8bea";

export const THIS_BUILD = join(import.meta.dirname, "../dist");

/** The `dist` folder of release 0.1.0, built from this repository's history under the cache folder on first use. */
export function releasedBuild(): string {
  const folder = cachedFolder(`throughline-${COMMIT}`, (staging) => {
    const run = (cwd: string, command: string, ...args: string[]): void =>
      void execFileSync(command, args, { cwd, stdio: ["ignore", 2, 2] });
    run(join(import.meta.dirname, ".."), "git", "archive", "--output", join(staging, "source.tar"), COMMIT);
    run(staging, "tar", "-xf", "source.tar");
    // Its `prepare` script builds it.
    run(staging, "npm", "ci", "--no-audit", "--no-fund", "--loglevel=error");
  });
  return join(folder, "dist");
}
