import { LRUCache } from "lru-cache";
import { ThroughlineError } from "../../error.ts";
import type { Engine } from "../../index.ts";
import { RECALL_TOOLS } from "../../recall/tools.ts";
import { Conversation } from "./conversation.ts";
import { follow, sessionIdOf } from "./follow.ts";
import { Channel } from "./plugin/channel.ts";
import type { PluginCalls, Update, WorkerCalls } from "./plugin/protocol.ts";

const MOST_LOOPS = 1_000;

/** The engine's end of the channel to the plugin. */
export function serve(engine: Engine, write: (line: string) => void): Channel<PluginCalls> {
  const loops = new LRUCache<string, { readonly conversation: Conversation; work: Promise<unknown> }>({
    max: MOST_LOOPS,
  });

  /** An update builds on the one before it, so work that is queued behind a failure fails too. */
  function inTurn<T>(loop: Update, act: (conversation: Conversation) => Promise<T>): Promise<T> {
    const id = sessionIdOf(loop);
    const entry = loops.get(id) ?? {
      conversation: new Conversation(engine, plugin, loop.agentId),
      work: Promise.resolve(),
    };
    const before = loop.isWhole ? Promise.allSettled([entry.work]) : entry.work;
    const result = before.then(() => act(entry.conversation));
    loops.set(id, { ...entry, work: result });
    return result;
  }

  const calls: WorkerCalls = {
    answered: (call) => inTurn(call, (conversation) => conversation.answered(call, call.model, call.usage)),
    store: (call) => inTurn(call, async () => void (await follow(engine, call))),
    compact: (call) => inTurn(call, (conversation) => conversation.compact(call, call.event)),
    interrupt: (loop) => loops.get(sessionIdOf(loop))?.conversation.interrupt(),
    command: (call) => inTurn(call, (conversation) => conversation.command(call, call.typed)),
    recall: (call) =>
      inTurn(call, async () => follow(engine, call)).then(async (session) => {
        const tool = RECALL_TOOLS.find(({ name }) => name === call.tool);
        if (!tool) throw new ThroughlineError("not_found", `There is no tool ${call.tool}.`);
        return JSON.stringify(await tool.run(session, call.input));
      }),
    idle: () => engine.idle(),
  };
  const plugin = new Channel<PluginCalls>(write, calls);
  return plugin;
}
