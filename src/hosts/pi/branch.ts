import { fieldsOf } from "../../formats/fields.ts";
import type { Engine, Session } from "../../index.ts";
import type { Compaction, Entry, PiLibrary, PiMessage, SessionManager } from "./api.ts";

/** Marks a compaction in pi's log as a copy of a checkpoint. */
const OURS = { by: "throughline" };
export const ENVELOPE = { harness: "pi" } as const;

/** What a message is known by, whatever is done to its content. */
export const keyOf = ({ role, timestamp, toolCallId = "" }: PiMessage): string => `${role} ${timestamp} ${toolCallId}`;

const isSame = (a: PiMessage, b: PiMessage): boolean =>
  keyOf(a) === keyOf(b) && JSON.stringify(a.content) === JSON.stringify(b.content);

/** The branch of pi's log that the user is on. It is read from its end, and no further than need be. */
export class Branch {
  readonly #log: SessionManager;
  readonly #library: PiLibrary;

  constructor(log: SessionManager, library: PiLibrary) {
    this.#log = log;
    this.#library = library;
  }

  /** Stores what is new. After a move to another branch, that takes the whole of it. */
  async storeIn(engine: Engine): Promise<Session> {
    const id = this.#log.getSessionId();
    const session = await engine.session(id, { format: "pi" });
    const tip = await session.append([]);
    const last = tip === 0 ? undefined : (await session.messages({ from: tip }).next()).value?.raw;

    const entries: Entry[] = [];
    let goesOn = false;
    for (const entry of this.#backwards()) {
      goesOn = last !== undefined && this.#messagesOf(entry).some((message) => isSame(message, last));
      if (goesOn) break;
      entries.push(entry);
    }
    const messages = entries.toReversed().flatMap((entry) => this.#messagesOf(entry));
    if (goesOn || tip === 0) await session.append(messages, ENVELOPE);
    else await engine.resume({ session: id, format: "pi", messages, ...ENVELOPE });

    const compaction = entries.find(({ type }) => type === "compaction");
    if (compaction && !(goesOn && fieldsOf(compaction.details).by === OURS.by)) {
      const through = (goesOn ? tip : 0) + messages.length - this.#countKept(compaction);
      await session.inherit({ type: "compaction", summary: compaction.summary ?? "", through });
    }
    return session;
  }

  /** A checkpoint as a compaction of pi's own, from which it can go on without us. `kept` messages follow it. */
  compactionFor(checkpoint: { text: string; tokensBefore: number }, kept: number): Compaction {
    let firstKeptEntryId: string | null = null;
    let left = kept;
    for (const entry of this.#backwards()) {
      if (left <= 0) break;
      left -= this.#messagesOf(entry).length;
      firstKeptEntryId = entry.id;
    }
    return { summary: checkpoint.text, firstKeptEntryId, tokensBefore: checkpoint.tokensBefore, details: OURS };
  }

  #countKept({ id, firstKeptEntryId }: Entry): number {
    const first = (firstKeptEntryId && this.#log.getEntry(firstKeptEntryId)?.id) || id;
    let count = 0;
    for (const entry of this.#backwards()) {
      count += this.#messagesOf(entry).length;
      if (entry.id === first) break;
    }
    return count;
  }

  /** The system prompt and tools are pi's to keep. */
  #messagesOf(entry: Entry): PiMessage[] {
    if (entry.type === "compaction") return [];
    return this.#library.sessionEntryToContextMessages(entry).filter(({ role }) => role !== "system");
  }

  *#backwards(): Generator<Entry> {
    for (let entry = this.#log.getLeafEntry(); entry; entry = this.#log.getEntry(entry.parentId ?? "")) yield entry;
  }
}
