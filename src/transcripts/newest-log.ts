import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { hasCode, ThroughlineError } from "../error.ts";
import { fieldsOf, stringOf } from "../formats/fields.ts";
import { CODEX_LOG, sessionMeta } from "./codex-history.ts";
import { withDatabase } from "./database.ts";
import { openInput } from "./input.ts";
import { parseJson } from "./json-text.ts";
import { openLog } from "./log.ts";
import { newestOpenCodeSession } from "./opencode-database.ts";

export interface FoundLog {
  readonly path: string;
  /** Which session, where the file is a database. */
  readonly session?: string;
  /** When it last changed. */
  readonly time: number;
}

type Finder = (folder: string, env: NodeJS.ProcessEnv) => Promise<FoundLog | undefined>;

/** Claude Code cuts a longer folder name here, and adds a hash of its own. */
const LONGEST_PROJECT_NAME = 200;

const newestFirst = (a: FoundLog, b: FoundLog): number => b.time - a.time;
const namesIn = async (folder: string, recursive = false): Promise<string[]> =>
  existsSync(folder) ? readdir(folder, { recursive }) : [];

async function logsIn(folder: string, pattern: RegExp, recursive = false): Promise<FoundLog[]> {
  const paths = (await namesIn(folder, recursive))
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));
  const files = await Promise.all(paths.map(async (path) => ({ path, stats: await stat(path) })));
  return files
    .filter(({ stats }) => stats.isFile() && stats.size > 0)
    .map(({ path, stats }) => ({ path, time: stats.mtimeMs }))
    .sort(newestFirst);
}

const claudeCode: Finder = async (folder, env) => {
  const projects = join(env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "projects");
  const name = folder.replace(/[^a-zA-Z\d]/g, "-");
  const cut = `${name.slice(0, LONGEST_PROJECT_NAME)}-`;
  const own = name.length > LONGEST_PROJECT_NAME ? (await namesIn(projects)).find((one) => one.startsWith(cut)) : name;
  return (await logsIn(join(projects, own ?? name), /^(?!agent-).*\.jsonl$/))[0];
};

/** Its logs are filed by date, and each names its folder. */
const codex: Finder = async (folder, env) => {
  for (const found of await logsIn(join(env.CODEX_HOME || join(homedir(), ".codex"), "sessions"), CODEX_LOG, true)) {
    try {
      const { cwd, source } = await sessionMeta(openLog(await openInput(found.path)));
      if (cwd === folder && !fieldsOf(source).subagent) return found;
    } catch (error) {
      // A log that can't say whose it is must not hide the others.
      if (!hasCode(error, "invalid_input")) throw error;
    }
  }
  return undefined;
};

const pi: Finder = async (folder, env) => {
  const name = `--${folder.replace(/^[/\\]/, "").replace(/[/\\:]/g, "-")}--`;
  const home = env.PI_CODING_AGENT_DIR || join(homedir(), ".pi", "agent");
  return (await logsIn(join(home, "sessions", name), /\.jsonl$/))[0];
};

/** It keeps a list of short names for folders. Older versions used a hash. */
const geminiCli: Finder = async (folder, env) => {
  const home = join(env.GEMINI_CLI_HOME || homedir(), ".gemini");
  const list = join(home, "projects.json");
  const parsed = parseJson(existsSync(list) ? await readFile(list, "utf8") : "{}");
  const name = "value" in parsed ? stringOf(fieldsOf(fieldsOf(parsed.value).projects)[folder]) : "";
  return (await logsIn(join(home, "tmp", name || hash("sha256", folder), "chats"), /^session-.*\.jsonl?$/))[0];
};

const openCode: Finder = async (folder, env) => {
  const path = join(env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode", "opencode.db");
  if (!existsSync(path)) return undefined;
  const found = await withDatabase(path, (database) => newestOpenCodeSession(database, folder));
  return found && { path, session: found.id, time: found.time };
};

/** The log of the session that a coding agent last worked on in `folder`. */
export async function newestLog(folder: string): Promise<FoundLog> {
  const found = await Promise.all(
    [claudeCode, codex, pi, geminiCli, openCode].map((find) => find(folder, process.env)),
  );
  const [newest] = found.filter((log) => log !== undefined).sort(newestFirst);
  if (newest) return newest;
  throw new ThroughlineError(
    "not_found",
    `Claude Code, Codex, pi, OpenCode and Gemini CLI have no log for ${folder}. Go to the folder where you started the agent, or name a file.`,
  );
}
