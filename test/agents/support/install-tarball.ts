import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = join(import.meta.dirname, "../../..");

/** Packs the project and installs the tarball, once for a run. `THROUGHLINE_UNPACKED=1` uses dist/ as it is. */
export default function setup({ provide }) {
  if (process.env.THROUGHLINE_UNPACKED) return provide("throughline", root);
  const prefix = mkdtempSync(join(tmpdir(), "throughline-tarball-"));
  const npm = (cwd, ...args) => execFileSync("npm", [...args, "--loglevel=error"], { cwd, encoding: "utf8" }).trim();
  const tarball = npm(root, "pack", "--ignore-scripts", "--pack-destination", prefix).split("\n").at(-1);
  writeFileSync(join(prefix, "package.json"), '{ "private": true }\n');
  npm(prefix, "install", "--no-audit", "--no-fund", "--prefer-offline", `./${tarball}`);
  provide("throughline", join(prefix, "node_modules/throughline"));
  return () => rmSync(prefix, { recursive: true, force: true });
}
