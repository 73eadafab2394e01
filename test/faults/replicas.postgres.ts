import fc from "fast-check";
import { afterAll, expect, it, onTestFinished, vi } from "vitest";
import { credentialOf } from "../../src/hosts/proxy/owner.ts";
import { createEngine } from "../../src/index.ts";
import { Chat, PROTOCOLS, prose } from "../proxy/clients.ts";
import { queryPostgres, startPostgres } from "../support/postgres.ts";
import { startProvider } from "../support/provider/provider.ts";
import { isSummaryRequest, SUMMARY_MARKER, summarizers, withSummarizer } from "../support/provider/summaries.ts";
import { spawnProxy } from "../support/proxy.ts";
import { originals, range } from "./scripted.mjs";

const WINDOW = 4_096;
const SESSIONS = 200;
const KEYS = 4;
const TURNS = 5;

const server = await startPostgres();
afterAll(() => server.stop());

const until = (condition) => vi.waitUntil(condition, { timeout: 500_000, interval: 100 });

/** Replicas that start at once on an empty database, and an engine to look into it with. */
async function deploy(count, respond) {
  const store = await server.createDatabase();
  const provider = await startProvider({ window: WINDOW, respond });
  onTestFinished(() => provider.close());
  const start = async () => {
    const replica = await spawnProxy(["--upstream", provider.url, "--window", `${WINDOW}`, "--store", store]);
    onTestFinished(() => replica.stop("SIGKILL"));
    return replica;
  };
  const replicas = await Promise.all(range(1, count).map(start));
  expect(await queryPostgres(store, "select version from throughline")).toHaveLength(1);
  const engine = await createEngine({ store });
  onTestFinished(() => engine.close());
  return { store, provider, replicas, engine };
}

/** Stands in for a load balancer: each attempt of a request goes to any replica that is alive. */
function balancer(replicas) {
  const picks = fc.sample(fc.nat(5), { seed: 7, numRuns: 997, unbiased: true });
  const seen = { requests: 0, broken: 0 };
  function send(url, init) {
    const replica = replicas[picks[seen.requests++ % picks.length] % replicas.length];
    const { pathname, search } = new URL(url);
    return fetch(replica.url + pathname + search, init).catch((error) => {
      seen.broken++;
      throw error;
    });
  }
  return { seen, send };
}

/** A word that only one chat uses. */
const markOf = (index) => `zq${String.fromCharCode(97 + (index % 26), 97 + Math.floor(index / 26))}qz`;
const marksIn = (text) => [...new Set(text.match(/zq[a-z]{2}qz/g))];
const labelsOf = (messages) => messages.map((message) => /(?:Question|Reply) \d+/.exec(JSON.stringify(message))?.[0]);

/** Half of the chats name their session, with ids that recur under every key. */
function chatNumber(index, { url }, send) {
  const apiKey = `test-key-${index % KEYS}`;
  const group = Math.floor(index / KEYS);
  const chat = new Chat(url, PROTOCOLS[index % PROTOCOLS.length], { stream: index % 5 < 2, apiKey });
  const defaultHeaders = group % 2 ? { "x-session-id": `chat-${group}` } : {};
  const routed = async (...request) => {
    const response = await send(...request);
    chat.headers = response.headers;
    return response;
  };
  chat.client = chat.dialect.client(url, { apiKey, defaultHeaders, maxRetries: 200, fetch: routed });
  return Object.assign(chat, { mark: markOf(index), owner: credentialOf({ "x-api-key": apiKey }, new URL(url)) });
}

/** Not every client retries a request whose connection breaks, so the app sends it again. */
async function say(chat, content) {
  chat.history.push({ role: "user", content });
  for (let attempt = 1; ; attempt++) {
    try {
      return await chat.step();
    } catch (error) {
      if (error.status || attempt === 5) throw error;
    }
  }
}

