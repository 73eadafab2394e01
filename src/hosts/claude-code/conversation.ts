import { partsOf, proseOf } from "../../conversation/message.ts";
import { ThroughlineError } from "../../error.ts";
import { anthropicCodec } from "../../formats/anthropic.ts";
import { fieldsOf } from "../../formats/fields.ts";
import { anthropicUsage } from "../../formats/usage.ts";
import type { Engine, RequestOptions, Session, Turn } from "../../index.ts";
import { ChatCommands, type CommandContext, SESSION_COMMANDS } from "../../session/commands.ts";
import { answerCommand } from "../slash-command.ts";
import { follow } from "./follow.ts";
import { clientModel } from "./model.ts";
import type { CompactAnswer, CompactEvent } from "./plugin/api.ts";
import type { Channel } from "./plugin/channel.ts";
import { type PluginCalls, UNDO, type Update } from "./plugin/protocol.ts";
import { rowsOf } from "./rows.ts";

const { status, pin, pins, unpin, undo, history, search } = SESSION_COMMANDS;
/** The plugin hands `undo` to `/compact`, so here it is only listed. */
const COMMANDS = new ChatCommands<CommandContext>("/throughline ", {
  status,
  pin,
  pins,
  unpin,
  undo: { ...undo, run: () => "Write /throughline undo by itself." },
  history,
  search,
});

const withoutSuffix = (model: string): string => model.replace(/\[\w+\]$/, "");

/** One of Claude Code's loops. The client decides when its messages are replaced, and the engine by what. */
export class Conversation {
  readonly #engine: Engine;
  readonly #plugin: Channel<PluginCalls>;
  readonly #agentId: string | undefined;
  /** The last request, while Claude Code can send it again: its model, and the message that it ended with. */
  #last: { readonly model: string; readonly ending: string } | undefined;
  #compacting: AbortController | undefined;

  constructor(engine: Engine, plugin: Channel<PluginCalls>, agentId: string | undefined) {
    this.#engine = engine;
    this.#plugin = plugin;
    this.#agentId = agentId;
  }

  async answered(update: Update, model: string, usage: unknown): Promise<void> {
    const session = await follow(this.#engine, update);
    const turn = await session.rejoin(await this.#request(model, true));
    this.#last = { model, ending: JSON.stringify(turn.messages.at(-1)) };
    // Claude Code clears old tool results by itself, so a low usage is no sign of a cut.
    await turn.finish({ usage: anthropicUsage(usage), promptEdited: true });
  }

  async command(update: Update, typed: string): Promise<string> {
    const session = await follow(this.#engine, update);
    return answerCommand(COMMANDS, { session, request: () => this.#request() }, typed);
  }

  async compact(update: Update, { trigger, instructions, messages }: CompactEvent): Promise<CompactAnswer> {
    this.#compacting = new AbortController();
    const { signal } = this.#compacting;
    const session = await follow(this.#engine, update);
    const request = { ...(await this.#request()), signal };
    const before = await session.rejoin(request);
    if (instructions?.trim() === UNDO) await session.undo();
    else if (trigger === "auto") await this.#makeRoom(session, before, request);
    else await session.compact({ ...request, focus: instructions });
    const after = await session.rejoin(request);
    if (!before.context.checkpoint && after.tokens === before.tokens) return { skip: "There is nothing to compact." };
    this.#last = undefined;
    return { messages: rowsOf(after.context, messages), tokensBefore: before.tokens, tokensAfter: after.tokens };
  }

  interrupt(): void {
    this.#compacting?.abort();
  }

  /** Claude Code has found the context full, whatever our count says. The difference is tokens that we can't see. */
  async #makeRoom(session: Session, { tokens, window }: Turn, request: RequestOptions): Promise<void> {
    const pendingTokens = Math.max(window - (request.maxOutputTokens ?? 0) - tokens + 1, 0);
    const full = { ...request, providerCompacts: false, onlyIfFull: true, pendingTokens };
    const { compaction } = await session.begin({ ...full, likeLast: true });
    if (!compaction.compacted) throw new ThroughlineError("no_room", "It found nothing to take out of the context.");
  }

  async #request(called = this.#last?.model, isCached = this.#last !== undefined): Promise<RequestOptions> {
    const { model: main, window: whole, breakdown } = await this.#plugin.call("limits", null);
    const model = withoutSuffix(called ?? main);
    const { rawMaxTokens: window = whole, autoCompactThreshold: full = window } = breakdown ?? {};
    const isMain = this.#agentId === undefined || model === withoutSuffix(main);
    return {
      model: `anthropic/${model}`,
      // A window is at most half set aside, however early the user has Claude Code compact.
      window: isMain || window < whole ? Math.min(window, 2 * full) : undefined,
      maxOutputTokens: Math.min(window - full, full),
      recall: true,
      // With its automatic compaction off, a summary written ahead of time would never be asked for.
      providerCompacts: breakdown?.autoCompactThreshold === undefined,
      aside: isCached ? this.#aside(model) : undefined,
      summarizer: (window) => clientModel(this.#plugin, { model, window }),
    };
  }

  /**
   * Claude Code supplies the messages itself: those of its last request, and the reply to it. Text that has come since,
   * such as a command's output, goes with the instructions.
   */
  #aside(model: string): RequestOptions["aside"] {
    const fork = clientModel(this.#plugin, { model, window: Infinity, from: { agentId: this.#agentId } });
    return (messages, limits) => {
      const isSupplied = (raw: unknown): boolean =>
        fieldsOf(raw).role === "assistant" || JSON.stringify(raw) === this.#last?.ending;
      const later = messages.slice(messages.findLastIndex(isSupplied) + 1).map((raw) => anthropicCodec.read(raw));
      if (later.some((message) => partsOf(message, "result").length > 0)) {
        throw new ThroughlineError("summary_failed", "Claude Code's last request lacks the newest tool results.");
      }
      return fork.complete({ ...limits, system: "", prompt: later.map(proseOf).join("\n\n") });
    };
  }
}
