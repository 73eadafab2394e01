import { readOpening } from "../../checkpoint/frame.ts";
import { fieldsOf, listOf, stringOf } from "../../formats/fields.ts";
import { isRecordedSummary } from "../../harnesses/recorded-summary.ts";
import type { Engine, Session } from "../../index.ts";
import type { ApiMessage, Block } from "./plugin/api.ts";
import type { Update } from "./plugin/protocol.ts";
import { isOurs } from "./rows.ts";

/** The start of a reply is left as it is by clipping, and by being built anew without its thinking. */
const MARK_LENGTH = 100;
/** How many of the latest sessions may be the one that a new session was forked from. */
const LIKELY_PARENTS = 20;

const ENVELOPE = { harness: "claude-code" } as const;

const blocksOf = (raw: unknown): readonly Block[] => listOf(fieldsOf(raw).content) as Block[];

/** What a reply is known by. It is empty for any other message. */
function markOf(raw: unknown): string {
  if (fieldsOf(raw).role !== "assistant") return "";
  const blocks = blocksOf(raw);
  const calls = blocks.flatMap(({ type, id }) => (type === "tool_use" ? [id] : []));
  const text = blocks.map((block) => stringOf(block.text)).join("");
  return calls.join() || text.replace(/\s/g, "").slice(0, MARK_LENGTH);
}

function repliesIn(messages: readonly unknown[]): { readonly index: number; readonly mark: string }[] {
  return messages.map((raw, index) => ({ index, mark: markOf(raw) })).filter(({ mark }) => mark !== "");
}

const keyOf = (block: Block): string => stringOf(block.tool_use_id) || stringOf(block.text).trim() || block.type;

/** Claude Code goes on adding to its last user message. This leaves out the blocks that are stored already. */
function withoutKnown(messages: readonly ApiMessage[], known: readonly Block[]): ApiMessage[] {
  const [first, ...rest] = messages;
  if (first?.role !== "user") return [...messages];
  const keys = new Set(known.map(keyOf));
  const content = first.content.filter((block) => !keys.has(keyOf(block)));
  return content.length > 0 ? [{ ...first, content }, ...rest] : rest;
}

async function originals(session: Session, range: { from?: number; to?: number }): Promise<unknown[]> {
  const raws: unknown[] = [];
  for await (const { raw } of session.messages(range)) raws.push(raw);
  return raws;
}

/** Leaves out the compacted steps that follow a checkpoint because they loaded tools. */
async function withoutRetained(session: Session, messages: readonly ApiMessage[]): Promise<readonly ApiMessage[]> {
  const retained = repliesIn((await session.rejoin()).context.retained.map(({ raw }) => raw));
  const last = repliesIn(messages).findLast(({ mark }) => retained.some((reply) => reply.mark === mark));
  if (!last) return messages;
  const [results, ...rest] = messages.slice(last.index + 1);
  const said = blocksOf(results).filter(({ type }) => type !== "tool_result");
  return [{ role: "user", content: [...blocksOf(messages[0]), ...said] }, ...rest];
}

/** A fork has a new id, and only its checkpoint shows where it came from. */
async function branchFromParent(engine: Engine, id: string, opening: string): Promise<Session | undefined> {
  const candidates = (await engine.sessions({ owner: "" })).filter(({ format }) => format === "anthropic");
  for (const candidate of candidates.slice(0, LIKELY_PARENTS)) {
    const parent = await engine.find(candidate.id, "");
    const checkpoint = (await parent.history()).findLast(({ text }) => opening.startsWith(text.trim()));
    if (checkpoint) return parent.branch(id, checkpoint.number);
  }
  return undefined;
}

/**
 * Makes a session end as Claude Code's messages do. Those begin at its last compaction, and their user messages lose
 * and gain reminders, so the two are lined up by their replies.
 */
async function lineUp(engine: Engine, session: Session, given: readonly ApiMessage[], opening?: Block): Promise<void> {
  const summary = stringOf(opening?.text);
  const tip = await session.append([]);
  const covered = readOpening(summary) ?? Number.POSITIVE_INFINITY;
  const isOwn = covered <= tip;
  const base = isOwn ? covered : 0;
  const stored = await originals(session, { from: base + 1 });
  const messages = isOwn ? await withoutRetained(session, given) : given;
  const [held, sent] = [repliesIn(stored), repliesIn(messages)];
  const start = held.findIndex(({ mark }) => mark === sent[0]?.mark);
  let shared = 0;
  while (start >= 0 && shared < sent.length && sent[shared]?.mark === held[start + shared]?.mark) shared++;

  const rest = messages.slice((sent[shared - 1]?.index ?? -1) + 1);
  if (opening && !isOwn && shared === 0) {
    const through = await session.append(
      rest.slice(0, 1).map((first) => ({ ...first, content: [opening] })),
      ENVELOPE,
    );
    await session.append(withoutKnown(rest, [opening]), ENVELOPE);
    return session.inherit({ type: "compaction", summary, through });
  }

  const kept = shared > 0 ? (held[start + shared - 1]?.index ?? 0) + 1 : 0;
  const known = blocksOf(messages[0]).filter((block) => block === opening || isOurs(stringOf(block.text)));
  const unanswered = stored.slice(kept);
  if (repliesIn(unanswered).length === 0) {
    await session.append(withoutKnown(rest, [...known, ...unanswered.flatMap(blocksOf)]), ENVELOPE);
  } else {
    // The user has rewound the conversation.
    const history = [...(await originals(session, { to: base + kept })), ...withoutKnown(rest, known)];
    await engine.resume({ session: session.id, format: "anthropic", messages: history, ...ENVELOPE });
  }
  // Claude Code compacted by itself, and kept some messages.
  const through = (held[start]?.index ?? 0) - 1;
  if (opening && !isOwn && through > 0) await session.inherit({ type: "compaction", summary, through });
}

export function sessionIdOf({ session, agentId }: Pick<Update, "session" | "agentId">): string {
  return agentId === undefined ? session : `${session}/${agentId}`;
}

/** Stores what is new in a loop, and returns its session. */
export async function follow(engine: Engine, update: Update): Promise<Session> {
  const { messages, isWhole } = update;
  const id = sessionIdOf(update);
  const isSummary = ({ text }: Block): boolean =>
    typeof text === "string" && (readOpening(text) !== undefined || isRecordedSummary(text));
  const opening = isWhole ? messages[0]?.content.find(isSummary) : undefined;
  const mayBeFork = opening !== undefined && (await engine.sessions({ id, owner: "" })).length === 0;
  const session =
    (mayBeFork ? await branchFromParent(engine, id, stringOf(opening.text)) : undefined) ??
    (await engine.session(id, { format: "anthropic" }));
  await (isWhole ? lineUp(engine, session, messages, opening) : session.append(messages, ENVELOPE));
  return session;
}
