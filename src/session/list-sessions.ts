import { proseOf } from "../conversation/message.ts";
import { sliceText } from "../conversation/text.ts";
import { hasCode } from "../error.ts";
import { codecFor } from "../formats/codecs.ts";
import { checkpointEntry, lastEntry, shapeOf } from "../log/entries.ts";
import { fromStored } from "../log/messages.ts";
import type { SessionKey, SessionRecord, Store } from "../store/store.ts";

export interface SessionFilter extends Partial<SessionKey> {
  /** An owner of this name, or the end user of this name under any of the proxy's credentials. */
  readonly person?: string;
  readonly updatedBefore?: number;
  /** Adds `opening` and `compactions`, which takes a few reads for each session. */
  readonly details?: boolean;
}

export interface SessionSummary extends Omit<SessionRecord, "head" | "prompt"> {
  readonly messages: number;
  /** The user's first words, on one line. */
  readonly opening?: string;
  /** How many are in force. */
  readonly compactions?: number;
}

const CREDENTIAL = /^(?:key-[\da-f]{32}|anonymous)\//;
const OPENING_MESSAGES = 8;
const OPENING_CHARACTERS = 60;

async function openingOf(store: Store, { head, format }: SessionRecord): Promise<string> {
  for (let seq = 1; seq <= Math.min(head.seq, OPENING_MESSAGES); seq++) {
    const [stored] = await store.messages(head, { from: seq, to: seq });
    const message = stored && fromStored(codecFor(format), stored);
    const prose = message?.role === "user" && !message.injected ? proseOf(message).trim() : "";
    const line = sliceText(prose, 0, 100 * OPENING_CHARACTERS).replace(/\s+/g, " ");
    if (line) return line.length > OPENING_CHARACTERS ? `${sliceText(line, 0, OPENING_CHARACTERS - 1)}…` : line;
  }
  return "";
}

async function compactionsOf(store: Store, { head }: SessionRecord): Promise<number> {
  const id = shapeOf(await lastEntry(store, head, "checkpoint", "boundary")).checkpoint;
  return (await checkpointEntry(store, head, id))?.data.count ?? 0;
}

function summaryOf({ head, prompt: _, ...rest }: SessionRecord): SessionSummary {
  return { ...rest, messages: head.seq };
}

/** Most recently updated first. */
export async function listSessions(store: Store, filter: SessionFilter = {}): Promise<SessionSummary[]> {
  const { owner, id, updatedBefore, person, details } = filter;
  const records = (await store.sessions({ owner, id, updatedBefore })).filter(
    (record) => person === undefined || record.owner === person || record.owner.replace(CREDENTIAL, "") === person,
  );
  if (!details) return records.map(summaryOf);
  const summaries: SessionSummary[] = [];
  for (const record of records) {
    try {
      const [opening, compactions] = await Promise.all([openingOf(store, record), compactionsOf(store, record)]);
      summaries.push({ ...summaryOf(record), opening, compactions });
    } catch (error) {
      // It was forgotten while the list was made.
      if (!hasCode(error, "not_found")) throw error;
    }
  }
  return summaries;
}
