import type { Digest } from "../checkpoint/digest.ts";
import type { Message } from "../conversation/message.ts";
import type { MessageRange, Note, SessionKey } from "../store/store.ts";
import { extendDigest } from "./digests.ts";
import { type Log, numbered } from "./log.ts";
import { advance, type State } from "./state.ts";

/** A log that is in no store: of input that is compacted once, or of a request while the store is down. */
export class ScratchLog implements Log {
  readonly key: SessionKey;
  #state: State;
  readonly #originals: readonly Message[];
  readonly #digest: Digest | undefined;
  /** The digest that was last asked for. The originals never change, so it serves whoever asks for as much again. */
  #last: { readonly through: number; readonly digest: Digest } | undefined;

  /** `digest` stands for the messages before `originals`, and may reach into them. */
  constructor(state: State, originals: readonly Message[], digest?: Digest) {
    this.key = { owner: state.record.owner, id: state.record.id };
    this.#state = state;
    this.#originals = originals;
    this.#digest = digest;
  }

  get lastKnown(): State {
    return this.#state;
  }

  get lastDigest(): Digest | undefined {
    return this.#last?.digest;
  }

  async read(): Promise<State> {
    return this.#state;
  }

  /** It takes entries only. Whoever made it holds the messages. */
  async write(changeOf: Parameters<Log["write"]>[0]): Promise<State> {
    const state = this.#state;
    const written = (await changeOf(state))?.entries ?? [];
    const entries = numbered(state, written, state.tip.seq);
    const { head } = state.record;
    const record = { ...state.record, head: { ...head, entry: head.entry + entries.length } };
    this.#state = advance(state, { record, messages: [], bytes: 0, entries }) ?? state;
    return this.#state;
  }

  /** Nobody else writes to it, so its history is always the same. */
  async hashAt({ tip }: State): Promise<string> {
    return tip.hash;
  }

  async originals(_: State, { from = 1, to = Infinity }: MessageRange): Promise<Message[]> {
    return this.#originals.filter(({ seq }) => seq >= from && seq <= to);
  }

  async digest(state: State, through: number): ReturnType<Log["digest"]> {
    if (this.#last?.through !== through) {
      this.#last = { through, digest: await extendDigest(this.#digest, await this.originals(state, { to: through })) };
    }
    return { digest: this.#last.digest, entries: [] };
  }

  async notes(): Promise<Note[]> {
    return [];
  }
}
