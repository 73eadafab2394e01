import { formatCount } from "../../conversation/text.ts";
import { ThroughlineError } from "../../error.ts";
import type { CompactResult, Conversation, Engine, RequestOptions, Session } from "../../index.ts";
import { type CommandContext, SESSION_COMMANDS } from "../../session/commands.ts";
import { sessionNamedIn } from "../../session/conversations.ts";
import type { Command } from "./commands.ts";

export interface CommandRequest extends Conversation, RequestOptions {
  /** More than a system prompt came with the command. */
  readonly hasHistory: boolean;
}

export interface CommandAnswer {
  readonly text: string;
  readonly session?: string;
}

const NOTHING_TO_COMPACT = "There is nothing to compact yet.";
const NEW_SESSION = "Started a new session. The model no longer sees the earlier messages.";
const BEFORE_ANY_MESSAGE = {
  compact: NOTHING_TO_COMPACT,
  status: "No messages yet.\n🧹 Compactions: 0",
  pin: "Nothing is pinned, since there is no conversation yet. Send a message first.",
  unpin: "Nothing is pinned.",
  undo: "There is no compaction to undo.",
};

/** The answer to any command in a conversation that the proxy passes through. */
export function passedThrough({ name }: Command, canRestart: boolean): CommandAnswer {
  if (name === "new" && canRestart) return { text: NEW_SESSION };
  return { text: `The provider keeps or compacts this conversation's history, so /${name} is not available here.` };
}

/** A command with no history before it means the session that the request names, and must not empty it. */
async function sessionOf(engine: Engine, request: CommandRequest): Promise<Session | undefined> {
  if (request.hasHistory) return engine.resume(request);
  const { owner } = request;
  const id = sessionNamedIn(request);
  const [found] = id === undefined ? [] : await engine.sessions({ id, owner });
  return found && engine.find(found.id, owner);
}

function describeCompaction(result: CompactResult): string {
  if (!result.compacted) return NOTHING_TO_COMPACT;
  return `🧹 Compaction complete: ${formatCount(result.tokensBefore)} → ${formatCount(result.tokensAfter)} tokens.`;
}

/** A summary can share the prompt cache only if the command came with the history. */
function contextOf(engine: Engine, session: Session, request: CommandRequest): CommandContext {
  const { model, window, clientWindow, server, maxOutputTokens, minOutputTokens } = request;
  return {
    session,
    request: () => ({ model, window, clientWindow, server, maxOutputTokens, minOutputTokens }),
    compact: (options) =>
      request.hasHistory
        ? engine.compact({ ...request, ...options, session: session.id, restarts: 0 })
        : session.compact({ ...request, ...options, aside: undefined }),
    describeCompaction,
  };
}

/** A command that fails is answered in words, since a chat may not show an error. Only a store that is down throws. */
export async function carryOut(
  engine: Engine,
  { name, argument = "" }: Command,
  request: CommandRequest,
): Promise<CommandAnswer> {
  if (name === "new") return { text: NEW_SESSION, session: sessionNamedIn(request) };
  try {
    const session = await sessionOf(engine, request);
    if (!session) return { text: BEFORE_ANY_MESSAGE[name] };
    const text = await SESSION_COMMANDS[name].run(contextOf(engine, session, request), argument);
    return { text, session: session.id };
  } catch (error) {
    if (!(error instanceof ThroughlineError) || error.code === "store_failed") throw error;
    return { text: `/${name} failed, and nothing has changed. ${error.message}` };
  }
}
