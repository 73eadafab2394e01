import type { Codec } from "../../conversation/codec.ts";
import { withHandles } from "../../log/handles.ts";
import { type Incoming, toStored } from "../../log/messages.ts";
import type { NewEntry, NewMessage, Note, Position, SessionKey, SessionRecord, Store } from "../../store/store.ts";

const BATCH_ITEMS = 1_000;
const BATCH_CHARACTERS = 4_000_000;

export interface Destination {
  readonly store: Store;
  readonly key: SessionKey;
  readonly codec: Codec;
  /** The session, if it exists. */
  readonly record?: SessionRecord;
  /** The hash of the message that the first new one follows. */
  readonly hash: string;
  /** Where to leave the session's thread, and the entries to take along. */
  readonly fork?: { readonly from: Position; readonly entries: readonly NewEntry[] };
  readonly onWritten: (record: SessionRecord) => void;
}

/** Writes in batches of bounded size. After each one the session is a valid beginning of the file. */
export class BatchWriter {
  readonly #to: Destination;
  #record: SessionRecord | undefined;
  #from: Position | undefined;
  #hash: string;
  #batch: { messages: NewMessage[]; entries: NewEntry[]; notes: Note[] };
  #characters = 0;

  constructor(to: Destination) {
    this.#to = to;
    this.#record = to.record;
    this.#from = to.fork?.from;
    this.#hash = to.hash;
    this.#batch = { messages: [], entries: [...(to.fork?.entries ?? [])], notes: [] };
  }

  async message(incoming: Incoming): Promise<void> {
    for (const message of toStored(this.#to.codec, this.#hash, [incoming])) {
      this.#hash = message.hash;
      this.#batch.messages.push(message);
      await this.#added(message.json.length);
    }
  }

  entry(entry: NewEntry): Promise<void> {
    this.#batch.entries.push(entry);
    return this.#added(JSON.stringify(entry).length);
  }

  note(note: Note): Promise<void> {
    this.#batch.notes.push(note);
    return this.#added(note.text.length);
  }

  /** Makes all that was given durable. */
  async flush(): Promise<SessionRecord> {
    const { store, key, codec, onWritten } = this.#to;
    const batch = withHandles(this.#batch);
    if (!this.#record) this.#record = await store.create(key, { format: codec.format }, batch);
    else if (this.#from) this.#record = await store.fork(this.#record, this.#from, batch);
    else if (this.#characters > 0) this.#record = await store.append(this.#record, batch);
    this.#from = undefined;
    this.#batch = { messages: [], entries: [], notes: [] };
    this.#characters = 0;
    onWritten(this.#record);
    return this.#record;
  }

  async #added(characters: number): Promise<void> {
    const { messages, entries, notes } = this.#batch;
    this.#characters += characters + 1;
    const isFull = messages.length + entries.length + notes.length >= BATCH_ITEMS;
    if (isFull || this.#characters >= BATCH_CHARACTERS) await this.flush();
  }
}
