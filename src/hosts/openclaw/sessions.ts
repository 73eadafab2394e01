import { flatText } from "../../conversation/flat-text.ts";
import type { Message } from "../../conversation/message.ts";
import type { Context } from "../../conversation/view.ts";
import { fieldsOf } from "../../formats/fields.ts";
import { piCodec } from "../../formats/pi.ts";
import type { Engine, Session, SessionSummary } from "../../index.ts";
import { readOpenClawEvents } from "../../transcripts/openclaw-events.ts";
import type { Host, PluginApi, SessionRef, Target } from "./api.ts";
import { type Bookmark, dropBookmark, putBookmark, takeBookmark } from "./bookmarks.ts";
import { identityOf } from "./project.ts";
import { lastModel } from "./summarizer.ts";
import { readAdded, readWhole } from "./transcript.ts";

/** How many of an agent's latest sessions may be the one that a side run was copied from. */
const MOST_CANDIDATES = 32;
const LAST_FEW = 8;
const HARNESS = "openclaw";

/** A chat's key is the owner, so nothing is ever shared between chats, however alike they begin. */
const ownerOf = ({ sessionKey, sessionId }: SessionRef): string => sessionKey ?? sessionId;

export function agentOf({ sessionKey = "", sessionTarget }: SessionRef): string | undefined {
  return sessionTarget?.agentId ?? /^agent:([^:]+):/.exec(sessionKey)?.[1];
}

/** The memory flush and its like run on a copy of a session, under an id that is never used again. */
export function isSideRun({ sessionId }: SessionRef): boolean {
  return sessionId.startsWith("internal-session-effects");
}

export interface Following {
  /** Leaves out a message that waits for its turn. */
  readonly settled?: boolean;
  /** Leaves a conversation that is already stored as it is, since a turn may be at work on it. */
  readonly once?: boolean;
}

export interface Followed {
  readonly session: Session;
  /** The model that last replied. */
  readonly model?: string;
}

const targetOf = ({ sessionId, sessionKey, sessionTarget }: SessionRef): Target => ({
  ...sessionTarget,
  sessionId,
  sessionKey,
});

const whoOf = (ref: SessionRef): { owner: string; format: "pi"; harness: string } => ({
  owner: ownerOf(ref),
  format: "pi",
  harness: HARNESS,
});

function withoutWaiting(messages: readonly unknown[]): readonly unknown[] {
  return messages.slice(0, messages.findLastIndex((raw) => fieldsOf(raw).role !== "user") + 1);
}

/** Undefined unless our copy is as it was left, and the transcript has only grown since. */
async function followAdded(host: Host, engine: Engine, ref: SessionRef, mark: Bookmark): Promise<Followed | undefined> {
  const { events = [], place } = (await readAdded(host, targetOf(ref), mark.place)) ?? {};
  const session = place && (await engine.session(mark.id, whoOf(ref)));
  if (!session || (await session.append([])) !== mark.stored) return undefined;
  const added = await readOpenClawEvents(`session ${ref.sessionId}`, [{ type: "session", version: 4 }, ...events]);
  const all = [...mark.waiting, ...added.messages];
  const messages = withoutWaiting(all);
  const stored = await session.append(messages, { harness: HARNESS });
  // Another process may have gone on from the same bookmark, which a whole read sets right.
  if (stored !== mark.stored + messages.length) return undefined;
  const model = lastModel(messages) ?? mark.model;
  await putBookmark(host.api, engine, ref, { ...mark, place, stored, waiting: all.slice(messages.length), model });
  return { session, model };
}

