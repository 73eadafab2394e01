import { describe, expect, it } from "vitest";
import { SUMMARY_MARKER, summarizers, withSummarizer } from "../support/provider/summaries.ts";
import { EVERY_WAY, pastTurns } from "./clients.ts";
import { setUp } from "./setup.ts";

const COMMAND_TRACES = /\/(status|compact|new)\b|Compactions:|Compaction complete|Started a new session/;

it.each(EVERY_WAY)("answers commands in $protocol, stream $stream, and the model never sees them", async (way) => {
  const { chat, provider, summaries, lastTurn } = await setUp();
  const app = chat(way.protocol, way);
  app.history = pastTurns(4);
  await app.say("Read the parser.");
  const { session } = app;

  expect(await app.say("/status")).toMatch(new RegExp(`${session}.*of 8,000 tokens.*🧹 Compactions: 0`, "s"));
  await app.say("Read the table.");
  expect(await app.say("/compact the table's fields")).toMatch(/^🧹 Compaction complete: [\d,]+ → [\d,]+ tokens\.$/);
  expect(summaries()).toHaveLength(1);
  expect(summaries()[0].lastUserText).toContain("the table's fields");
  expect(summaries()[0].cachedTokens).toBeGreaterThan(1_024);
  expect(await app.say("/status")).toContain("🧹 Compactions: 1");
  await app.say("Go on.");
  expect(lastTurn().messages).toHaveLength(2);
  expect(lastTurn().text).toContain(SUMMARY_MARKER);
  expect(app.session).toBe(session);

  expect(await app.say("/new")).toContain("new session");
  await app.say("Fresh start.");
  expect(lastTurn().text).toBe(`${app.system}\nFresh start.`);
  expect(app.session).not.toBe(session);
  expect(await app.say("/status")).toContain("🧹 Compactions: 0");
  expect(provider.invalid).toEqual([]);
  for (const { text } of provider.requests) expect(text).not.toMatch(COMMAND_TRACES);
});

const text = (words) => ({ type: "text", text: words });

describe("a command", () => {
  it.each([
    ["with space around it", "  /Status \r\n"],
    ["as a block", [text("/status")]],
    ["beside a harness's reminder", [text("<system-reminder>Mind the plan.</system-reminder>"), text("/status")]],
    ["in a harness's tags", [text("<task>\n/status\n</task>"), text("<environment_details>cwd</environment_details>")]],
    ["after an editor's context", "# Context from my IDE setup:\nparser.ts\n## My request for Codex:\n/status"],
    ["after a channel's stamp", "[Thu 2026-12-31 10:00 UTC] /status"],
  ])("is recognised %s, then and later", async (_, content) => {
    const { chat, provider } = await setUp();
    const app = Object.assign(chat("anthropic"), { history: pastTurns(1) });
    expect(await app.say(content)).toContain("Compactions: 0");
    await app.say("Go on.");
    expect(provider.requests.map(({ messages }) => messages.length)).toEqual([3]);
  });

  it.each(["/status of the build?", "/newer", "/new/file.ts is missing", "What does /compact do?", "/compact.ts"])(
    "is not what %j is",
    async (content) => {
      const { chat, lastTurn } = await setUp();
      await chat("openai-chat").say(content);
      expect(lastTurn().lastUserText).toBe(content);
    },
  );

  it("leaves the tool results that came in the same message", async () => {
    const { chat, provider, lastTurn } = await setUp();
    const app = chat("anthropic");
    app.history.push({ role: "user", content: "Read it." });
    const { calls } = await app.step();
    const result = { type: "tool_result", tool_use_id: calls[0], content: "/new" };
    expect(await app.say([result, text("/status")])).toContain("Messages: 3 stored");
    await app.say("Go on.");
    expect(provider.invalid).toEqual([]);
    expect(lastTurn().messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "user"]);
  });

  it("that got no answer is dropped, and the message merged with it goes on", async () => {
    const { chat, lastTurn } = await setUp();
    await chat("anthropic").say([text("/compact"), text("Never mind.")]);
    expect(lastTurn().lastUserText).toBe("Never mind.");
  });

  it("that a model once answered with a tool call stays in the history", async () => {
    const { chat, lastTurn } = await setUp();
    const app = chat("openai-chat");
    const tool_calls = [{ id: "a", type: "function", function: { name: "read", arguments: "{}" } }];
    app.history = [
      { role: "user", content: "/status" },
      { role: "assistant", tool_calls },
      ...app.dialect.results(["a"], "Fine."),
    ];
    await app.say("Go on.");
    expect(lastTurn()).toMatchObject({ outcome: "ok", messages: { length: 4 } });
  });

  it("sent alone under a session's id acts on that session", async () => {
    const { chat, lastTurn } = await setUp();
    const app = Object.assign(chat("openai-chat", { session: "work" }), { history: pastTurns(4) });
    await app.say("Go on.");
    expect(await chat("openai-chat", { session: "work" }).say("/status")).toContain("Messages: 10 stored");
    expect(await chat("openai-chat", { session: "work" }).say("/compact")).toContain("Compaction complete");
    await app.say("And on.");
    expect(lastTurn().text).toContain(SUMMARY_MARKER);
  });
});