it("loses, doubles and mixes nothing in 200 sessions while a replica dies and the database crashes", async ({
  annotate,
}) => {
  let serial = 0;
  // No two replies are alike, so one that was stored but never reached its client can't pass for the one that did.
  const reply = ({ lastUserText }) => `Reply ${++serial} for ${marksIn(lastUserText)}: ${prose(serial, 30)}`;
  // A summary opens with every mark that its writer was shown.
  const summarize = (request) =>
    summarizers.good(request).text.replace(SUMMARY_MARKER, marksIn(request.rawBody).join(" "));
  const { provider, replicas, engine } = await deploy(3, withSummarizer(summarize, reply));
  const { seen, send } = balancer(replicas);
  const chats = range(0, SESSIONS - 1).map((index) => chatNumber(index, replicas[0], send));

  let answered = 0;
  async function talk(chat) {
    await say(chat, "Hello.");
    for (const turn of range(1, TURNS)) {
      await say(chat, `Question ${turn} from ${chat.mark}: ${prose(turn, 720)}`);
      answered++;
    }
  }
  async function wreck() {
    await until(() => answered >= SESSIONS * TURNS * 0.4);
    await replicas.pop().stop("SIGKILL");
    await until(() => answered >= SESSIONS * TURNS * 0.7);
    await server.down("immediate");
    const goal = Math.min(answered + SESSIONS / 4, SESSIONS * TURNS);
    await until(() => answered >= goal);
    await server.up();
  }
  await Promise.all([...chats.map(talk), wreck()]);
  // The store catches up with a chat's next request.
  for (const { url } of replicas) await until(async () => (await fetch(`${url}/readyz`)).ok);
  for (const chat of chats) await say(chat, `Question ${TURNS + 1} from ${chat.mark}.`);

  expect(seen.broken).toBeGreaterThan(0);
  expect(provider.invalid.map(({ reason }) => reason)).toEqual([]);
  const keyOf = new Map(chats.map(({ mark, apiKey }) => [mark, apiKey]));
  for (const { rawBody, headers } of provider.requests) {
    const key = headers["x-api-key"] ?? headers["x-goog-api-key"] ?? headers.authorization.replace("Bearer ", "");
    expect([[], [key]]).toContainEqual(marksIn(rawBody).map((mark) => keyOf.get(mark)));
  }
  const checkpoints = [];
  for (const chat of chats) {
    const session = await engine.find(chat.session, chat.owner);
    expect(labelsOf(await originals(session))).toEqual(labelsOf(chat.history));
    const history = await session.history();
    expect(history).not.toEqual([]);
    expect([[], [chat.mark]]).toContainEqual(marksIn(JSON.stringify(history)));
    for (const { narrative } of history) if (narrative) expect(marksIn(narrative.text)).toEqual([chat.mark]);
    checkpoints.push(...history);
  }
  const degraded = checkpoints.filter((checkpoint) => checkpoint.degraded).length;
  const overflows = provider.requests.filter(({ outcome }) => outcome === "overflow").length;
  const figures = { ...seen, upstream: provider.requests.length, overflows, checkpoints: checkpoints.length, degraded };
  await annotate(JSON.stringify(figures));
});

/** Two replicas, of which the first is writing a summary that hasn't come yet and the second wants to write one. */
async function contend() {
  let answerFirst = () => {};
  const firstMayEnd = new Promise((resolve) => {
    answerFirst = resolve;
  });
  let summaries = 0;
  async function summarize(request) {
    const writer = ++summaries === 1 ? "Latecomer" : "Successor";
    if (summaries === 1) await firstMayEnd;
    return summarizers.good(request).text.replace(SUMMARY_MARKER, writer);
  }
  const { store, provider, replicas, engine } = await deploy(2, withSummarizer(summarize));
  const [chat, moved] = replicas.map(({ url }) => new Chat(url, "openai-chat", { session: "s" }));
  moved.history = chat.history;
  const lease = async () => (await queryPostgres(store, "select lease_until from sessions"))[0].lease_until;
  while (summaries === 0) await chat.say(`Question ${chat.history.length}: ${prose(1, 100)}`);
  await moved.say("Go on.");
  const taken = await lease();
  await until(async () => (await lease()) > taken);
  expect(provider.requests.filter(isSummaryRequest)).toHaveLength(1);

  const session = await engine.find("s");
  return {
    first: replicas[0],
    answerFirst,
    takenOver: () => until(async () => (await session.status()).background === "ready"),
    async nextCheckpoint() {
      while ((await session.history()).length === 0)
        await moved.say(`Question ${chat.history.length}: ${prose(2, 100)}`);
      expect(await originals(session)).toMatchObject(chat.history);
      return (await session.checkpoint(1)).text;
    },
  };
}

it("lets one replica summarise a session at a time, and another take over when it dies", async () => {
  const { first, takenOver, nextCheckpoint } = await contend();
  await first.stop("SIGKILL");
  await takenOver();
  expect(await nextCheckpoint()).toContain("Successor");
});

it("refuses the summary of a replica that stood still until another had taken over", async () => {
  const { first, answerFirst, takenOver, nextCheckpoint } = await contend();
  first.child.kill("SIGSTOP");
  await takenOver();
  answerFirst();
  first.child.kill("SIGCONT");
  await until(() => first.stderr().includes("was taken over by another compaction"));
  expect((await nextCheckpoint()).match(/Successor|Latecomer/g)).toEqual(["Successor"]);
});
