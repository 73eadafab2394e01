import type { Format } from "../conversation/codec.ts";
import { ThroughlineError } from "../error.ts";
import { checkHarness } from "../harnesses/recognise.ts";
import { type History, readHistory } from "../log/history.ts";
import { successorId } from "../log/session-ids.ts";
import type { CompactOptions, CompactResult, RequestOptions } from "../request/options.ts";
import { requestFor } from "../request/request.ts";
import { beginResent } from "../turn/begin.ts";
import { lookUpView } from "../turn/look-up.ts";
import type { OpenSessions } from "../turn/open-sessions.ts";
import { resume } from "../turn/resume.ts";
import { Turn } from "../turn/turn.ts";
import { outgoing } from "../turn/view.ts";
import { checkFormat, checkNumbers } from "./arguments.ts";
import { compactNow } from "./manual.ts";
import { Session } from "./session.ts";

export { idInFormat } from "../log/session-ids.ts";

/** A conversation as a caller that keeps its own history holds it. */
export interface Conversation<M = unknown> {
  /** The whole history. Only what is new is stored, and an edit or a regeneration keeps the checkpoint. */
  readonly messages: readonly M[];
  /** Without it, the session is found from the messages and the system prompt. */
  readonly session?: string;
  /** It can't be detected, since the first messages of a conversation look alike in every format. */
  readonly format: Format;
  /** The system prompt, where it is sent beside the messages. */
  readonly system?: unknown;
  /** The agent that it comes from. It is stored with the messages, so later calls may leave it out. */
  readonly harness?: string;
  /** Sessions and notes of different owners never meet, even under the same id. */
  readonly owner?: string;
  /** Who owned the conversation before its user was named. A session that the history proves its own is moved. */
  readonly formerOwner?: string;
  /** How often the user has started afresh under this id. `work` goes on as `work~1`. */
  readonly restarts?: number;
}

/** The id of the session that a conversation names, if it names one. */
export function sessionNamedIn({ session, restarts = 0 }: Conversation): string | undefined {
  return session === undefined ? undefined : successorId(session, restarts);
}

export interface ConversationView<M = unknown> {
  readonly messages: M[];
  /** False when `messages` is exactly the history. */
  readonly changed: boolean;
}

function historyOf({ histories }: OpenSessions, conversation: Conversation): Promise<History> {
  const { messages, system, owner = "", formerOwner } = conversation;
  if (!Array.isArray(messages)) throw new ThroughlineError("invalid_input", "`messages` must be an array.");
  const id = sessionNamedIn(conversation);
  const format = checkFormat(conversation.format);
  const harness = checkHarness(conversation.harness);
  return readHistory(messages, { owner, formerOwner, id, system, format, harness }, histories);
}

export async function beginConversation<M>(
  sessions: OpenSessions,
  options: Conversation<M> & RequestOptions<M>,
): Promise<Turn<M>> {
  checkNumbers(options);
  const history = await historyOf(sessions, options);
  const request = await requestFor(sessions.services, history.format, options, history);
  return new Turn(sessions, await beginResent(sessions, request, history));
}

export async function compactConversation(
  sessions: OpenSessions,
  options: Conversation & CompactOptions,
): Promise<CompactResult> {
  const given = await historyOf(sessions, options);
  const { session, history } = await resume(sessions, given, { prompt: given.prompt });
  return compactNow(session, options, history);
}

export async function viewConversation<M>(
  sessions: OpenSessions,
  options: Conversation<M> & RequestOptions<M>,
): Promise<ConversationView<M>> {
  const history = await historyOf(sessions, options);
  return outgoing(await lookUpView(sessions, history, options)) as ConversationView<M>;
}

export async function resumeConversation(sessions: OpenSessions, conversation: Conversation): Promise<Session> {
  const history = await historyOf(sessions, conversation);
  // A caller that only stores messages may not know the system prompt that they will be sent with.
  const showsPrompt = conversation.system !== undefined || history.system.length > 0;
  const { state } = await resume(sessions, history, showsPrompt ? { prompt: history.prompt } : {});
  return new Session(sessions, state.record);
}
