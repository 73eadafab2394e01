import type { Format } from "../conversation/codec.ts";
import type { Pin } from "../conversation/entry.ts";
import type { Envelope, Message } from "../conversation/message.ts";
import { codecFor } from "../formats/codecs.ts";
import { fromStored, storedPages } from "../log/messages.ts";
import { notesOf } from "../log/notes.ts";
import { pinsOf } from "../log/state.ts";
import type { Page, ReadRequest } from "../recall/read.ts";
import { recallAt } from "../recall/recall-at.ts";
import type { Hit } from "../recall/search.ts";
import type { Recall } from "../recall/tools.ts";
import type { CompactOptions, CompactResult, Reply, RequestOptions } from "../request/options.ts";
import { requestLikeLast } from "../request/request.ts";
import type { MessageRange, Note, SessionRecord } from "../store/store.ts";
import type { CompactionItem } from "../transcripts/transcript.ts";
import type { OpenSession, OpenSessions } from "../turn/open-sessions.ts";
import { runTurn, type TurnOptions } from "../turn/run-turn.ts";
import type { Turn } from "../turn/turn.ts";
import { outgoing, unsizedView } from "../turn/view.ts";
import { type ExportForm, exportSession } from "./export.ts";
import { inherit } from "./import/inherit.ts";
import { commitPreview, compactNow, preview } from "./manual.ts";
import { pin, unpin } from "./pins.ts";
import { branch, type CheckpointRecord, checkpointRecord, history, restore, undo } from "./revisions.ts";
import { type BeginOptions, beginTurn, finishLastTurn, type RejoinOptions, rejoinTurn } from "./session-turns.ts";
import { type CallRecord, calls, type Status, status } from "./status.ts";

export interface SessionTurn<R extends Reply, M = unknown> extends TurnOptions<R, M>, BeginOptions<M> {}

/** One stored conversation. It holds no state of its own, so any number of handles and processes can share it. */
export class Session {
  readonly id: string;
  readonly owner: string;
  readonly format: Format;
  readonly #sessions: OpenSessions;

  constructor(sessions: OpenSessions, { id, owner, format }: SessionRecord) {
    this.#sessions = sessions;
    this.id = id;
    this.owner = owner;
    this.format = format;
  }

  get #open(): OpenSession {
    return this.#sessions.get(this);
  }

  /** Stores messages, durably, and returns the position of the last. */
  async append(messages: readonly unknown[], envelope?: Envelope): Promise<number> {
    return (await this.#open.log.append(messages.map((raw) => ({ raw, envelope })))).tip.seq;
  }

  /** Makes one model call with a context that fits, and stores the reply. Use it for every step of a tool loop. */
  turn<R extends Reply, M = unknown>(options: SessionTurn<R, M>): Promise<R> {
    return runTurn(this.#sessions.services, () => this.begin(options), options);
  }

  /** The same in steps, for a host that calls the model itself. */
  begin<M = unknown>(options: BeginOptions<M> = {}): Promise<Turn<M>> {
    return beginTurn(this.#sessions, this, options);
  }

  /** The turn of a call that is under way, for a host that can't hold on to what `begin` returned. */
  rejoin(options: RejoinOptions = {}): Promise<Turn> {
    return rejoinTurn(this.#sessions, this, options);
  }

  /** Finishes the turn of the last reply, for a host that has stored it, with its usage, among the messages. */
  finishLastTurn(options: RequestOptions = {}): Promise<void> {
    return finishLastTurn(this.#sessions, this, options);
  }

  /** Puts a compaction that the host made by itself in force, unless the session's own reaches as far. */
  inherit(compaction: CompactionItem): Promise<void> {
    return inherit(this.#open, compaction);
  }

  /** What the model sees now. Unlike a turn, this never compacts. */
  async context(): Promise<unknown[]> {
    const state = await this.#open.log.read();
    // Only a replacement context engine needs the window, which may take a probe of the model's server.
    const window = this.#sessions.services.config.contextEngine === undefined ? Infinity : undefined;
    const view = await unsizedView(this.#open, state, await requestLikeLast(this.#open, state, { window }));
    return structuredClone(outgoing(view).messages);
  }

  /** The original messages, each with its neutral reading. `raw` is what was stored. */
  async *messages(range: Pick<MessageRange, "from" | "to"> = {}): AsyncGenerator<Message> {
    const { log } = this.#open;
    const codec = codecFor(this.format);
    for await (const page of storedPages(log.store, (await log.record()).head, range)) {
      yield* page.map((stored) => fromStored(codec, stored));
    }
  }

  /** The session as text, in chunks: an archive that `engine.import` restores, or a JSON array of the originals. */
  async *export(form: ExportForm = "archive"): AsyncGenerator<string> {
    const { log } = this.#open;
    yield* exportSession(log.store, await log.record(), form);
  }

  /** Compacts now, whatever the size. If the model fails, this throws and nothing has changed. */
  compact(options: CompactOptions = {}): Promise<CompactResult> {
    return compactNow(this.#open, options);
  }

  /** The checkpoint that `compact` would make, without putting it in force. */
  preview(options: CompactOptions = {}): Promise<CompactResult> {
    return preview(this.#open, options);
  }

  /** Puts the last preview in force, with that very text. Messages that arrived since then stay in view. */
  commit(options: RequestOptions = {}): Promise<CompactResult> {
    return commitPreview(this.#open, options);
  }

  /** Has every checkpoint repeat a message, given by its position, or free text. */
  pin(target: number | string): Promise<Pin> {
    return pin(this.#open, target);
  }

  /** Takes a pin's id, or its exact text. */
  unpin(target: number | string): Promise<void> {
    return unpin(this.#open, target);
  }

  async pins(): Promise<readonly Pin[]> {
    return pinsOf(await this.#open.log.read());
  }

  /** Goes back to the view before the last compaction. Later messages stay. */
  undo(): Promise<void> {
    return undo(this.#open);
  }

  /** Puts an earlier or undone checkpoint back in force, followed by every message after it. */
  restore(checkpoint: number): Promise<void> {
    return restore(this.#open, checkpoint);
  }

  /** Starts a new session from this one as it was when a checkpoint was made, or as it is now. */
  async branch(id: string, checkpoint?: number): Promise<Session> {
    return new Session(this.#sessions, await branch(this.#open, id, checkpoint));
  }

  history(): Promise<CheckpointRecord[]> {
    return history(this.#open);
  }

  checkpoint(number: number): Promise<CheckpointRecord> {
    return checkpointRecord(this.#open, number);
  }

  calls(): Promise<CallRecord[]> {
    return calls(this.#open);
  }

  /** What `options` leaves out is as in the last call. */
  status(options: RequestOptions = {}): Promise<Status> {
    return status(this.#open, options);
  }

  async notes(): Promise<Note[]> {
    const { log } = this.#open;
    return (await notesOf(log.store, await log.record())).map(({ text, createdAt }) => ({ text, createdAt }));
  }

  /** Searches every original message and memory note. */
  async search(...query: Parameters<Recall["search"]>): Promise<Hit[]> {
    return (await this.#recall()).search(...query);
  }

  /** Reads originals as text, in pages that take no more than about a sixth of the model's window. */
  async read(range: ReadRequest): Promise<Page> {
    return (await this.#recall()).read(range);
  }

  async #recall(): Promise<Recall> {
    const { log } = this.#open;
    return recallAt(log.store, await log.record());
  }
}