async function followWhole(
  host: Host,
  engine: Engine,
  ref: SessionRef,
  { settled, once }: Following,
): Promise<Followed | undefined> {
  const { sessionId } = ref;
  const { events, place } = await readWhole(host, targetOf(ref));
  if (events.length === 0) return undefined;
  const { reset, compaction, messages: all } = await readOpenClawEvents(`session ${sessionId}`, events);
  const messages = settled ? withoutWaiting(all) : all;
  // `/new` keeps the session's id, and must leave the old checkpoint, pins and messages behind.
  const id = reset ? `${sessionId}.${reset}` : sessionId;
  const who = whoOf(ref);
  const [stored] = once ? await engine.sessions({ id, owner: who.owner }) : [];
  const session = await engine.session(id, who);
  if (stored?.messages) return { session };
  await engine.resume({ ...who, session: id, messages });
  const model = lastModel(messages);
  if (compaction && compaction.through > messages.length) return { session, model };
  if (compaction) await session.inherit(compaction);
  const waiting = all.slice(messages.length);
  if (settled && place)
    await putBookmark(host.api, engine, ref, { place, id, stored: messages.length, waiting, model });
  return { session, model };
}

/**
 * Brings our copy of a session up to date from OpenClaw's transcript. The messages that `assemble` is given won't do:
 * they are only the newest, and rewritten for the model.
 */
export async function follow(
  host: Host,
  engine: Engine,
  ref: SessionRef,
  options: Following = {},
): Promise<Followed | undefined> {
  const mark = await takeBookmark(host.api, engine, ref);
  const followed = mark && options.settled && !options.once ? await followAdded(host, engine, ref, mark) : undefined;
  return followed ?? followWhole(host, engine, ref, options);
}

/**
 * OpenClaw retries an unanswered message by pasting it into its prompt, out of our reach. If it had to be shortened,
 * a line after it in the transcript makes it history, which is ours to assemble.
 */
export async function closeOversized(host: Host, ref: SessionRef, { boundary, messages }: Context): Promise<void> {
  const last = messages.at(-1);
  if (last?.role !== "user" || !boundary.clips.some(({ seq }) => seq === last.seq)) return;
  const text = "This message is too long for the model, which is shown a part of it. All of it is stored.";
  await (await host.transcripts()).appendAssistantMirrorMessageByIdentity({ ...targetOf(ref), text });
}

export async function timeOf(session: Session, seq: number): Promise<number> {
  for await (const { timestamp = 0 } of session.messages({ from: Math.max(seq, 1), to: seq })) return timestamp;
  return 0;
}

/** What is stored under one of OpenClaw's session ids, the present conversation first. */
export async function conversationsOf(engine: Engine, ref: SessionRef): Promise<SessionSummary[]> {
  const stored = await engine.sessions({ owner: ownerOf(ref) });
  return stored
    .filter(({ id }) => id === ref.sessionId || id.startsWith(`${ref.sessionId}.`))
    .sort((a, b) => b.createdAt - a.createdAt);
}

/** Erases a chat's copies under its earlier session ids too. */
export async function forgetChat(api: PluginApi, engine: Engine, ref: SessionRef): Promise<void> {
  await engine.forget(await engine.sessions({ owner: ownerOf(ref) }));
  await dropBookmark(api, ref);
}

/** The session that a side run copied, which OpenClaw doesn't name: the one whose last reply the copy holds. */
export async function originOf(
  engine: Engine,
  ref: SessionRef,
  copy: readonly unknown[],
): Promise<Session | undefined> {
  const texts = new Map(copy.map((raw) => [identityOf(raw), flatText(piCodec.read(raw))]));
  const stored = (await engine.sessions()).filter(({ owner }) => owner.startsWith(`agent:${agentOf(ref)}:`));
  for (const { id, owner, messages: count } of stored.slice(0, MOST_CANDIDATES)) {
    const session = await engine.find(id, owner);
    let last: Message | undefined;
    for await (const message of session.messages({ from: Math.max(count - LAST_FEW, 1) })) {
      if (message.role === "assistant" && !message.unsent) last = message;
    }
    if (last && texts.get(identityOf(last.raw)) === flatText(last)) return session;
  }
  return undefined;
}
