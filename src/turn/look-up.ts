import { findSession } from "../log/find.ts";
import { shapeUpTo } from "../log/fork.ts";
import { type History, withDropped, withHistory, withOpening } from "../log/history.ts";
import { overlapOf } from "../log/overlap.ts";
import { ScratchLog } from "../log/scratch-log.ts";
import { emptyState, type State, withoutDropped } from "../log/state.ts";
import type { RequestOptions } from "../request/options.ts";
import { requestLikeLast } from "../request/request.ts";
import type { OpenSessions } from "./open-sessions.ts";
import { buildView, type View } from "./view.ts";

/** The state that a turn with this history would start from. */
async function stateFor(sessions: OpenSessions, given: History): Promise<{ state: State; history: History }> {
  const { owner, id = "", format } = given;
  const record = await findSession(sessions.store, given);
  if (!record) return { state: emptyState({ owner, id }, format), history: given };

  const { log } = sessions.get(record);
  const stored = await log.read(record);
  const { thread, opening, dropped, length } = await overlapOf(log, stored, given);
  const { shape, compaction } = await shapeUpTo(sessions.store, thread, dropped + length);
  const history = withDropped(withOpening(given, opening), dropped);
  const checkpoint = compaction && { ...compaction.checkpoint, ...shape.reissue };
  const retained = shape.boundary.retained.flatMap((seq) => history.messages[seq - dropped - 1] ?? []);
  const context = withoutDropped({ ...stored.context, boundary: shape.boundary, checkpoint, retained }, dropped);
  return { state: { ...stored, shape, compaction, context }, history };
}

/** The view of a history, by what is stored of its beginning. It stores nothing and never compacts. */
export async function lookUpView(sessions: OpenSessions, given: History, options: RequestOptions): Promise<View> {
  const found = await sessions.outage.guard(
    given,
    () => stateFor(sessions, given),
    async () => sessions.outage.standIn(given),
  );
  const { history } = found;
  const state = withHistory(found.state, history);
  const source = { services: sessions.services, log: new ScratchLog(state, history.messages) };
  return buildView(source, state, await requestLikeLast(source, state, options, history));
}
