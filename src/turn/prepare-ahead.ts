import type { State } from "../log/state.ts";
import { budgetFor } from "../request/budget.ts";
import { decide } from "./decide.ts";
import { causeOf, flushBeside, isOpening } from "./fit.ts";
import type { OpenSession } from "./open-sessions.ts";
import type { View } from "./view.ts";

/** After the reply to `sent`: starts the memory flush and the next summary in the background, if they are due. */
export function prepareAhead(session: OpenSession, state: State, sent: View): void {
  const { services, drafter, flusher } = session;
  const { request } = sent;
  if (services.extensions.contextEngine()) return;
  const wasOpening = isOpening(sent.state);
  const { forceFlushTranscriptBytes: bytes } = request.config.compaction.memoryFlush;
  const mayBeOneShot = wasOpening && request.history !== undefined;
  if (bytes > 0 && state.bytes >= bytes && !mayBeOneShot) {
    void flusher.run({ state, request, through: state.latest.call?.data.seq ?? 0 });
  }
  if (drafter.writingThrough !== undefined) return;

  const budget = budgetFor(state, request);
  const cause = causeOf(session, state, request, budget);
  const decision = decide(state, budget, { ...cause, event: "reply", isOpening: wasOpening });
  if (decision.act !== "prepare") return;
  flushBeside(decision.plan, session);
  drafter.prepare(decision.plan);
}