it("says so when /compact fails or has nothing to do, and changes nothing", async () => {
  const { chat, provider, lastTurn } = await setUp();
  provider.respond = withSummarizer(summarizers.failing);
  const app = chat("openai-chat");
  expect(await app.say("/compact")).toBe("There is nothing to compact yet.");
  app.history.push(...pastTurns(4));
  expect(await app.say("/compact")).toMatch(/failed, and nothing has changed.*The server had an error/);
  await app.say("Go on.");
  expect(lastTurn().messages).toHaveLength(9);
});

it("gives a named session a successor at /new, and keeps the old one whole", async () => {
  const { chat, proxy } = await setUp();
  const app = chat("openai-chat", { session: "work" });
  for (const words of ["One.", "/new", "Two."]) await app.say(words);
  const echoing = Object.assign(chat("openai-chat", { session: app.session }), { history: app.history });
  await echoing.say("Three.");
  expect(await proxy.engine.sessions()).toMatchObject([
    { id: "work~1", messages: 4 },
    { id: "work", messages: 2 },
  ]);
});

it("stays with the successor when its client has dropped the /new", async () => {
  let replies = 0;
  const respond = () => `This is reply number ${++replies}, and it is like no other one.`;
  const { chat, proxy } = await setUp({ provider: { respond } });
  const app = chat("openai-chat", { session: "work" });
  for (const words of ["One.", "/new", "Two.", "Three.", "Four.", "Five."]) {
    app.history = app.history.slice(-4);
    await app.say(words);
  }
  expect(await proxy.engine.sessions()).toMatchObject([
    { id: "work~1", messages: 8 },
    { id: "work", messages: 2 },
  ]);
});

it("keeps a chain of Responses ids whole across a command, and starts a new one at /new", async () => {
  const { chat, provider } = await setUp();
  const { responses } = chat("openai-responses").client;
  const ask = (input, previous) => responses.create({ model: "test-model", input, previous_response_id: previous?.id });
  const first = await ask("Hello.");
  const status = await ask("/status", first);
  expect(status.output_text).toContain("The provider keeps");
  await ask("Fresh.", await ask("/new", await ask("Go on.", status)));
  expect(provider.requests.map(({ body }) => body.previous_response_id)).toEqual([undefined, first.id, undefined]);
});

it("drops a reference to its own answer from a Responses history", async () => {
  const { chat, lastTurn } = await setUp();
  const app = chat("openai-responses");
  await app.say("/status");
  app.history[1] = { type: "item_reference", id: app.history[1].id };
  await app.say("Hello.");
  expect(lastTurn().body.input).toEqual([{ role: "user", content: "Hello." }]);
});

it("drops its answer to a command that a system message followed", async () => {
  const { chat, lastTurn } = await setUp();
  const app = chat("openai-chat");
  app.history = [
    { role: "user", content: "/status" },
    { role: "system", content: "Be brief." },
  ];
  expect((await app.step()).text).toContain("Compactions: 0");
  await app.say("Hello.");
  expect(lastTurn().body.messages.map(({ content }) => content)).toEqual([app.system, "Be brief.", "Hello."]);
});
