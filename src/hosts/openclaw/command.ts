import { ThroughlineError } from "../../error.ts";
import { ChatCommands, SESSION_COMMANDS, type CommandContext as SessionContext } from "../../session/commands.ts";
import { readCommand } from "../slash-command.ts";
import type { CommandContext, Host } from "./api.ts";
import { engineFor } from "./engines.ts";
import { follow } from "./sessions.ts";
import { isEngine, settingsOf } from "./settings.ts";

const { status, pin, pins, unpin, undo, history, search } = SESSION_COMMANDS;

/** What OpenClaw compacted itself is gone from the history that it sends. */
async function undoOwn(context: SessionContext): Promise<string> {
  const current = (await context.session.history()).find(({ state }) => state === "current");
  if (current?.trigger === "imported") return "OpenClaw made the last compaction itself, so it can't be undone.";
  return `${await undo.run(context)}\n${await status.run(context)}`;
}

const COMMANDS = new ChatCommands<SessionContext>("/throughline ", {
  status,
  pin: { ...pin, argument: "TEXT, or pin #N for message N" },
  unpin,
  pins,
  undo: { ...undo, run: undoOwn },
  history,
  search,
});

/** The answer to `/throughline`. */
export async function runCommand(host: Host, context: CommandContext): Promise<string> {
  const { args = "", config, sessionId } = context;
  if (!isEngine(config)) {
    return 'Throughline is not the context engine. To make it so, set plugins.slots.contextEngine to "throughline".';
  }
  const { name, argument } = readCommand(args);
  if (!COMMANDS.names.includes(name)) return COMMANDS.help();
  try {
    const ref = sessionId === undefined ? undefined : { ...context, sessionId };
    const engine = ref && (await engineFor(host.api, settingsOf(config), ref));
    const followed = ref && engine && (await follow(host, engine, ref, { settled: true, once: true }));
    if (!followed) return "Throughline is active. This chat has no messages yet.";
    return await COMMANDS.run({ session: followed.session }, name, argument);
  } catch (error) {
    if (error instanceof ThroughlineError) return error.message;
    throw error;
  }
}
