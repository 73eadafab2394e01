// The proxy's CPU time on a SQLite file, against a forwarder that only parses and re-serialises each request.
// Usage: scripts/with-node24 node bench/proxy-overhead.ts [PART...]
import { buffer } from "node:stream/consumers";
import { builderFor } from "../test/support/conversations.ts";
import { answerTo, chatOf, longChatOf, median, parseTime, sourceOf } from "./turns/chat.ts";
import { APIS, post, type Server, start } from "./turns/servers.ts";

const CHAT = "/v1/chat/completions";
const upstream = await start("upstream");
let tickets = 0;

const bodyOf = (path: string, history: unknown[]): string =>
  JSON.stringify(APIS.get(path).withMessages({ model: "test-model", max_tokens: 4_096 }, history));

async function send({ url, role }: Server, path: string, body: string): Promise<void> {
  const response = await post(url + path, body);
  const text = await buffer(response);
  if (response.statusCode !== 200) throw new Error(`${response.statusCode}: ${text}`);
  if (role === "proxy" && !response.headers["x-session-id"]) throw new Error("The proxy only passed the request on.");
}

/** Each chat grows by a turn a round. Only the second half of the rounds is timed. */
async function compare(path: string, chats: unknown[][], rounds: number, window?: number): Promise<object> {
  const build = builderFor(APIS.get(path).format);
  const servers = [await start("forwarder", upstream.url), await start("proxy", upstream.url, window)];
  const read = (): Promise<number[]> => Promise.all(servers.map(async (server) => (await server.read()).cpu));
  try {
    for (let round = 0; round < rounds; round++) {
      if (round === rounds / 2) await read();
      for (const history of chats) {
        history.push(...build.user(`Is ticket ${++tickets} right, then:\n${sourceOf(round, 2)}`));
        const body = bodyOf(path, history);
        await Promise.all(servers.map((server) => send(server, path, body)));
        history.push(...build.assistant(answerTo(tickets)));
      }
    }
    const [forwarder, proxy] = (await read()).map((cpu) => cpu / (rounds / 2) / chats.length);
    return { "forwarder ms": forwarder, "proxy ms": proxy, ratio: proxy / forwarder };
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
}

/** The longest that the event loop is held while a 1M-token history arrives, in a proxy that has served before. */
async function waitOnce(window: number): Promise<{ parse: number; held: number }> {
  const proxy = await start("proxy", upstream.url, window);
  try {
    await send(proxy, CHAT, bodyOf(CHAT, chatOf("openai-chat", 300_000, 1)));
    const body = bodyOf(CHAT, chatOf("openai-chat", 1_000_000, 2));
    await proxy.read(true);
    await send(proxy, CHAT, body);
    const { held } = await proxy.read();
    return { parse: parseTime(body), held };
  } finally {
    await proxy.stop();
  }
}

/** One pause for garbage can decide a run, so these are the medians of five. */
async function longestWait(window: number): Promise<object> {
  const runs = [];
  while (runs.length < 5) runs.push(await waitOnce(window));
  const [parse, held] = [median(runs.map((run) => run.parse)), median(runs.map((run) => run.held))];
  return { "parse ms": parse, "longest wait ms": held, ratio: held / parse };
}

const liveChats = (tokens: number): unknown[][] =>
  Array.from({ length: 300 }, (_, seed) => chatOf("openai-chat", tokens, seed));

const PARTS: Record<string, () => Promise<object>> = {
  ...Object.fromEntries(
    [...APIS].map(([path, { format }]) => [`150k, ${format}`, () => compare(path, [chatOf(format, 150_000)], 200)]),
  ),
  "300 sessions of 5k": () => compare(CHAT, liveChats(5_000), 6),
  "300 sessions of 50k": () => compare(CHAT, liveChats(50_000), 4),
  "1,000 messages": () => compare(CHAT, [longChatOf("openai-chat", 1_000)], 100, 128_000),
  "50,000 messages": () => compare(CHAT, [longChatOf("openai-chat", 50_000)], 12, 128_000),
  "1M arrives": () => longestWait(2_000_000),
  "1M is compacted": () => longestWait(200_000),
};

const chosen = process.argv.slice(2);
const rows = {};
for (const [name, measure] of Object.entries(PARTS)) {
  if (chosen.length === 0 || chosen.some((part) => name.includes(part))) rows[name] = await measure();
}
console.table(rows);
await upstream.stop();
