import { type Stats, statSync } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import { loadConfig } from "../../config/load.ts";
import { defaultStorePath } from "../../config/paths.ts";
import { ThroughlineError } from "../../error.ts";
import type { Engine, Session } from "../../index.ts";
import { addCommand, type CommonOptions } from "./command.ts";
import { warn } from "./terminal.ts";

export interface SessionOptions extends CommonOptions {
  readonly session: string;
  readonly owner?: string;
  readonly json?: boolean;
  /** The summariser. */
  readonly model?: string;
}

export const OWNER_HELP = "whose session it is, where several have that id";

/** An empty id is most likely a shell variable that wasn't set. */
export function sessionId(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("A session's id can't be empty.");
  return text;
}

/** Adds a command that works on one stored session. */
export function addSessionCommand(program: Command, usage: string, description: string): Command {
  return addCommand(program, usage, description)
    .requiredOption("--session <id>", "the session", sessionId)
    .option("--owner <name>", OWNER_HELP)
    .option("--json", "print JSON");
}

export interface Opened {
  readonly engine: Engine;
  /** The store's file, if it is one and exists. */
  readonly file?: Stats;
  /** Where the store was looked for, if there is none. */
  readonly missing?: string;
}

function locate(location: string): Omit<Opened, "engine"> {
  if (/^$|^:memory:$|:\/\//.test(location.trim())) return {};
  try {
    return { file: statSync(location) };
  } catch (error) {
    // Any other failure is for the store to explain.
    return (error as NodeJS.ErrnoException).code === "ENOENT" ? { missing: location } : {};
  }
}

/** Works on what is already stored. A store that doesn't exist is not created, and reads as an empty one. */
export async function withStored<T>(
  options: CommonOptions & Pick<SessionOptions, "model">,
  work: (opened: Opened) => Promise<T>,
): Promise<T> {
  const { createEngine } = await import("../../session/engine.ts");
  const config = await loadConfig(options.config);
  if (options.model !== undefined) config.compaction.model = options.model;
  const location = options.store ?? config.store ?? defaultStorePath();
  const found = locate(location);
  const engine = await createEngine({
    config,
    store: found.missing ? ":memory:" : location,
    logger: {
      info: () => {},
      warn: ({ reason }: { reason?: string }, text) => warn(reason ? `${text}: ${reason}` : text),
    },
  });
  try {
    return await work({ engine, ...found });
  } finally {
    await engine.close();
  }
}

/** The owner of this session whom a name stands for: the very name, or that end user under one of the credentials. */
async function ownerNamed(engine: Engine, name: string, id: string): Promise<string> {
  const owners = (await engine.sessions({ id, person: name })).map(({ owner }) => owner);
  if (owners.includes(name)) return name;
  if (owners.length <= 1) return owners[0] ?? name;
  throw new ThroughlineError(
    "invalid_input",
    `"${name}" has a session "${id}" under several credentials. Name one of them: ${owners.join(", ")}.`,
  );
}

export async function findSession({ engine, missing }: Opened, { session, owner }: SessionOptions): Promise<Session> {
  if (!missing) return engine.find(session, owner && (await ownerNamed(engine, owner, session)));
  const cause = `There is no session "${session}", and no store at ${missing}.`;
  throw new ThroughlineError("not_found", `${cause} Name the store with --store.`);
}

export function withSession<T>(
  options: SessionOptions,
  work: (session: Session, opened: Opened) => Promise<T>,
): Promise<T> {
  return withStored(options, async (opened) => work(await findSession(opened, options), opened));
}
