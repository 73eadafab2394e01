import { followPins, showsPins } from "../compact/pins.ts";
import type { Source } from "../compact/plan.ts";
import { hasCode } from "../error.ts";
import { mayBeStranger } from "../log/find.ts";
import { type History, seenBy, withHistory } from "../log/history.ts";
import type { State } from "../log/state.ts";
import { splitSession } from "../log/store-history.ts";
import { mapInSlices } from "../pace.ts";
import { assertRoom, type Budget, budgetBeside, budgetFor } from "../request/budget.ts";
import type { Request } from "../request/request.ts";
import { estimateMessage } from "../tokens/estimate.ts";
import { fit } from "./fit.ts";
import type { OpenSession, OpenSessions } from "./open-sessions.ts";
import { resume } from "./resume.ts";
import { buildView, type View } from "./view.ts";

/** A turn's view, and the conversation that it was made from. `session` is missing while the store is down. */
export interface Begun {
  readonly source: Source;
  readonly session?: OpenSession;
  readonly view: View;
}

const MOST_RACES = 4;

/** Makes the view of a request fit. It waits for a model only when the request wouldn't fit otherwise. */
export async function fittedView(source: Source, start: State, request: Request): Promise<View> {
  // Estimates are remembered, so a long history that is new is sized here and not in one stretch further on.
  await mapInSlices(start.context.messages, (message) => estimateMessage(message, request.family));
  const view = await buildView(source, start, request);
  if (source.services.extensions.contextEngine()) return view;
  // A window that was only inferred may be wrong, which the provider has to show.
  const isGuessed = view.budget.window < request.window && start.latest.window?.data.expires !== undefined;
  if (!isGuessed) assertRoom(view.budget);
  const budgetOf = (state: State): Budget => {
    const budget = state === start ? view.budget : budgetFor(state, request);
    const beside = request.pendingTokens ? budgetBeside(budget, request.pendingTokens) : budget;
    return view.tokens > beside.limit ? beside : budget;
  };
  const pinned = showsPins(start) ? start : await followPins(source);
  const state = await fit(source, pinned, { event: "call", request }, budgetOf);
  return state === start ? view : buildView(source, state, request);
}

/** A stored session as the request that brought `history` sees it. */
export function sourceFor(session: OpenSession, history: History): Source {
  return { ...session, log: seenBy(history, session.log) };
}

async function beginOnce(sessions: OpenSessions, request: Request, given: History): Promise<Begun> {
  // The client holds the history until it has the reply, so this write needn't wait for the disk.
  const { session, state, history } = await resume(sessions, given, { prompt: given.prompt, repeatable: true });
  const isSecond = session.awaited.has(history.tip.hash);
  if (history.id === undefined) session.awaited.add(history.tip.hash);
  try {
    const source = sourceFor(session, history);
    const view = await fittedView(source, withHistory(state, history), { ...request, history });
    if (!isSecond || !(await mayBeStranger(session.log, history))) return { source, session, view };

    // Identical requests that are under way together share a summary, but each reply gets a session of its own.
    const own = sessions.get(await splitSession(sessions.store, view.state, history));
    const ownSource = sourceFor(own, history);
    return {
      source: ownSource,
      session: own,
      view: await buildView(ownSource, await ownSource.log.read(), view.request),
    };
  } catch (error) {
    if (!isSecond) session.awaited.delete(history.tip.hash);
    throw error;
  }
}

/** Begins a turn on the last known view of a conversation, or on one that code makes alone, without the store. */
export async function beginOffline(sessions: OpenSessions, request: Request, given: History): Promise<Begun> {
  const { source, state, history } = sessions.outage.standIn(given);
  return { source, view: await fittedView(source, state, { ...request, history }) };
}

/** Begins the turn of a client that has sent its whole history: finds its session, stores what is new, makes it fit. */
export function beginResent(sessions: OpenSessions, request: Request, history: History): Promise<Begun> {
  const offline = (): Promise<Begun> => beginOffline(sessions, request, history);
  async function stored(): Promise<Begun> {
    // Some agents send all their conversations at once under one id. The last tries are as if there were none.
    for (let races = 0; races < 2 * MOST_RACES; races++) {
      try {
        return await beginOnce(sessions, request, races < MOST_RACES ? history : { ...history, id: undefined });
      } catch (error) {
        // Either the session was forgotten while this request waited, or one with another history has overtaken it.
        if (hasCode(error, "not_found")) break;
        if (!hasCode(error, "conflict")) throw error;
      }
    }
    return offline();
  }
  return sessions.outage.guard(history, stored, offline);
}
