import { hash } from "node:crypto";
import { codecFor } from "../formats/codecs.ts";
import { fieldsOf } from "../formats/fields.ts";
import { saidIn } from "../log/hashes.ts";
import { fromStored } from "../log/messages.ts";
import { isGenerated } from "../log/session-ids.ts";
import type { EarlySession, Store } from "../store/store.ts";

// Under schema 1, a client that rewrote its history got a new session with a generated id each time. Chats that merely
// open alike were forked from each other in just the same way, so the tree of forks doesn't say which belong together.
// The replies do: a session goes on from another if it holds a reply that was recorded there and nowhere else.

/** A shorter reply counts only at its own place in its own tree, and not as the answer to an opening. */
const DISTINCTIVE_CHARACTERS = 40;
const OPENING_MESSAGES = 2;

interface Reply {
  readonly seq: number;
  readonly key: string;
  /** The engine got it from a model, and not from the client. */
  readonly recorded: boolean;
}

async function repliesOf(store: Store, session: EarlySession): Promise<Reply[]> {
  const threads = await store.ownRows(session, { role: "assistant", kind: "call" });
  return threads.flatMap(({ messages, entries }) =>
    messages.flatMap((stored) => {
      const { seq } = stored;
      const said = saidIn(fromStored(codecFor(session.format), stored));
      const isShort = said.length < DISTINCTIVE_CHARACTERS;
      if (isShort && seq <= OPENING_MESSAGES) return [];
      const recorded = entries.some(({ data, atSeq }) => seq <= atSeq && Number(fieldsOf(data).seq) < seq);
      return { seq, recorded, key: hash("sha256", isShort ? `${session.tree} ${seq} ${said}` : said, "base64") };
    }),
  );
}

/** For each session, its replies that exactly one session recorded, with that session. */
async function tracedReplies(
  store: Store,
  sessions: readonly EarlySession[],
): Promise<Map<string, { seq: number; source: string }[]>> {
  const replies = new Map<string, Reply[]>();
  const sources = new Map<string, string | null>();
  for (const session of sessions) {
    const own = await repliesOf(store, session);
    replies.set(session.id, own);
    for (const { key } of own.filter(({ recorded }) => recorded)) {
      sources.set(key, !sources.has(key) || sources.get(key) === session.id ? session.id : null);
    }
  }
  const traced = ({ seq, key }: Reply): { seq: number; source: string }[] => {
    const source = sources.get(key);
    return source ? [{ seq, source }] : [];
  };
  return new Map(Array.from(replies, ([id, own]) => [id, own.flatMap(traced)]));
}

/** The sessions whose replies this one holds. What came to it through a named session is that one's business. */
function sourcesOf(session: EarlySession, traced: Awaited<ReturnType<typeof tracedReplies>>): Set<string> {
  const sources = new Set(traced.get(session.id)?.map(({ source }) => source));
  for (const { id, seq } of session.ancestors) {
    const inherited = traced.get(id)?.filter((reply) => reply.seq <= seq) ?? [];
    for (const { source } of inherited) sources.add(isGenerated(id) ? source : id);
    if (!isGenerated(id)) break;
  }
  return sources;
}

/** These sessions of one owner, and those that their conversations were split over. No named session is added. */
export async function withSplitSessions(store: Store, owner: string, ids: readonly string[]): Promise<string[]> {
  const found = new Set(ids);
  const early = await store.earlySessions(owner);
  const unnamed = early.filter(({ id }) => isGenerated(id));
  if (!early.some(({ id }) => found.has(id)) || unnamed.every(({ id }) => found.has(id))) return [...found];

  const traced = await tracedReplies(store, early);
  const links = new Map(early.map(({ id }) => [id, new Set<string>()]));
  for (const session of unnamed) {
    for (const source of sourcesOf(session, traced)) {
      links.get(source)?.add(session.id);
      if (isGenerated(source)) links.get(session.id)?.add(source);
    }
  }
  // A set's iterator also visits what is added on the way.
  for (const id of found) for (const linked of links.get(id) ?? []) found.add(linked);
  return [...found];
}
