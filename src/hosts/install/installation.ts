import { mkdir, readdir, readFile, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { messageOf, ThroughlineError } from "../../error.ts";
import { readSettings } from "../settings-file.ts";
import type { Plugin } from "./plugin.ts";

/** What `install` did. It lies in the plugin's folder, and marks that as ours. */
interface Receipt {
  readonly config?: string;
  readonly files: readonly string[];
  /** The outermost folder that had to be made. */
  readonly created?: string;
}

const RECEIPT = ".throughline-install.json";

export function receiptOf(plugin: Plugin): Receipt | undefined {
  const receipt: Partial<Receipt> = readSettings(join(plugin.folder(), RECEIPT));
  return receipt.files && { ...receipt, files: receipt.files };
}

async function changing<T>(folder: string, change: () => Promise<T>): Promise<T> {
  try {
    return await change();
  } catch (cause) {
    if (cause instanceof ThroughlineError) throw cause;
    throw new ThroughlineError("invalid_input", `${folder} can't be changed (${messageOf(cause)}).`, { cause });
  }
}

/** Writes the plugin's folder, or brings it up to date. Without `config`, that of an earlier install stays. */
export function install(plugin: Plugin, config: string | undefined): Promise<void> {
  const folder = plugin.folder();
  return changing(folder, async () => {
    const earlier = receiptOf(plugin);
    const created = await mkdir(folder, { recursive: true });
    if (!earlier && (await readdir(folder)).length > 0) {
      throw new ThroughlineError("conflict", `${folder} holds files that Throughline didn't write. Move them first.`);
    }
    const chosen = config ?? earlier?.config;
    const files = await plugin.files(chosen);
    const paths = new Set([...Object.keys(files), ...(earlier?.files ?? [])]);
    const receipt: Receipt = { config: chosen, files: [...paths], created: earlier?.created ?? created };
    await writeFile(join(folder, RECEIPT), JSON.stringify(receipt, null, 2));
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), text);
    }
  });
}

/** Removes `folder` and then its parents, as far as `outermost` and for as long as they are empty. */
async function removeEmpty(folder: string, outermost: string): Promise<void> {
  for (let path = folder; path.startsWith(outermost); path = dirname(path)) {
    try {
      await rmdir(path);
    } catch (error) {
      if (Object(error).code === "ENOTEMPTY") return;
      if (Object(error).code !== "ENOENT") throw error;
    }
  }
}

/** Removes what `install` wrote, and nothing else. False if there was nothing. */
export function uninstall(plugin: Plugin): Promise<boolean> {
  const folder = plugin.folder();
  return changing(folder, async () => {
    const receipt = receiptOf(plugin);
    if (!receipt) return false;
    const files = [...receipt.files, RECEIPT]
      .map((path) => join(folder, path))
      .filter((file) => file.startsWith(folder));
    for (const file of files) await rm(file, { force: true });
    for (const file of files) await removeEmpty(dirname(file), receipt.created ?? join(folder, "/"));
    return true;
  });
}

/** Whether the folder is as this copy of Throughline would write it. */
export async function isCurrent(plugin: Plugin, { config }: Receipt): Promise<boolean> {
  for (const [path, text] of Object.entries(await plugin.files(config))) {
    if ((await readFile(join(plugin.folder(), path), "utf8").catch(messageOf)) !== text) return false;
  }
  return true;
}
