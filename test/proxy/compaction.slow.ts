import { describe, expect, it, onTestFinished } from "vitest";
import { startProvider } from "../support/provider/provider.ts";
import { SUMMARY_MARKER, summarizers, withSummarizer } from "../support/provider/summaries.ts";
import { EVERY_WAY, PROTOCOLS, pastTurns, prose } from "./clients.ts";
import { setUp } from "./setup.ts";

describe.each(EVERY_WAY)("$protocol, stream $stream", ({ protocol, stream }) => {
  it("carries a tool loop with signed thinking through compactions, from the cache and unseen", async () => {
    const { provider, proxy, chat, talk, summaries, compactions, lastTurn } = await setUp();
    const app = chat(protocol, { stream });
    await talk(app, 2);

    expect(provider.requests.filter(({ outcome }) => outcome !== "ok").map(({ reason }) => reason)).toEqual([]);
    expect(lastTurn().text).toContain(SUMMARY_MARKER);
    expect((await Promise.all(app.heard)).join("")).not.toContain(SUMMARY_MARKER);
    for (const { checkpoint } of compactions()) {
      expect(checkpoint.degraded).toBe(false);
      expect(checkpoint.waitedMilliseconds).toBeUndefined();
    }
    for (const { cachedTokens, tokens } of summaries()) expect(cachedTokens / tokens).toBeGreaterThan(0.75);
    expect(await proxy.engine.sessions()).toMatchObject([{ id: app.session, messages: app.history.length }]);
  });
});

describe.each(EVERY_WAY)("overflow in $protocol, stream $stream", ({ protocol, stream }) => {
  it("compacts and retries when the real window is smaller than the proxy was told", async () => {
    const { provider, chat, lastTurn, compactions } = await setUp({ proxy: { window: 100_000 } });
    const app = chat(protocol, { stream });
    app.history = pastTurns(30);

    expect(await app.say("Go on.")).toMatch(/^Done/);
    expect(provider.requests[0].outcome).toBe("overflow");
    expect(provider.invalid).toEqual([]);
    expect(lastTurn().text).toContain(SUMMARY_MARKER);
    expect(compactions()[0].checkpoint).toMatchObject({ trigger: "overflow", degraded: false });
  });

  it("recovers from an overflow that arrives with status 200, and shows the client one reply", async () => {
    const { provider, chat } = await setUp({ window: 16_000 });
    const overflow = { status: 400, message: "prompt is too long: 7100 tokens > 6000 maximum" };
    const full = stream ? { streamError: overflow } : { error: { ...overflow, status: 200 } };
    provider.respond = withSummarizer(undefined, ({ tokens }) => (tokens > 6_000 ? full : "Fits."));
    const app = chat(protocol, { stream });
    app.history = pastTurns(18);

    expect(await app.say("Go on.")).toBe("Fits.");
    expect(provider.requests[0].outcome).toBe("error");
    expect(await app.heard[0]).not.toContain("too long");
    expect((await app.heard[0]).match(/event: (message_start|response\.created)/g)?.length ?? 1).toBe(1);
  });
});

it.each([false, true])("retries an empty Anthropic reply that blames a full window, stream %s", async (stream) => {
  const { provider, chat } = await setUp({ window: 16_000 });
  const full = { text: "", stop: "model_context_window_exceeded" };
  provider.respond = withSummarizer(undefined, ({ tokens }) => (tokens > 6_000 ? full : "Fits."));
  const app = chat("anthropic", { stream });
  app.history = pastTurns(18);
  expect(await app.say("Go on.")).toBe("Fits.");
});

it("takes the window from a local server that would cut the prompt silently", async () => {
  const { provider, chat, talk } = await setUp({
    window: 4_096,
    provider: { pose: "ollama" },
    proxy: { window: undefined },
  });
  await talk(chat("openai-chat", { stream: true }), 2);
  expect(new Set(provider.requests.map(({ outcome }) => outcome))).toEqual(new Set(["ok"]));
});

