import { loadConfig } from "../../config/load.ts";
import { piCodec } from "../../formats/pi.ts";
import type { Engine, Recall, RequestOptions, Session, Turn } from "../../index.ts";
import { ChatCommands, type CommandContext, SESSION_COMMANDS } from "../../session/commands.ts";
import { createEngine } from "../../session/engine.ts";
import { answerCommand } from "../slash-command.ts";
import { unsaved } from "../unsaved.ts";
import type { CompactEvent, Compaction, ExtensionApi, PiContext, PiLibrary, PiMessage } from "./api.ts";
import { Branch, ENVELOPE } from "./branch.ts";
import { merged } from "./merge.ts";
import { likeSent, modelAccess, nameOf } from "./model.ts";

export interface Host {
  readonly pi: ExtensionApi;
  readonly library: PiLibrary;
  /** The config file that `install` was given. */
  readonly config?: string;
}

const { status, pin, pins, unpin, undo, history, search, compact } = SESSION_COMMANDS;
const COMMANDS = new ChatCommands<CommandContext>("/throughline ", {
  status,
  pin,
  pins,
  unpin,
  undo,
  history,
  search,
  compact,
});
/** How long a run without a user may outlast its answer, to finish a summary that has been paid for. */
const LINGER_MILLISECONDS = 30_000;

const summaryIn = (messages: readonly PiMessage[]): unknown =>
  messages.find(({ role }) => role === "compactionSummary")?.summary;

/** One of pi's sessions. Every call is sent the engine's view, and each checkpoint is copied into pi's log. */
export class Conversation {
  readonly #host: Host;
  readonly #engine: Engine;
  /** The call under way, or one that failed and has been made fit to repeat. */
  #call: { readonly turn: Turn<PiMessage>; readonly session: Session; isRecovered?: boolean } | undefined;
  /** The text of pi's last compaction, as of the last call. */
  #copied: unknown;
  /** The last request, with its system messages. */
  sent: readonly PiMessage[] | undefined;

  static async open(host: Host, { sessionManager, ui }: PiContext): Promise<Conversation> {
    const given = await loadConfig(host.config);
    const config = sessionManager.getSessionFile() === undefined ? unsaved(given) : given;
    const onNotice = (text: string): void => ui.notify(text, "info");
    return new Conversation(host, await createEngine({ config, onNotice }));
  }

  constructor(host: Host, engine: Engine) {
    this.#host = host;
    this.#engine = engine;
  }

  /** Whether the last call failed, and is worth repeating. */
  get isRecovered(): boolean {
    return this.#call?.isRecovered ?? false;
  }

  recall({ sessionManager }: PiContext): Promise<Recall> {
    return this.#engine.session(sessionManager.getSessionId(), { format: "pi" });
  }

  /** The messages to send in place of those `given`. */
  async begin(given: readonly PiMessage[], context: PiContext): Promise<PiMessage[]> {
    const failed = this.isRecovered ? this.#call?.turn : undefined;
    this.#call = undefined;
    const session = await this.#store(context);
    const { messages: projected } = context.sessionManager.buildSessionProjection();
    this.#copied = summaryIn(projected);
    // The turn that failed counts its attempts. Only its empty reply has been stored since, unless the user spoke.
    const isRepeat = failed && (await session.append([])) <= (failed.context.messages.at(-1)?.seq ?? 0) + 1;
    const turn = isRepeat
      ? failed
      : await session.begin({ ...this.#request(context, projected), signal: context.signal });
    this.#call = { turn, session };
    return merged(turn, projected, given);
  }

  async finish(reply: PiMessage): Promise<void> {
    const call = this.#call;
    if (!call) return;
    this.#call = undefined;
    if (reply.stopReason === "error") {
      if (await call.turn.recover(new Error(String(reply.errorMessage)))) this.#call = { ...call, isRecovered: true };
    } else if (reply.stopReason !== "aborted") {
      await call.session.append([reply], ENVELOPE);
      await call.turn.finish({ usage: piCodec.read(reply).usage });
    }
  }

  /** The checkpoint in force, unless it is pi's last compaction already. */
  async newCompaction(context: PiContext): Promise<Compaction | undefined> {
    const session = await this.#store(context);
    const { checkpoint, messages } = (await session.rejoin()).context;
    if (!checkpoint || checkpoint.trigger === "imported" || checkpoint.text === this.#copied) return undefined;
    return this.#branch(context).compactionFor(checkpoint, messages.length);
  }

  async compact(
    { customInstructions: focus, signal }: CompactEvent,
    context: PiContext,
  ): Promise<Compaction | undefined> {
    const session = await this.#store(context);
    const { messages: projected } = context.sessionManager.buildSessionProjection();
    this.#copied = summaryIn(projected);
    await session.compact({ ...this.#request(context, projected), focus, signal });
    return this.newCompaction(context);
  }

  async command(typed: string, context: PiContext): Promise<string> {
    const session = await this.#store(context);
    const request = (): RequestOptions =>
      this.#request(context, context.sessionManager.buildSessionProjection().messages);
    return answerCommand(COMMANDS, { session, request }, typed);
  }

  async close({ hasUI }: PiContext): Promise<void> {
    if (!hasUI) await this.#engine.idle(LINGER_MILLISECONDS);
    await this.#engine.close();
  }

  #store(context: PiContext): Promise<Session> {
    return this.#branch(context).storeIn(this.#engine);
  }

  #branch({ sessionManager }: PiContext): Branch {
    return new Branch(sessionManager, this.#host.library);
  }

  /** pi lowers its output cap as the window fills, so none is set aside. */
  #request(context: PiContext, projected: readonly PiMessage[]): RequestOptions<PiMessage> {
    const { pi, library } = this.#host;
    const { model } = context;
    const system = projected.filter(({ role }) => role === "system");
    const recall = pi.getActiveTools().includes("recall_search");
    if (!model) return { system, recall };

    const blocksImages = pi.getSettings().images?.blockImages;
    const asRequest = (view: PiMessage[]): PiMessage[] =>
      library
        .convertToLlm(likeSent(view, this.sent ?? system))
        .map((message) =>
          blocksImages ? (piCodec.replaceMedia(message, "Image reading is disabled.") as PiMessage) : message,
        );
    const window = model.contextWindow || undefined;
    return { model: nameOf(model), window, system, recall, ...modelAccess(context, model, asRequest) };
  }
}
