import { randomBytes } from "node:crypto";
import { closest } from "../../../config/suggest.ts";
import type { Engine, Session } from "../../../index.ts";
import { ChatCommands, type CommandContext, numberIn, SESSION_COMMANDS } from "../../../session/commands.ts";
import type { Assistant } from "./assistant.ts";

/** What a command works on. It may move the chat to another session, or end it. */
export interface Chat {
  readonly engine: Engine;
  readonly assistant: Assistant;
  session: Session;
  over: boolean;
}

interface Context extends CommandContext {
  readonly chat: Chat;
}

export function newSessionId(): string {
  return `chat-${randomBytes(4).toString("hex")}`;
}

function moveTo(chat: Chat, session: Session, what: string): string {
  const left = chat.session.id;
  chat.session = session;
  return `${what}: ${session.id}\nThe session ${left} is kept as it was.`;
}

async function branch({ chat }: Context, argument: string): Promise<string> {
  const words = argument.split(/\s+/).filter(Boolean);
  const checkpoint = numberIn(words.at(-1) ?? "");
  const [id = newSessionId(), extra] = checkpoint === undefined ? words : words.slice(0, -1);
  if (extra !== undefined) throw COMMANDS.misuse("branch");
  return moveTo(chat, await chat.session.branch(id, checkpoint), "Branched to a new session");
}

async function startAfresh({ chat }: Context): Promise<string> {
  return moveTo(chat, await chat.engine.session(newSessionId(), { format: "ai-sdk" }), "New session");
}

function leave({ chat }: Context): string {
  chat.over = true;
  return "";
}

const COMMANDS: ChatCommands<Context> = new ChatCommands<Context>("/", {
  ...SESSION_COMMANDS,
  pin: {
    ...SESSION_COMMANDS.pin,
    argument: "[text | message number]",
    run: (context, target) => SESSION_COMMANDS.pin.run(context, /^\d+$/.test(target) ? `#${target}` : target),
  },
  branch: { argument: "[id] [checkpoint]", help: "go on in a copy, as of now or of a checkpoint", run: branch },
  new: { help: "start a fresh session", run: startAfresh },
  help: { help: "show this list", run: () => `${COMMANDS.help()}\nStart a message with // to send it with one slash.` },
  exit: { help: "leave; so do Ctrl-D, and Ctrl-C at the prompt", run: leave },
});

/** The answer to a line that is a command, or undefined for one that isn't, such as one that begins with a path. */
export async function runCommand(chat: Chat, line: string, signal: AbortSignal): Promise<string | undefined> {
  const match = /^\/([^\s/.:]*):?(?:\s|$)/.exec(line.trim());
  if (!match) return undefined;
  const word = (match[1] ?? "").toLowerCase();
  const name = word === "quit" ? "exit" : word;
  if (!COMMANDS.names.includes(name)) {
    const meant = closest(name, COMMANDS.names);
    return `Unknown command /${name}, so nothing was sent. ${meant ? `Did you mean /${meant}?` : "/help lists them."}`;
  }
  const { assistant, session } = chat;
  const request: Context["request"] = async () => ({ ...(await assistant.options(session)), signal });
  return COMMANDS.run({ chat, session, request }, name, line.trim().slice(match[0].length).trim());
}