describe("summary calls", () => {
  const SHAPES = {
    "openai-chat": { stop: ["\n"], response_format: { type: "json_object" }, max_tokens: 100 },
    anthropic: {
      stop_sequences: ["\n"],
      output_config: { format: { type: "json_schema" } },
      max_tokens: 100,
      thinking: undefined,
    },
    "openai-responses": { text: { format: { type: "json_object" } }, max_output_tokens: 100 },
    gemini: {
      generationConfig: { stopSequences: ["\n"], responseSchema: { title: "json_schema" }, maxOutputTokens: 100 },
    },
    ollama: { format: { title: "json_schema" }, options: { stop: ["\n"], num_predict: 100 } },
  };

  it.each(PROTOCOLS)("repeat a %s request without what shapes its answer", async (protocol) => {
    const { chat, summaries, provider } = await setUp();
    const app = chat(protocol);
    app.extra = { ...SHAPES[protocol], user: "route-me" };
    app.history = pastTurns(4);
    await app.say("Go on.");
    await app.say("/compact");

    const [turn] = provider.requests;
    const [{ body, headers, model, maxOutput, path }] = summaries();
    expect(JSON.stringify(body)).not.toMatch(/"stop|json_object|json_schema/);
    expect(maxOutput).toBeGreaterThan(400);
    expect(model).toBe("test-model");
    expect(body).toMatchObject({ tools: turn.body.tools, user: "route-me" });
    expect([path, headers.authorization, headers["x-api-key"]]).toEqual([
      turn.path,
      turn.headers.authorization,
      turn.headers["x-api-key"],
    ]);
  });

  it.each([
    ["openai-chat", { tool_choice: "required" }],
    ["openai-chat", { web_search_options: {} }],
    ["anthropic", { tool_choice: { type: "any" }, thinking: undefined }],
    ["anthropic", { tools: [{ type: "web_search_20250305", name: "web_search" }] }],
    ["openai-responses", { tool_choice: { type: "function", name: "read" } }],
    ["openai-responses", { tools: [{ type: "mcp", server_label: "shop" }] }],
    ["gemini", { toolConfig: { functionCallingConfig: { mode: "ANY" } } }],
    ["gemini", { tools: [{ googleSearch: {} }] }],
  ])("go as flat text with no tools when a %s request has %j", async (protocol, extra) => {
    const { chat, summaries, provider } = await setUp();
    const app = chat(protocol);
    app.extra = extra;
    app.history = pastTurns(4);
    expect(await app.say("/compact")).toContain("Compaction complete");
    expect(provider.invalid).toEqual([]);
    expect(summaries().map(({ messages, tools }) => [messages.length, tools])).toEqual([[1, []]]);
    expect(summaries()[0].rawBody).not.toMatch(/tool_choice|web_search/);
  });

  it("go to the upstream alone, even when the config has a model of its own", async () => {
    const other = await startProvider();
    onTestFinished(() => other.close());
    const providers = {
      other: { baseUrl: other.baseURL, api: "openai-completions", apiKey: "dummy", models: [{ id: "big" }] },
    };
    const config = { providers, model: { primary: "other/big", fallbacks: [] } };
    const { chat, provider, compactions } = await setUp({ proxy: { config } });
    provider.respond = withSummarizer(summarizers.failing);
    const app = chat("openai-chat");
    app.history = pastTurns(30);

    expect(await app.say("Go on.")).toBe("OK.");
    expect(compactions()[0].checkpoint.degraded).toBe(true);
    expect(other.requests).toEqual([]);
  });
});

describe("cache markers", () => {
  const mark = (message, ttl) => ({
    ...message,
    content: [{ type: "text", text: message.content, cache_control: { type: "ephemeral", ttl } }],
  });

  it("stay valid and move to the checkpoint when their messages are gone", async () => {
    const { chat, provider, lastTurn, summaries } = await setUp();
    const app = chat("anthropic");
    const past = pastTurns(8);
    const marked = past.map((message, index) => (index < 4 ? mark(message, index < 2 ? "1h" : "5m") : message));
    for (const content of ["/compact", "Go on."]) {
      const response = await app.post({ system: "Be brief.", messages: [...marked, { role: "user", content }] });
      expect(response.status).toBe(200);
    }
    expect(provider.invalid).toEqual([]);
    expect(summaries()[0].body.messages.at(-2).content[0].cache_control).toBeDefined();
    expect(lastTurn().body.messages[0].content[0].cache_control.ttl).toBe("1h");
  });

  it.each([
    ["one for the whole request", { cache_control: { type: "ephemeral" } }, 1],
    ["none", {}, 0],
  ])("are set on a summary call to match a client that has %s", async (_, extra, markers) => {
    const { chat, summaries } = await setUp();
    await chat("anthropic").post({
      system: "Be brief.",
      messages: [...pastTurns(8), { role: "user", content: "/compact" }],
      ...extra,
    });
    expect(summaries()[0].rawBody.split("cache_control").length - 1).toBe(markers);
  });
});

describe("usage in a Chat Completions stream", () => {
  it("is asked for after a compaction, and kept from a client that didn't ask", async () => {
    const { chat, lastTurn, proxy } = await setUp();
    const app = chat("openai-chat", { stream: true });
    app.history = pastTurns(30);
    await app.say("Go on.");
    expect(await app.heard[0]).not.toContain("prompt_tokens");
    const [call] = await (await proxy.engine.find(app.session)).calls();
    expect(call.usage.input).toBe(lastTurn().tokens);

    app.extra = { stream_options: { include_usage: true } };
    await app.say("And on.");
    expect(await app.heard[1]).toContain("prompt_tokens");
  });

  it("is done without on a server that refuses the option", async () => {
    const { chat, provider, compactions } = await setUp();
    const refusal = { error: { status: 422, message: "stream_options: Extra inputs are not permitted" } };
    provider.respond = (request) => (request.body.stream_options ? refusal : withSummarizer()(request));
    const app = chat("openai-chat", { stream: true });
    app.history = pastTurns(30);
    expect(await app.say("Go on.")).toBe("OK.");
    expect(compactions()[0].checkpoint.degraded).toBe(false);
  });
});

it.each([
  ["anthropic", ({ client }, { max_tokens: _, ...body }) => client.messages.countTokens(body)],
  ["openai-responses", ({ client }, { store: _, ...body }) => client.responses.inputTokens.count(body)],
])("counts the tokens of the compacted view in %s, and stores nothing", async (protocol, count) => {
  const { chat, proxy, lastTurn, provider } = await setUp();
  const app = chat(protocol, { session: "counted" });
  app.history = pastTurns(30);
  await app.say("Go on.");
  const next = { role: "user", content: "What now?" };
  await proxy.engine.idle();
  const before = await proxy.engine.sessions();

  const counted = await count(app, app.body([...app.history, next]));
  const edited = await count(app, app.body([...pastTurns(30), next]));
  await count(app, app.body([next]));
  expect(provider.requests.at(-1).text).not.toContain(SUMMARY_MARKER);
  expect(await proxy.engine.sessions()).toEqual(before);
  await app.say(next.content);
  expect(counted.input_tokens).toBe(lastTurn().tokens);
  expect(edited.input_tokens).toBeLessThan(counted.input_tokens);
});

it("keeps Anthropic's system messages between a user's turn and its reply, through compactions and commands", async () => {
  const { chat, provider, proxy, compactions, lastTurn } = await setUp();
  const app = chat("anthropic");
  const say = async (content, system) => {
    app.history.push({ role: "user", content }, { role: "system", ...system });
    await app.step();
    await proxy.engine.idle();
  };
  await say("Begin.", { content: "Write in verse." });
  await say("/status", { content: "Rhyme, too." });
  for (let turn = 0; compactions().length < 2; turn++) {
    await say(prose(turn, 500), { content: `Only for turn ${turn}.`, clear_at: "next_user_message" });
  }
  for (const { body, outcome } of provider.requests) {
    expect(outcome).toBe("ok");
    expect(body.messages.map(({ role }) => role[0]).join("")).toMatch(/^(?:u+s*(?:a|$))+$/);
  }
  const shown = JSON.stringify(lastTurn().body.messages.filter(({ role }) => role === "system"));
  expect(shown).toMatch(/Write in verse.*Rhyme, too/);
  expect(shown).not.toContain("Only for turn 0.");
});
