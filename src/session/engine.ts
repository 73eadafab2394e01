import type { Config } from "../config/schema.ts";
import type { Format } from "../conversation/codec.ts";
import { settleWithin } from "../deadline.ts";
import { hasCode, ThroughlineError } from "../error.ts";
import { checkSameFormat } from "../log/find.ts";
import { type HandleRecall, recallByHandle } from "../recall/by-handle.ts";
import type { CompactOptions, CompactResult, Reply, RequestOptions } from "../request/options.ts";
import type { PluginApi } from "../services/extensions.ts";
import { nameOfKey, type SessionKey, type SessionRecord, type Store } from "../store/store.ts";
import { OpenSessions } from "../turn/open-sessions.ts";
import { runTurn, type TurnOptions } from "../turn/run-turn.ts";
import type { Turn } from "../turn/turn.ts";
import { checkFormat } from "./arguments.ts";
import {
  beginConversation,
  type Conversation,
  type ConversationView,
  compactConversation,
  resumeConversation,
  viewConversation,
} from "./conversations.ts";
import { type ForgetResult, forget, listSessions, type SessionFilter, type SessionSummary } from "./forget.ts";
import type { ImportOptions, ImportResult } from "./import/import.ts";
import { Session } from "./session.ts";
import { type EngineOptions, startServices } from "./start-services.ts";

export type { Conversation, EngineOptions };

export interface Engine extends PluginApi {
  readonly config: Config;
  /** Makes one model call with a context that fits. Use it for every step of a tool loop. */
  turn<R extends Reply, M = unknown>(options: Conversation<M> & TurnOptions<R, NoInfer<M>>): Promise<R>;
  /** The same in steps, for a host that calls the model itself. */
  begin<M = unknown>(options: Conversation<M> & RequestOptions<NoInfer<M>>): Promise<Turn<M>>;
  /** Compacts a conversation now, whatever its size. */
  compact<M = unknown>(options: Conversation<M> & CompactOptions<NoInfer<M>>): Promise<CompactResult>;
  /** What a model would be shown of a conversation, as for a token count. It stores nothing and never compacts. */
  view<M = unknown>(conversation: Conversation<M> & RequestOptions<NoInfer<M>>): Promise<ConversationView<M>>;
  /** Stores what is new in a conversation and returns its session. */
  resume(conversation: Conversation): Promise<Session>;
  /** Opens a session, and starts it if it doesn't exist, which takes a `format`. */
  session(id: string, options?: { readonly format?: Format; readonly owner?: string }): Promise<Session>;
  /** Opens an existing session. Without `owner` it may be anybody's, provided that only one has that id. */
  find(id: string, owner?: string): Promise<Session>;
  /** Searches and reads what the handle in a checkpoint or a note stands for. Throws `not_found` for any other text. */
  recall(handle: string): Promise<HandleRecall>;
  sessions(filter?: SessionFilter): Promise<SessionSummary[]>;
  /** Stores a log or an archive as a session, or what is new in it. `-` is standard input. */
  import(path: string, options: ImportOptions): Promise<ImportResult>;
  /** Erases sessions for good, with their notes and index entries. `keepFiles` leaves the workspace alone. */
  forget(sessions: readonly SessionKey[], options?: { readonly keepFiles?: boolean }): Promise<ForgetResult>;
  /** Forgets the sessions that haven't changed for `olderThan` milliseconds, and returns them. */
  cleanup(options: {
    readonly olderThan: number;
    readonly owner?: string;
    readonly person?: string;
    readonly dryRun?: boolean;
  }): Promise<SessionSummary[]>;
  /** Waits for background work, but no longer than `milliseconds`. By itself a summary keeps no process alive. */
  idle(milliseconds?: number): Promise<void>;
  /** Throws `store_failed` unless the store would take a write now. */
  ready(): Promise<void>;
  /** Cancels background work and closes the store. Every acknowledged message is already durable. */
  close(): Promise<void>;
}

const LONGEST_TIMER = 2 ** 31 - 1;
const READY_MILLISECONDS = 2_000;

async function openOrStart(store: Store, key: SessionKey, format: Format | undefined): Promise<SessionRecord> {
  const start = (): Promise<SessionRecord> =>
    store.create(key, { format: checkFormat(format) }).catch(async (error: unknown) => {
      const raced = hasCode(error, "conflict") ? await store.session(key) : undefined;
      if (!raced) throw error;
      return raced;
    });
  const record = (await store.session(key)) ?? (await start());
  if (format !== undefined) checkSameFormat(record, checkFormat(format));
  return record;
}

async function findRecord(store: Store, id: string, owner?: string): Promise<SessionRecord> {
  const found = await store.sessions(owner === undefined ? { id } : { id, owner });
  const record = found.length === 1 ? found[0] : found.find((candidate) => candidate.owner === "");
  if (record) return record;
  if (found.length === 0) throw new ThroughlineError("not_found", `There is no session "${id}".`);
  const owners = found.map((candidate) => candidate.owner).join(", ");
  throw new ThroughlineError("invalid_input", `Several owners have a session "${id}". Name one of them: ${owners}.`);
}

export async function createEngine(options: EngineOptions = {}): Promise<Engine> {
  const { services, store, settled, close } = await startServices(options);
  const { config, extensions, now, workspace } = services;
  const sessions = new OpenSessions(services, store);
  const drop = (key: SessionKey): Promise<void> => sessions.drop(key);

  const engine: Engine = {
    config,
    registerCompactionProvider: extensions.registerCompactionProvider,
    registerContextEngine: extensions.registerContextEngine,
    on: extensions.on,

    turn: (turn) => runTurn(services, () => beginConversation(sessions, turn), turn),
    begin: (request) => beginConversation(sessions, request),
    compact: (request) => compactConversation(sessions, request),
    view: (conversation) => viewConversation(sessions, conversation),
    resume: (conversation) => resumeConversation(sessions, conversation),
    async session(id, { owner = "", format } = {}) {
      return new Session(sessions, await openOrStart(store, { owner, id }, format));
    },
    find: async (id, owner) => new Session(sessions, await findRecord(store, id, owner)),
    recall: (handle) => recallByHandle(store, handle),
    sessions: (filter) => listSessions(store, filter),
    import: async (path, request) => (await import("./import/import.ts")).importFile(sessions, path, request),
    forget: (keys, { keepFiles } = {}) => forget(store, keys, { workspace, keepFiles, drop }),
    async cleanup({ olderThan, owner, person, dryRun }) {
      if (!(olderThan >= 0)) throw new ThroughlineError("invalid_input", "Give `olderThan` in milliseconds.");
      const updatedBefore = Math.floor(now() - olderThan);
      const stale = await engine.sessions({ owner, person, updatedBefore });
      if (dryRun || stale.length === 0) return stale;
      await forget(store, stale, { workspace, updatedBefore, drop });
      const spared = new Set((await store.sessions({ owner })).map(nameOfKey));
      return stale.filter((key) => !spared.has(nameOfKey(key)));
    },
    idle: (milliseconds = LONGEST_TIMER) => settleWithin({ milliseconds }, settled()),
    ready: () => store.ping(READY_MILLISECONDS),
    close,
  };
  return engine;
}
