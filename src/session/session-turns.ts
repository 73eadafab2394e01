import { viewOf } from "../conversation/view.ts";
import { checkHarness, harnessOfPrompt } from "../harnesses/recognise.ts";
import { budgetFor } from "../request/budget.ts";
import type { RequestOptions } from "../request/options.ts";
import { requestFor, requestLikeLast } from "../request/request.ts";
import { sizeOf } from "../request/size.ts";
import type { SessionKey } from "../store/store.ts";
import { fittedView } from "../turn/begin.ts";
import type { OpenSessions } from "../turn/open-sessions.ts";
import { Turn } from "../turn/turn.ts";
import { buildView } from "../turn/view.ts";
import { checkNumbers } from "./arguments.ts";

export interface BeginOptions<M = unknown> extends RequestOptions<M> {
  /** What is new since the last turn: the user's message, or tool results. It is stored before anything else. */
  readonly add?: readonly M[];
  /** What the other options leave out is as in the last call, for a host that isn't told everything each time. */
  readonly likeLast?: boolean;
}

export interface RejoinOptions extends RequestOptions {
  /** How many times the host has had this call recovered already. Each recovery cuts deeper. */
  readonly attempt?: number;
}

export async function beginTurn<M>(
  sessions: OpenSessions,
  key: SessionKey,
  options: BeginOptions<M>,
): Promise<Turn<M>> {
  checkNumbers(options);
  const session = sessions.get(key);
  const harness = checkHarness(options.harness) ?? harnessOfPrompt(options.system, []);
  const envelope = harness ? { harness } : {};
  const state = await session.log.append((options.add ?? []).map((raw) => ({ raw, envelope })));
  const request = await (options.likeLast
    ? requestLikeLast(session, state, options)
    : requestFor(session.services, state.record.format, options));
  const view = await fittedView(session, state, request);
  const tokens = view.state === state ? view.tokens : sizeOf(budgetFor(state, request), viewOf(state.context));
  return new Turn(sessions, { source: session, session, view }, { before: { state, tokens } });
}

/** The turn of a call that was made with the view as it is now. */
export async function rejoinTurn(sessions: OpenSessions, key: SessionKey, options: RejoinOptions): Promise<Turn> {
  const session = sessions.get(key);
  const state = await session.log.read();
  const view = await buildView(session, state, await requestLikeLast(session, state, options));
  return new Turn(sessions, { source: session, session, view }, { before: view, attempt: options.attempt });
}

/** Finishes the turn of the last stored reply, unless that has been done. */
export async function finishLastTurn(sessions: OpenSessions, key: SessionKey, options: RequestOptions): Promise<void> {
  const session = sessions.get(key);
  const state = await session.log.read();
  const { context, latest } = state;
  const index = context.messages.findLastIndex(({ role, unsent }) => role === "assistant" && !unsent);
  const reply = context.messages[index];
  if (!reply || reply.seq - 1 <= (latest.call?.data.seq ?? 0)) return;
  const asked = { ...state, context: { ...context, messages: context.messages.slice(0, index) } };
  const view = await buildView(session, asked, await requestLikeLast(session, state, options));
  // A host that stores the messages itself may also have left some out of the prompt.
  await new Turn(sessions, { source: session, session, view }).finish({ usage: reply.usage, promptEdited: true });
}
