import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseEnv } from "node:util";
import { type Fields, fieldAt, stringOf } from "../../../formats/fields.ts";
import { readSettings } from "../../settings-file.ts";
import type { Launch, Setting } from "../launch.ts";
import { pathTo, TOOLS_PATH, withoutVersion } from "../paths.ts";
import { foldersUpFrom, untrustedUpstream } from "../project.ts";

const MODEL_WINDOW = 1_048_576;
/** Its prompt and tools take about half of this. */
const LEAST_WINDOW = 24_000;

/** Its three kinds of login each have their own server, and a variable that moves it. */
const SERVERS: Readonly<Record<string, (env: Fields) => string>> = {
  GOOGLE_GEMINI_BASE_URL: () => "https://generativelanguage.googleapis.com",
  CODE_ASSIST_ENDPOINT: () => "https://cloudcode-pa.googleapis.com",
  GOOGLE_VERTEX_BASE_URL({ GOOGLE_CLOUD_LOCATION, GOOGLE_API_KEY }) {
    const location = /^[a-z\d-]+$/.exec(stringOf(GOOGLE_CLOUD_LOCATION))?.[0] ?? "global";
    if (location === "us" || location === "eu") return `https://aiplatform.${location}.rep.googleapis.com`;
    return `https://${location === "global" || GOOGLE_API_KEY ? "" : `${location}-`}aiplatform.googleapis.com`;
  },
};

/** Its environment, with what the nearest `.env` file adds. */
function environment(home: string, hasUpstream: boolean): Fields {
  const filesIn = (folder: string): string[] => [join(folder, ".gemini", ".env"), join(folder, ".env")];
  const file = [...foldersUpFrom(process.cwd()), home].flatMap(filesIn).find(existsSync);
  if (!file) return process.env;
  const added = readSettings(file, parseEnv);
  const moved = Object.keys(SERVERS).find((name) => added[name] && !process.env[name]);
  if (moved && !hasUpstream && !filesIn(home).includes(file)) throw untrustedUpstream(file, moved);
  return { ...added, ...process.env };
}

/** A setting by its path. The project's wins over the user's. */
function settingOf(home: string, ...path: string[]): unknown {
  return [process.cwd(), home]
    .map((folder) => fieldAt(readSettings(join(folder, ".gemini", "settings.json")), path))
    .find((value) => value !== undefined);
}

/** Its compaction can't be switched off for one run, so ours has to come sooner, also where the user has moved it. */
function ownWindow(home: string): number | undefined {
  const window = Math.floor(Number(settingOf(home, "model", "compressionThreshold")) * MODEL_WINDOW);
  return window >= LEAST_WINDOW && window <= MODEL_WINDOW ? window : undefined;
}

/** With no login chosen it goes by the environment, in which a base URL would hide the API key. */
function keepLogin(home: string, env: Fields): Record<string, string> {
  const isChosen = settingOf(home, "security", "auth", "selectedType");
  const usesKey = env.GEMINI_API_KEY && env.GOOGLE_GENAI_USE_GCA !== "true" && env.GOOGLE_GENAI_USE_VERTEXAI !== "true";
  return !isChosen && usesKey && !env.GEMINI_CLI_AUTH_OVERRIDE ? { GEMINI_CLI_AUTH_OVERRIDE: "gemini-api-key" } : {};
}

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** It takes MCP servers only from the user's files and from root's, so the recall tools are commands for its shell. */
function saveRecallCommands({ proxy, save }: Setting): string {
  const script = fileURLToPath(new URL("../recall-command.js", import.meta.url));
  const [path = ""] = ["recall_search", "recall_read"].map((name) => {
    const url = quoted(`${proxy.privateUrl}${TOOLS_PATH}/${name}`);
    return save(name, `#!/bin/sh\nTOOL_URL=${url} exec ${quoted(process.execPath)} ${quoted(script)} "$@"\n`);
  });
  return dirname(path);
}

export function geminiCli(setting: Setting): Launch {
  const { args, upstream, proxy } = setting;
  const home = process.env.GEMINI_CLI_HOME || homedir();
  const found = environment(home, upstream !== undefined);
  const servers = Object.entries(SERVERS).map(([name, usual]) => {
    const base = upstream ? withoutVersion(upstream) : stringOf(found[name]) || usual(found);
    return [name, proxy.privateUrl + pathTo(base)];
  });
  return {
    args,
    env: {
      ...Object.fromEntries(servers),
      ...keepLogin(home, found),
      PATH: `${process.env.PATH}${delimiter}${saveRecallCommands(setting)}`,
    },
    window: ownWindow(home),
    recall: {
      search: "the shell command recall_search 'JSON', where JSON is",
      read: "recall_read 'JSON', where JSON is",
    },
  };
}
