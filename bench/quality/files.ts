import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

export const readJson = <T>(path: string): T => JSON.parse(readFileSync(path, "utf8"));

export function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** What an earlier run left at `path`, or else what `make` returns, which is then left there. */
export async function saved<T>(path: string, make: () => Promise<T>): Promise<T> {
  if (!existsSync(path)) write(path, JSON.stringify(await make(), null, 1));
  return readJson(path);
}
