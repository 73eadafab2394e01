import { setTimeout as sleep } from "node:timers/promises";
import type { Message } from "../conversation/message.ts";
import { hasCode, ThroughlineError } from "../error.ts";
import { pause } from "../pace.ts";
import type { MessageRange, Note, SessionKey, SessionRecord, Store } from "../store/store.ts";
import { digestOf } from "./digests.ts";
import { withHandles } from "./handles.ts";
import { catchUp, follows, loadState, stateAfter } from "./load.ts";
import { type Change, type Log, numbered } from "./log.ts";
import { fromStored, hashAt, type Incoming, storedPages, toStored } from "./messages.ts";
import { notesOf } from "./notes.ts";
import type { State } from "./state.ts";

const MOST_CONFLICTS = 50;
/** Refusals that may be due to nothing but an outdated state. */
const STALE_CODES = ["conflict", "not_found", "invalid_input"] as const;

/** A session's log in the store, which is the only truth. It keeps the latest state, and every write rests on that. */
export class StoredLog implements Log {
  readonly store: Store;
  readonly key: SessionKey;
  readonly #now: () => number;
  #state: State | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(store: Store, key: SessionKey, now: () => number) {
    this.store = store;
    this.key = key;
    this.#now = now;
  }

  /** The state as it was last read, for when the store can't be asked. */
  get lastKnown(): State | undefined {
    return this.#state;
  }

  /** Where the session ends now, without reading any of it. */
  async record(): Promise<SessionRecord> {
    const record = await this.store.session(this.key);
    if (record) return record;
    this.#state = undefined;
    throw new ThroughlineError("not_found", `There is no session "${this.key.id}".`);
  }

  /** `record` saves a query to a caller that has just read it. */
  read(record?: SessionRecord): Promise<State> {
    return this.#inOrder(() => this.#refresh(record));
  }

  write(changeOf: Parameters<Log["write"]>[0]): Promise<State> {
    return this.#inOrder(async () => {
      let state = this.#state ?? (await this.#refresh());
      for (let conflicts = 0; ; conflicts++) {
        try {
          const change = await changeOf(state);
          if (!change) return state;
          const { slices = [], ...first } = change;
          this.#state = await this.#apply(state, first);
          for (const messages of slices) {
            const before: State = this.#state;
            await pause();
            this.#state = await this.#apply(before, { messages, repeatable: first.repeatable });
          }
          return this.#state;
        } catch (error) {
          const stale = state;
          if (!STALE_CODES.some((code) => hasCode(error, code))) throw error;
          if (conflicts > 2) await sleep(Math.random() * 4 * conflicts);
          state = await this.#refresh();
          // With the head unmoved the refusal has another cause, such as a lost lease, and trying again can't help.
          if (state === stale || conflicts >= MOST_CONFLICTS) throw error;
        }
      }
    });
  }

  append(incoming: readonly Incoming[]): Promise<State> {
    if (incoming.length === 0) return this.read();
    return this.write(({ context, tip }) => ({ messages: toStored(context.codec, tip.hash, incoming) }));
  }

  async hashAt({ record, tip }: State, seq: number): Promise<string> {
    return seq === tip.seq ? tip.hash : hashAt(this.store, record.head, seq);
  }

  /** The originals in pages of bounded size, from memory where they are still in view. */
  async *pages({ record, context }: State, range: MessageRange): AsyncGenerator<Message[]> {
    const { from = 1, to = record.head.seq } = range;
    const known = this.#state?.record.head.thread === record.head.thread ? this.#state.context.messages : [];
    const stored = { from, to: Math.min(to, (known[0]?.seq ?? Infinity) - 1) };
    for await (const page of storedPages(this.store, record.head, stored)) {
      yield page.map((message) => fromStored(context.codec, message));
    }
    yield known.filter(({ seq }) => seq >= from && seq <= to);
  }

  async originals(state: State, range: MessageRange): Promise<Message[]> {
    const pages: Message[][] = [];
    for await (const page of this.pages(state, range)) pages.push(page);
    return pages.flat();
  }

  digest(state: State, through: number): ReturnType<Log["digest"]> {
    return digestOf(this.store, state.record.head, through, (range) => this.pages(state, range));
  }

  notes(state: State): Promise<Note[]> {
    return notesOf(this.store, state.record);
  }

  async #refresh(given?: SessionRecord): Promise<State> {
    const isRecent = given && (!this.#state || follows(given, this.#state));
    this.#state = await catchUp(this.store, this.#state, isRecent ? given : await this.record());
    return this.#state;
  }

  async #apply(state: State, { forkAt, ...change }: Change): Promise<State> {
    const createdAt = this.#now();
    const batch = withHandles({ ...change, entries: change.entries?.map((entry) => ({ createdAt, ...entry })) });
    if (forkAt) {
      const shared = forkAt.thread === state.record.head.thread ? state.context.messages : [];
      const known = shared.filter(({ seq }) => seq <= forkAt.seq);
      return loadState(this.store, await this.store.fork(state.record, forkAt, batch), known);
    }

    const record = await this.store.append(state.record, batch);
    const first = state.tip.seq + 1;
    const messages = (batch.messages ?? []).map((message, index) => ({ ...message, seq: first + index, createdAt }));
    const entries = numbered(state, batch.entries ?? [], record.head.seq);
    return stateAfter(this.store, state, { record, messages, entries });
  }

  #inOrder<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    // The caller gets the failure; the queue only needs to know that the work is over.
    this.#queue = Promise.allSettled([result]);
    return result;
  }
}
