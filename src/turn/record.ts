import type { Message } from "../conversation/message.ts";
import { ThroughlineError } from "../error.ts";
import { type Call, entry } from "../log/entries.ts";
import { mayBeStranger, repliesIn } from "../log/find.ts";
import { type History, withHistory, withReply } from "../log/history.ts";
import { holds, isSameSession } from "../log/log.ts";
import { toStored } from "../log/messages.ts";
import type { State } from "../log/state.ts";
import { splitSession } from "../log/store-history.ts";
import type { Batch } from "../store/store.ts";
import type { OpenSession, OpenSessions } from "./open-sessions.ts";
import { prepareAhead } from "./prepare-ahead.ts";
import { resumeIn } from "./resume.ts";
import type { View } from "./view.ts";

/** An answered call. */
export interface Answer {
  readonly view: View;
  readonly reply: readonly Message[];
  readonly call: Call;
}

function batchFor({ context, tip }: State, { reply, call }: Answer): Batch {
  const incoming = reply.map(({ raw }) => ({ raw }));
  const replies = [...repliesIn(reply).keys()];
  return { messages: toStored(context.codec, tip.hash, incoming), entries: [entry("call", call)], replies };
}

/** Stores a reply where the engine holds the only copy of the history. */
export async function recordReply(session: OpenSession, answer: Answer): Promise<void> {
  const { log } = session;
  const state = await log.write(async (latest) => {
    if (await holds(log, latest, answer.view.state.tip)) return batchFor(latest, answer);
    throw new ThroughlineError("conflict", "The session was replaced during this turn, so its reply wasn't stored.");
  });
  prepareAhead(session, state, answer.view);
}

/** Whether the session's client has gone on from another reply, so that storing this one would take it back. */
async function hasGoneOn({ log }: OpenSession, state: State, { tip }: History): Promise<boolean> {
  if (!(await holds(log, state, tip))) return false;
  return (await log.originals(state, { from: tip.seq + 1 })).some(({ role }) => role !== "assistant");
}

/** Stores the reply to a history that its client holds, and returns the session that has it. */
export async function recordResent(
  sessions: OpenSessions,
  session: OpenSession,
  history: History,
  answer: Answer,
): Promise<OpenSession> {
  const { view, reply } = answer;
  let isLatest = false;
  const state = await session.log.write((latest) => {
    isLatest = latest.tip.hash === history.tip.hash && isSameSession(view.state, latest);
    return isLatest ? batchFor(latest, answer) : undefined;
  });
  if (isLatest) {
    prepareAhead(session, withHistory(state, withReply(history, reply)), view);
    return session;
  }

  // Another request got there first. If this reply counts too, it goes on a thread or in a session of its own.
  if (reply.length === 0 || view.request.signal?.aborted || !isSameSession(view.state, state)) return session;
  if (await mayBeStranger(session.log, history)) {
    const own = sessions.get(await splitSession(sessions.store, view.state, history));
    await own.log.write((latest) => batchFor(latest, answer));
    return own;
  }
  const replies = [...repliesIn(reply).keys()];
  if (!(await hasGoneOn(session, state, history))) await resumeIn(session, withReply(history, reply), { replies });
  return session;
}
