import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const cache =
  process.env.THROUGHLINE_TOOLS ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "throughline-dev");

/** A folder of the cache, which `fill` makes on first use. */
export function cachedFolder(name: string, fill: (folder: string) => void): string {
  const prefix = join(cache, name);
  if (existsSync(prefix)) return prefix;
  mkdirSync(cache, { recursive: true });
  // Filled beside its place and then renamed, so an interrupted or concurrent run leaves nothing half done.
  const staging = mkdtempSync(`${prefix}.installing-`);
  try {
    fill(staging);
    if (!existsSync(prefix)) renameSync(staging, prefix);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
  return prefix;
}

/**
 * The folder of an npm package that is too large to be a dev dependency, installed under the cache folder on first
 * use. Its dependencies and `.bin` are in the same `node_modules`.
 */
export function outsidePackage(name: string, version: string): string {
  const prefix = cachedFolder(`${name.replace("@", "").replace("/", "-")}-${version}`, (folder) => {
    writeFileSync(join(folder, "package.json"), '{ "private": true }\n');
    execFileSync("npm", ["install", "--no-audit", "--no-fund", "--loglevel=error", `${name}@${version}`], {
      cwd: folder,
      stdio: ["ignore", 2, 2],
    });
  });
  return join(prefix, "node_modules", name);
}

/** The Python of a virtual environment that has this package, made under the cache folder on first use. */
export function pythonWith(name: string, version: string): string {
  const prefix = join(cache, `python-${name}-${version}`);
  const python = join(prefix, "bin", "python");
  // An environment can't be moved, so a file marks that it is whole.
  const done = join(prefix, "installed");
  if (!existsSync(done)) {
    execFileSync("python3", ["-m", "venv", "--clear", prefix], { stdio: ["ignore", 2, 2] });
    execFileSync(python, ["-m", "pip", "install", "--quiet", `${name}==${version}`], { stdio: ["ignore", 2, 2] });
    writeFileSync(done, "");
  }
  return python;
}
