import { ThroughlineError } from "../error.ts";
import type { ChatCommands } from "../session/commands.ts";

/** What a user typed after `/throughline`, which alone shows the status. */
export function readCommand(typed: string): { name: string; argument: string } {
  const [word = ""] = typed.trim().split(/\s/, 1);
  return { name: word.toLowerCase() || "status", argument: typed.trim().slice(word.length).trim() };
}

/** The answer to it. An error that is worded for the user is one too. */
export async function answerCommand<Context>(
  commands: ChatCommands<Context>,
  context: Context,
  typed: string,
): Promise<string> {
  const { name, argument } = readCommand(typed);
  try {
    return await commands.run(context, name, argument);
  } catch (error) {
    if (error instanceof ThroughlineError) return error.message;
    throw error;
  }
}
