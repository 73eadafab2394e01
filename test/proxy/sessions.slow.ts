import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { sqlite } from "../../src/sqlite.ts";
import { SUMMARY_MARKER, withSummarizer } from "../support/provider/summaries.ts";
import { startTestProxy } from "../support/proxy.ts";
import { Chat, PROTOCOLS, pastTurns, prose } from "./clients.ts";
import { setUp } from "./setup.ts";

/** Leaves so much room after a compaction that no next summary is due, and any call for one is a repeat. */
const SHORT_TAIL = { compaction: { keepRecentTokens: 800 } };

/** A proxy on a store in a file, and a count of the messages that the file really holds. */
async function onDisk() {
  const folder = mkdtempSync(join(tmpdir(), "throughline-sessions-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const store = join(folder, "store.db");
  const query = (sql) => {
    const database = new (sqlite().DatabaseSync)(store);
    const rows = database.prepare(sql).all();
    database.close();
    return rows;
  };
  const stored = () => query("select count(*) as count from messages")[0].count;
  return { ...(await setUp({ proxy: { store, config: SHORT_TAIL } })), folder, store, query, stored };
}

describe.each(PROTOCOLS)("%s", (protocol) => {
  it("stores no history twice and repeats no summary through edits, regenerations and new system prompts", async () => {
    const { chat, provider, proxy, summaries, lastTurn, stored } = await onDisk();
    const app = chat(protocol, { stream: true });
    app.history = pastTurns(30);
    await app.say("Before the tries.");
    const past = app.history.length;
    await app.say("First try.");
    const { session } = app;
    const reply = app.history.length - past - 1;
    const written = summaries().length;
    const adds = async (change, messages) => {
      const before = stored();
      await change();
      await proxy.engine.idle();
      expect(stored() - before).toBeLessThanOrEqual(messages);
      expect(lastTurn().text).toContain(SUMMARY_MARKER);
      expect(summaries()).toHaveLength(written);
    };
    const from = (length, step) => () => {
      app.history.length = length;
      return step();
    };

    await adds(
      from(past + 1, () => app.step()),
      reply,
    );
    expect(app.session).toBe(session);
    const original = [...app.history];
    await adds(
      from(past, () => app.say("Second try.")),
      1 + reply,
    );
    expect(lastTurn().text).not.toContain("First try.");
    await adds(() => Object.assign(app, { history: original }).say("Back to the first."), 1 + reply);
    expect(lastTurn().text).not.toContain("Second try.");
    expect(app.session).toBe(session);
    for (const minute of [1, 2]) {
      app.system = `It is 12:0${minute}.`;
      await adds(() => app.say("What time is it?"), 1 + reply);
      expect(lastTurn().system).toBe(app.system);
      expect(app.session).toBe(session);
    }
    expect(provider.requests.filter(({ outcome }) => outcome === "overflow")).toEqual([]);
  });

  // Ollama's client never retries.
  it.skipIf(protocol === "ollama")(
    "lets a client's own retry go on from the compaction that the failed request made",
    async () => {
      const { chat, provider, summaries, compactions, stored } = await onDisk();
      const busy = [{ error: { status: 529, message: "Overloaded", headers: { "retry-after-ms": "1" } } }];
      provider.respond = withSummarizer(undefined, () => busy.shift() ?? "OK.");
      const app = chat(protocol, { maxRetries: 1 });
      app.history = pastTurns(30);

      expect(await app.say("Go on.")).toBe("OK.");
      expect(compactions()).toHaveLength(1);
      expect(provider.requests.indexOf(summaries().at(-1))).toBe(provider.requests.length - 3);
      expect(stored()).toBe(62);
    },
  );

  it("keeps two chats apart that start alike and run at once", async () => {
    const { chat, provider, proxy, stored } = await onDisk();
    const apps = [chat(protocol), chat(protocol)];
    await Promise.all(apps.map((app) => app.say("Hello.")));
    await Promise.all(apps.map((app, index) => app.say(`I am chat ${index}.`)));
    await Promise.all(apps.map((app) => app.say("Who am I?")));

    expect(apps[0].session).not.toBe(apps[1].session);
    for (const [index, app] of apps.entries()) {
      const [seen] = provider.requests.slice(-2).filter(({ text }) => text.includes(`chat ${index}`));
      expect(seen.text).not.toContain(`chat ${1 - index}`);
      const session = await proxy.engine.find(app.session);
      expect((await session.status()).messages).toBe(app.history.length);
    }
    expect(stored()).toBeLessThan(2 * apps[0].history.length);
  });
});

it.each(["the same", "another"])("keeps a chat out of a named one that opens alike, with %s reply", async (kind) => {
  const { chat, provider, proxy } = await onDisk();
  const [named, unnamed] = [chat("openai-chat", { session: "work" }), chat("openai-chat")];
  await named.say("Hello.");
  if (kind === "another") provider.respond = () => "Good morning.";
  unnamed.history.push(named.history[0], { role: "assistant", content: await chat("openai-chat").say("Hello.") });
  await unnamed.say("I have no name.");

  expect(unnamed.session).not.toBe("work");
  expect(await (await proxy.engine.find("work")).context()).toMatchObject(named.history);
});

it("stores and summarises once when the same long history arrives several times at once", async () => {
  const { chat, compactions, stored } = await onDisk();
  const apps = [1, 2, 3].map(() => Object.assign(chat("openai-chat"), { history: pastTurns(30) }));
  await Promise.all(apps.map((app) => app.say("Go on.")));
  expect(stored()).toBeLessThanOrEqual(61 + apps.length);
  expect(compactions()).toHaveLength(1);
});

it("drops a checkpoint that covers a message which the client has edited", async () => {
  const { chat, lastTurn } = await setUp();
  const app = chat("openai-chat");
  app.history = pastTurns(30);
  await app.say("Go on.");
  app.history.length = 4;
  await app.say("Another way.");
  expect(lastTurn().messages).toHaveLength(5);
  expect(lastTurn().text).not.toContain(SUMMARY_MARKER);
});

it("keeps a named session through an edit, and follows a client that changes protocol under its id", async () => {
  const { chat, proxy, lastTurn } = await setUp();
  const app = chat("openai-chat", { session: "work" });
  await app.say("One.");
  app.history = [];
  await app.say("Two.");
  expect(app.session).toBe("work");
  expect(await proxy.engine.sessions()).toMatchObject([{ id: "work", messages: 2 }]);

  const moved = Object.assign(chat("anthropic", { session: "work" }), { history: pastTurns(30) });
  await moved.say("Go on.");
  expect(lastTurn().text).toContain(SUMMARY_MARKER);
});

it.each(["trip", "trip/anthropic"])("forgets a chat in both of its protocols by the id %s", async (id) => {
  const { chat, proxy } = await setUp();
  for (const protocol of ["openai-chat", "anthropic"]) await chat(protocol, { session: "trip" }).say("Hello.");
  await chat("openai-chat", { session: "trip/planner" }).say("Plan it.");
  const { nested } = await proxy.engine.forget(await proxy.engine.sessions({ id }));
  expect(nested).toMatchObject([{ id: "trip/planner" }]);
  expect(await proxy.engine.sessions()).toMatchObject([{ id: "trip/planner" }]);
});

it("separates sessions and notes by credential under one id, and keeps no key anywhere", async () => {
  const { chat, proxy, provider, lastTurn, folder } = await onDisk();
  const keys = ["sk-first-0123456789", "sk-second-0123456789"];
  const [first, second] = keys.map((apiKey) => chat("openai-chat", { apiKey, session: "shared" }));
  first.history = pastTurns(4);
  await first.say("/compact");
  await first.say("Go on.");

  expect(await second.say("/status")).toContain("No messages yet");
  second.history = pastTurns(4);
  await second.say("Go on.");
  expect(lastTurn().text).not.toContain(SUMMARY_MARKER);
  const sessions = await Promise.all(
    (await proxy.engine.sessions()).map(({ id, owner }) => proxy.engine.find(id, owner)),
  );
  expect(await Promise.all(sessions.map(async (session) => (await session.notes()).length))).toEqual([0, 1]);

  provider.respond = withSummarizer(() => ({ error: { status: 403, message: `The key ${keys[1]} may not do that.` } }));
  second.history = pastTurns(30);
  await second.say("Go on.");
  const files = [folder, proxy.folder]
    .flatMap((root) => readdirSync(root, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile());
  const kept = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
  const logged = JSON.stringify(proxy.logs);
  expect(logged).toContain("may not do that");
  for (const key of keys) expect(kept + logged).not.toContain(key);
  expect(logged).not.toMatch(/Question \d|Marigold/);
});

it("lets a second proxy on the same store go on where the first left off", async () => {
  const { chat, provider, store, summaries, lastTurn } = await onDisk();
  const app = Object.assign(chat("anthropic"), { history: pastTurns(30) });
  await app.say("Go on.");
  const written = summaries().length;
  const replica = await startTestProxy({ upstream: provider.baseURL, window: 8_000, store });
  onTestFinished(() => replica.close());

  const moved = Object.assign(new Chat(replica.url, "anthropic"), { history: app.history });
  await moved.say("And on.");
  expect(moved.session).toBe(app.session);
  expect(lastTurn().cachedTokens).toBeGreaterThan(0);
  expect(summaries()).toHaveLength(written);
});

describe.each(PROTOCOLS)("a store that is down, in %s", (protocol) => {
  it("answers all the same, and stores the conversation with the next request once it is back", async () => {
    const { chat, query, stored } = await onDisk();
    query("alter table sessions rename to away");
    const app = chat(protocol);
    expect(await app.say("Hello.")).toMatch(/^Done/);

    query("alter table away rename to sessions");
    await app.say("And now?");
    expect(stored()).toBe(app.history.length);
  });

  it("closes a stream whose reply couldn't be stored, since its client holds it", async () => {
    const { chat, provider, query } = await onDisk();
    provider.respond = () => ({
      text: ["One", "two"],
      gate: (piece) => piece === 1 && query("alter table sessions rename to away"),
    });
    expect(await chat(protocol, { stream: true }).say("Hello.")).toBe("Onetwo");
  });
});

describe("a client that rewrites the end of each request", () => {
  const closing = (history) => [...history, { role: "system", content: `The time is ${history.length} past.` }];
  const retrieved = (history) =>
    history.with(-1, { role: "user", content: `Found: a page.\n${history.at(-1).content}` });

  async function talk(rewrite, options) {
    const respond = withSummarizer(undefined, ({ messages }) => `Done. ${prose(messages.length, 250)}`);
    const all = await setUp({ provider: { window: 8_000, respond }, ...options });
    const app = all.chat("openai-chat");
    app.history = pastTurns(7);
    const body = app.body.bind(app);
    app.body = () => body(rewrite(app.history));
    while (all.compactions().length === 0) {
      await app.say(`Question ${app.history.length}.`);
      await all.proxy.engine.idle();
    }
    return { ...all, app };
  }

  it.each([closing, retrieved])("gets one summary for a compaction, and doesn't wait for it: %o", async (rewrite) => {
    const { summaries, compactions } = await talk(rewrite);
    expect(summaries()).toHaveLength(1);
    expect(compactions()[0].checkpoint.waitedMilliseconds).toBeUndefined();
  });

  it("stays in one session if all that changes is a closing system message", async () => {
    expect(await (await talk(closing)).proxy.engine.sessions()).toHaveLength(1);
  });

  it("keeps the window that an overflow taught", async () => {
    const { app, proxy } = await talk(retrieved, { window: 100_000 });
    await app.say("And then?");
    expect((await (await proxy.engine.find(app.session)).status()).window).toBe(8_000);
  });
});

it("answers every conversation of an agent that sends them all at once under one id", async () => {
  const { chat } = await setUp();
  const apps = Array.from({ length: 8 }, () => chat("openai-chat", { session: "agent" }));
  for (const [index, app] of apps.entries())
    app.history = [{ role: "user", content: `Task ${index}.` }, ...pastTurns(20)];
  const replies = await Promise.all(apps.map((app) => app.say("Go on.")));
  expect(replies).toEqual(apps.map(() => expect.stringMatching(/^Done/)));
});

it("delivers a reply whose session was forgotten while the model wrote", async () => {
  const { chat, provider, proxy } = await setUp();
  provider.respond = async () => {
    await proxy.engine.forget(await proxy.engine.sessions());
    return "Hello.";
  };
  expect(await chat("openai-chat").say("Hi.")).toBe("Hello.");
  expect(await proxy.engine.sessions()).toEqual([]);
});

it("goes by the provider's counts for a client that sends every reply back in another form", async () => {
  const { chat, provider, proxy } = await setUp();
  const app = chat("openai-chat", { session: "shortening" });
  for (const question of ["One?", "Two?", "Three?"]) {
    await app.say(question);
    app.history.splice(-1, 1, { role: "assistant", content: "Shortened." });
  }
  const calls = await (await proxy.engine.find(app.session)).calls();
  expect(calls.map(({ usage }) => usage.input)).toEqual(provider.requests.map(({ tokens }) => tokens));
});
