import { type Fields, fieldsOf, listOf } from "../formats/fields.ts";
import type { Location } from "./errors.ts";
import type { Log } from "./log.ts";

/** A message of Gemini CLI's chat, and where it was last written. */
export interface ChatRecord {
  readonly fields: Fields;
  readonly at: () => Location;
  /** Set on the summary of a compaction: how many of the messages before it stayed in the context. */
  readonly kept?: number;
}

type Chat = Map<unknown, ChatRecord>;

const ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!";

function acknowledgesSummary({ fields: { type, content } }: ChatRecord): boolean {
  return type === "gemini" && fieldsOf(listOf(content)[0]).text === ACKNOWLEDGEMENT;
}

function dropFrom(chat: Chat, ids: readonly unknown[], first: number): void {
  for (const id of ids.slice(first)) chat.delete(id);
}

/** A compaction writes its summary, a stock reply, and the messages that it keeps once more under new ids. */
function foldCompaction(chat: Chat): void {
  const [ids, records] = [[...chat.keys()], [...chat.values()]];
  const reply = records.findLastIndex(acknowledgesSummary);
  const summary = records[reply - 1];
  if (!summary) return;
  chat.set(ids[reply - 1], { ...summary, kept: records.length - reply - 1 });
  dropFrom(chat, ids, reply);
}

/**
 * The file is a journal, in which a message is written again as its tool calls go on. A `$patch` or a new list of
 * `messages` is how the client trims its own context, shortening results and dropping messages, so the originals stay.
 */
export async function replayChat(log: Log): Promise<ChatRecord[]> {
  const chat: Chat = new Map();
  const seen = new Set<unknown>();
  let isCompacting = false;
  for await (const [{ line }, record] of log.scan()) {
    const at = (): Location => ({ file: log.input.name, line });
    const isMessage = "id" in record || "type" in record;
    const listed = listOf(fieldsOf(record.$set ?? record).messages).map(fieldsOf);
    for (const fields of isMessage ? [record] : listed.filter(({ id }) => !seen.has(id))) {
      seen.add(fields.id ?? fields);
      chat.set(fields.id ?? fields, { fields, at });
      isCompacting ||= acknowledgesSummary({ fields, at });
    }
    if (isCompacting && (listed.length > 0 || fieldsOf(record.$patch).removeIds)) {
      foldCompaction(chat);
      isCompacting = false;
    }
    if ("$rewindTo" in record) {
      const ids = [...chat.keys()];
      // It may name a copy that was left out, and then there is no telling where the user went back to.
      if (chat.has(record.$rewindTo)) dropFrom(chat, ids, ids.indexOf(record.$rewindTo));
    }
  }
  return [...chat.values()];
}
