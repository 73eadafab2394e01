// The CPU time of a turn whose caller resends its whole history, in each in-process interface, against one JSON.parse
// of that history. The model answers at once, and the store is in memory.
// Usage: scripts/with-node24 node bench/resend.ts [PART...]
import { AIMessage, mapStoredMessageToChatMessage } from "@langchain/core/messages";
import { compactionMiddleware } from "../src/hosts/ai-sdk/index.ts";
import { compactionMiddleware as langChainMiddleware } from "../src/hosts/langchain/index.ts";
import { createCompaction } from "../src/hosts/openai-agents/index.ts";
import { createEngine, type Engine, type Format } from "../src/index.ts";
import { builderFor } from "../test/support/conversations.ts";
import {
  answerTo,
  chatOf,
  exchange,
  longChatOf,
  loopTime,
  median,
  parseTime,
  SUMMARY,
  sourceOf,
} from "./turns/chat.ts";

interface Host {
  readonly format: Format;
  /** A message as this host's callers hold it. */
  readonly own?: (raw) => unknown;
  open(engine: Engine, window: number): (messages) => Promise<unknown>;
}

function replyTo(messages: unknown[] | string): string {
  const [, ticket] = /Is ticket (\d+) right\?"/.exec(JSON.stringify(messages.slice(-1))) ?? [];
  return ticket ? answerTo(ticket) : SUMMARY;
}

const HOSTS: Record<string, Host> = {
  library: {
    format: "openai-chat",
    open: (engine, window) => (messages) =>
      engine.turn({
        format: "openai-chat",
        messages,
        window,
        summarizer: false,
        call: async () => ({ messages: builderFor("openai-chat").assistant(replyTo(messages)) }),
      }),
  },
  "AI SDK": {
    format: "ai-sdk",
    open(engine, window) {
      const middleware = compactionMiddleware({ engine, window });
      const doGenerate = async ({ prompt }): Promise<object> => ({
        content: [{ type: "text", text: replyTo(prompt) }],
        finishReason: { unified: "stop" },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      });
      const model = { specificationVersion: "v4", provider: "bench", modelId: "m", supportedUrls: {}, doGenerate };
      return (prompt) =>
        middleware.wrapGenerate({ model, params: { prompt }, doGenerate: () => doGenerate({ prompt }) });
    },
  },
  LangChain: {
    format: "langchain",
    own: ({ type, ...data }) => mapStoredMessageToChatMessage({ type, data }),
    open(engine, window) {
      const middleware = langChainMiddleware({ engine, window });
      const model = { invoke: async (messages) => new AIMessage(replyTo(messages)) };
      return (messages) => middleware.invoke({ model, messages });
    },
  },
  "Agents SDK": {
    format: "openai-agents",
    open(engine, window) {
      const getResponse = async ({ input }) => ({ output: builderFor("openai-agents").assistant(replyTo(input)) });
      const model = createCompaction({ engine, window }).model({ getResponse });
      return (input) => model.getResponse({ input, tools: [], handoffs: [], outputType: "text", modelSettings: {} });
    },
  },
};

/** What a client sends in a round, given its history up to the newest question. */
type Client = (history: unknown[], round: number) => unknown[];

const CLIENTS: Record<string, Client> = {
  appends: (history) => history,
  "adds retrieved text": (history, round) =>
    history.with(-1, { role: "user", content: `${sourceOf(round, 20)}\n${Object(history.at(-1)).content}` }),
  "clears old results": (history) =>
    history.map((message, index) =>
      Object(message).role === "tool" && index < history.length - 20
        ? { ...Object(message), content: "[gone]" }
        : message,
    ),
};

/** The median of the second half of the turns. Each is sent new objects and strings, as from a database. */
async function timeTurns(host: Host, history: unknown[], window: number, turns: number, client = CLIENTS.appends) {
  const { format, own = (raw) => raw } = host;
  const build = builderFor(format);
  const engine = await createEngine({ store: ":memory:", config: { compaction: { memoryFlush: { enabled: false } } } });
  const send = host.open(engine, window);
  const times: number[] = [];
  await send(history.slice(0, -1).map(own));
  for (let round = 0; round < turns; round++) {
    history.push(...exchange(format, -round - 1, 3), ...build.user(`Is ticket ${round} right?`));
    const messages = JSON.parse(JSON.stringify(client(history, round))).map(own);
    const started = loopTime();
    await send(messages);
    times.push(loopTime() - started);
    await engine.idle();
    history.push(...build.assistant(answerTo(round)));
  }
  await engine.close();
  return median(times.slice(turns / 2));
}

const chosen = process.argv.slice(2);
const isChosen = ([name]: [string, unknown]): boolean => chosen.length === 0 || chosen.includes(name);

const hosts = {};
for (const [name, host] of Object.entries(HOSTS).filter(isChosen)) {
  const small = await timeTurns(host, longChatOf(host.format, 1_000), 32_000, 40);
  const history = longChatOf(host.format, 50_000);
  const large = await timeTurns(host, history, 32_000, 10);
  const parse = parseTime(JSON.stringify(history));
  hosts[name] = {
    "1,000, ms": small,
    "50,000, ms": large,
    "parse ms": parse,
    "added, in parses": (large - small) / parse,
  };
}
console.table(hosts);

const clients = {};
for (const [name, client] of Object.entries(CLIENTS).filter(isChosen)) {
  const ms = await timeTurns(HOSTS.library, chatOf("openai-chat", 150_000), 1_000_000, 60, client);
  clients[name] = { "150k tokens, ms": ms, "against appending": ms / (clients.appends?.["150k tokens, ms"] ?? ms) };
}
console.table(clients);
