import { ThroughlineError } from "../error.ts";
import type { CompactOptions } from "../request/options.ts";
import { describeCompaction, describeHistory, describeHits, describePins, describePreview } from "./describe.ts";
import { describeStatus } from "./describe-status.ts";
import type { Session } from "./session.ts";

/** What a command works on. A host extends it with what its own commands need. */
export interface CommandContext {
  readonly session: Session;
  /** The host's next request: its model, window and output cap. What it leaves out is as in the last call. */
  readonly request?: () => CompactOptions | Promise<CompactOptions>;
  /** In place of `session.compact`, for a host that has the client's own copy of the history. */
  readonly compact?: Session["compact"];
  /** In place of the usual report of a compaction. */
  readonly describeCompaction?: typeof describeCompaction;
}

/** Something that a user types to the host, and not to the model. */
export interface ChatCommand<Context = CommandContext> {
  /** How its argument is written, if it takes one: `<required>` or `[optional]`. */
  readonly argument?: string;
  readonly help: string;
  /** Returns the answer. A `ThroughlineError` is worded for the user too. */
  readonly run: (context: Context, argument: string) => Promise<string> | string;
}

/** Reads "3" and "#3". */
export function numberIn(text: string): number | undefined {
  return /^#?\d+$/.test(text) ? Number(text.replace("#", "")) : undefined;
}

async function compact(context: CommandContext, focus: string): Promise<string> {
  const options = { ...(await context.request?.()), focus };
  const result = await (context.compact ? context.compact(options) : context.session.compact(options));
  return (context.describeCompaction ?? describeCompaction)(result);
}

async function pin({ session }: CommandContext, target: string): Promise<string> {
  if (target === "") return describePins(await session.pins());
  const seq = target.startsWith("#") ? numberIn(target) : undefined;
  return describePins([await session.pin(seq ?? target)]);
}

async function unpin({ session }: CommandContext, target: string): Promise<string> {
  await session.unpin(numberIn(target) ?? target);
  return `Unpinned.\n${describePins(await session.pins())}`;
}

async function undo({ session }: CommandContext): Promise<string> {
  await session.undo();
  return "The last compaction is undone. Later messages are kept.";
}

async function restore({ session }: CommandContext, argument: string): Promise<string> {
  const number = numberIn(argument);
  if (number === undefined) throw new ThroughlineError("invalid_input", "Give a checkpoint's number from the history.");
  await session.restore(number);
  return `Checkpoint ${number} is in force, followed by every message after it.`;
}

/** The commands on one session. A host offers those that suit it, beside its own. */
export const SESSION_COMMANDS = {
  compact: { argument: "[focus]", help: "compact now; the text steers the summary", run: compact },
  preview: {
    argument: "[focus]",
    help: "show the checkpoint that compacting would make",
    run: async ({ session, request }, focus) =>
      describePreview(await session.preview({ ...(await request?.()), focus })),
  },
  commit: {
    help: "put the last preview in force",
    run: async ({ session, request }) => describeCompaction(await session.commit(await request?.())),
  },
  status: {
    help: "show how full the context is",
    run: async ({ session, request }) => describeStatus(await session.status(await request?.())),
  },
  history: { help: "list the checkpoints", run: async ({ session }) => describeHistory(await session.history()) },
  search: {
    argument: "<words>",
    help: "search every message, compacted or not",
    run: async ({ session }, query) => describeHits(await session.search(query)),
  },
  pin: { argument: "[text | #message]", help: "repeat it in every checkpoint; alone, list the pins", run: pin },
  pins: { help: "list the pins", run: async ({ session }) => describePins(await session.pins()) },
  unpin: { argument: "<pin number | text>", help: "remove a pin", run: unpin },
  undo: { help: "take the last compaction back", run: undo },
  restore: { argument: "<checkpoint>", help: "put a checkpoint from the history back in force", run: restore },
} satisfies Record<string, ChatCommand>;

/**
 * The commands that one host offers. `prefix` is what its users type before a command's name.
 *
 * @example
 * const { status, undo } = SESSION_COMMANDS;
 * const commands = new ChatCommands("/", { status, undo });
 * const answer = await commands.run({ session }, "undo");
 */
export class ChatCommands<Context> {
  readonly #prefix: string;
  readonly #commands: ReadonlyMap<string, ChatCommand<Context>>;

  constructor(prefix: string, commands: Readonly<Record<string, ChatCommand<Context>>>) {
    this.#prefix = prefix;
    this.#commands = new Map(Object.entries(commands));
  }

  get names(): string[] {
    return [...this.#commands.keys()];
  }

  /** A line for each command. */
  help(): string {
    return [...this.#commands].map(([name, { help }]) => `${this.#usage(name)}: ${help}`).join("\n");
  }

  /** The error for an argument that the command can't take. */
  misuse(name: string): ThroughlineError {
    const alone = this.#commands.get(name)?.argument ? "" : " by itself";
    return new ThroughlineError("invalid_input", `Write ${this.#usage(name)}${alone}.`);
  }

  /** The command's answer, or the list of commands if there is none of that name. */
  async run(context: Context, name: string, argument = ""): Promise<string> {
    const command = this.#commands.get(name);
    if (!command) return this.help();
    const fits = argument ? command.argument !== undefined : !command.argument?.startsWith("<");
    if (!fits) throw this.misuse(name);
    return command.run(context, argument);
  }

  #usage(name: string): string {
    return `${this.#prefix}${name} ${this.#commands.get(name)?.argument ?? ""}`.trimEnd();
  }
}
