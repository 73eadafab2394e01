import type { Part, Reading } from "../../conversation/message.ts";
import { hasCode } from "../../error.ts";
import { codecFor } from "../../formats/codecs.ts";
import { type Fields, stringOf } from "../../formats/fields.ts";
import { typedText } from "../../harnesses/typed.ts";
import type { Protocol } from "./protocol.ts";

export interface Command {
  readonly name: "compact" | "status" | "new" | "pin" | "unpin" | "undo";
  readonly argument?: string;
}

export interface CleanHistory {
  readonly messages: readonly unknown[];
  /** Whether anything was taken out. */
  readonly found: boolean;
  /** The command that the last message asks for. */
  readonly command?: Command;
  /** How often `/new` was typed. */
  readonly restarts: number;
}

/** Where a command can begin. It spares nearly every message the closer reading. */
const MAY_HOLD = /(?:^|[\s>])\/(?:compact|status|new|pin|unpin|undo)(?![\w/.-])/i;
const WRAPPED = /^<(task|user_query|user_message|user_input|userRequest|feedback)>(.*)<\/\1>$/s;
const COMMAND = /^\/(?:(status|new|undo)|(compact|pin|unpin)(?::?\s+(.*))?)$/is;

function typedIn({ text }: Fields): string {
  const typed = typedText({ role: "user", parts: [{ type: "text", text: stringOf(text) }] }).trim();
  return (WRAPPED.exec(typed)?.[2] ?? typed).trim();
}

function commandIn(block: Fields): Command | undefined {
  const [, bare, open, argument] = (MAY_HOLD.test(stringOf(block.text)) && COMMAND.exec(typedIn(block))) || [];
  const name = (bare ?? open)?.toLowerCase() as Command["name"] | undefined;
  return name && { name, argument };
}

/** Anything but text that the client added by itself. */
const matters = (block: Fields): boolean => typeof block.text !== "string" || typedIn(block) !== "";

/** JSON that is nested too deeply to serialise gives a RangeError. */
export const isUnreadable = (error: unknown): boolean => hasCode(error, "invalid_input") || error instanceof RangeError;

function readingOf({ format }: Protocol, message: unknown): Reading | undefined {
  try {
    return codecFor(format).read(message);
  } catch (error) {
    if (isUnreadable(error)) return undefined;
    throw error;
  }
}

/** The proxy answers in plain text, so a reply that does more came from a model. */
function isPlainReply(reading: Reading | undefined): boolean {
  const isPlain = (part: Part): boolean => part.type === "text" || (part.type === "thinking" && !part.text.trim());
  return reading?.role === "assistant" && reading.parts.every(isPlain);
}

const isWork = (part: Part): boolean =>
  part.type === "call" || part.type === "thinking" || (part.type === "opaque" && part.kind.endsWith("_call"));

/** Whether a model took what stands before `index` for an ordinary message, as before the proxy was put in. */
function modelReplied(protocol: Protocol, messages: readonly unknown[], index: number): boolean {
  const { roleOf } = protocol.shape;
  let at = index;
  while (at < messages.length && roleOf(messages[at]) === "system") at++;
  if (at === messages.length || roleOf(messages[at]) === "user") return false;
  // In some formats a reply's text and its calls are separate messages.
  const [next, after] = messages.slice(at, at + 2).map((message) => readingOf(protocol, message));
  return !isPlainReply(next) || (after?.role === "assistant" && after.parts.some(isWork));
}

/**
 * Takes commands and the proxy's answers out of a history, and all that precedes the last `/new` but the system
 * prompt. A client may put a command in one message with tool results, or with a message whose request had failed.
 */
export function withoutCommands(protocol: Protocol, history: readonly unknown[]): CleanHistory {
  const { roleOf, blocksOf, withBlocks } = protocol.shape;
  const opening = history.findIndex((message) => roleOf(message) !== "system");
  let kept: unknown[] = [];
  let found = false;
  let restarts = 0;
  let command: Command | undefined;
  for (let index = 0; index < history.length; index++) {
    const message = history[index];
    const role = roleOf(message);
    const blocks = role === "user" ? blocksOf(message) : [];
    const commands = blocks.map(commandIn);
    if (!commands.some(Boolean) || modelReplied(protocol, history, index + 1)) {
      if (!command || !isPlainReply(readingOf(protocol, message))) kept.push(message);
      if (role !== "system") command = undefined;
      continue;
    }
    found = true;
    const restart = commands.findLastIndex((typed) => typed?.name === "new");
    if (restart >= 0) {
      kept = history.slice(0, opening);
      restarts++;
    }
    const rest = blocks.filter((_, at) => at > restart && !commands[at]);
    if (rest.some(matters)) kept.push(withBlocks(message, rest));
    command = commands[blocks.findLastIndex(matters)];
  }
  return { messages: kept, found, command, restarts };
}
