import { describe, expect, it } from "vitest";
import { builderFor, png } from "../support/conversations.ts";
import { isSummaryRequest, SUMMARY_MARKER, withSummarizer } from "../support/provider/summaries.ts";
import { PROTOCOLS, pastTurns, prose, worker } from "./clients.ts";
import { setUp } from "./setup.ts";

const refusedTurns = (provider) => provider.invalid.filter((request) => !isSummaryRequest(request));

describe("a template that demands alternation", () => {
  it.each(["Devstral-Small-2507", "gemma3:27b"])("never refuses %s, nor its cached summaries", async (model) => {
    const { provider, chat, talk, summaries } = await setUp({ provider: { alternates: true } });
    const app = chat("openai-chat");
    app.extra = { model };
    await talk(app, 2);
    await app.say("/compact");
    await app.say("Go on.");

    expect(provider.invalid).toEqual([]);
    for (const { messages } of summaries()) expect(messages.length).toBeGreaterThan(1);
  });

  it("gets a first summary from the cache, whatever its model is called", async () => {
    const { chat, talk, summaries } = await setUp({ provider: { alternates: true } });
    await talk(chat("openai-chat"));
    expect(summaries().slice(0, 2)).toMatchObject([{ outcome: "invalid" }, { outcome: "ok" }]);
    expect(summaries()[1].cachedTokens).toBeGreaterThan(1_024);
  });

  it.each(PROTOCOLS)("refuses one %s turn of a model that nothing knows, unseen by the client", async (protocol) => {
    const { provider, chat, talk, lastTurn } = await setUp({ provider: { alternates: true } });
    provider.respond = withSummarizer(undefined, () => prose(1, 200));
    const app = chat(protocol, { stream: true });
    app.history = pastTurns(4);
    await app.say("/compact");
    await app.say("Go on.");
    expect(lastTurn().messages.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
    await talk(app, 2);
    expect(provider.invalid).toHaveLength(1);
  });
});

it.each([
  ["deepseek-v4-pro", 0],
  ["claude-sonnet-4-6", 1],
])("gives an endpoint that serves %s the thinking that it wants back", async (model, refusals) => {
  const { provider, chat, talk } = await setUp({ provider: { needsThinking: true, bindsThinking: false } });
  const app = chat("anthropic");
  app.extra = { model };
  await talk(app, 2);
  await app.say("Read one more.");
  expect(provider.invalid).toHaveLength(refusals);
});

it("strips the thinking after all if it was bound", async () => {
  const { provider, chat, talk } = await setUp();
  const app = chat("anthropic");
  app.extra = { model: "kimi-through-a-router" };
  await talk(app, 2);
  expect(refusedTurns(provider)).toHaveLength(1);
});

describe("a result that comes many turns after its call", () => {
  const result = (content, status) => ({
    role: "user",
    content: [{ type: "tool_result", tool_use_id: "job", content, status }],
  });
  const WAYS = {
    anthropic: {
      start: [
        { role: "assistant", content: [{ type: "tool_use", id: "job", name: "read", input: { path: "slow" } }] },
        result("Started.", "running"),
      ],
      end: result("The job gave 4711.", "completed"),
    },
    "openai-responses": {
      start: [{ type: "function_call", call_id: "job", name: "read", arguments: "{}", async: true }],
      end: { type: "function_call_output", call_id: "job", output: "The job gave 4711." },
    },
  };

  it.each(Object.keys(WAYS))("finds its %s call still in view, which leaves once it has ended", async (protocol) => {
    const { provider, chat, talk, lastTurn } = await setUp();
    const app = chat(protocol);
    const hasCall = () => lastTurn().rawBody.includes('"job"');
    app.history = [{ role: "user", content: "Start it." }, ...WAYS[protocol].start];
    await talk(app, 2);
    expect(hasCall()).toBe(true);
    expect(lastTurn().messages[0].role).toBe("user");

    app.history.push(WAYS[protocol].end);
    await app.step();
    expect(lastTurn().text).toContain("4711");
    await talk(app, 4);
    expect(hasCall()).toBe(false);
    expect(provider.invalid).toEqual([]);
  });
});

it("lets no citation outlive its document", async () => {
  const { provider, chat, lastTurn } = await setUp();
  const app = chat("anthropic");
  const document = {
    type: "document",
    title: "Lease",
    source: { type: "text", media_type: "text/plain", data: "Rent" },
  };
  const citation = { type: "char_location", document_index: 0, document_title: "Lease", cited_text: "Rent" };
  app.history = [
    { role: "user", content: [document, { type: "text", text: "Read this." }] },
    ...pastTurns(30).slice(1),
    { role: "user", content: "When is it due?" },
    { role: "assistant", content: [{ type: "text", text: "Monthly.", citations: [citation] }] },
  ];
  await app.say("Go on.");
  expect(lastTurn().text).toMatch(new RegExp(`${SUMMARY_MARKER}.*Monthly`, "s"));
  expect(provider.invalid).toEqual([]);
});

it.each(PROTOCOLS)("sheds the oldest images of a %s conversation that has too many", async (protocol) => {
  const { provider, chat, lastTurn } = await setUp({ window: 200_000, provider: { maxImages: 4 } });
  const app = chat(protocol);
  for (let shot = 1; shot <= 9; shot++) {
    app.history.push(...builderFor(protocol).image(`Shot ${shot}.`, png(shot, shot)));
    await app.step();
    expect(lastTurn().rawBody).toContain(png(shot, shot));
  }
  expect(lastTurn().text).toContain("Shot 1.");
  expect(provider.invalid).toHaveLength(3);
});

describe("a refusal in words that nobody knows", () => {
  const ODD = { error: { status: 400, message: "E4417" } };

  it.each(PROTOCOLS)("of a compacted %s request is answered by a plain view, which stays", async (protocol) => {
    const { provider, chat, talk, lastTurn } = await setUp();
    // It takes a checkpoint only if that is the conversation's first message and no thinking or call is older.
    const known = new Set<string>();
    provider.respond = withSummarizer(undefined, (request) => {
      const [first, ...rest] = request.messages;
      const isNew = first.text.includes(SUMMARY_MARKER) && !known.has(first.text);
      if (isNew && rest.some(({ parts }) => parts.some(({ kind }) => kind === "call"))) return ODD;
      known.add(first.text);
      return worker(request);
    });
    const app = chat(protocol);
    await talk(app, 3);
    await app.say("Read the last part.");

    expect(provider.requests.filter(({ outcome }) => outcome !== "ok").map(({ reason }) => reason)).toEqual(["E4417"]);
    expect(lastTurn().messages[0].text).toMatch(/one a line.*"role":"tool"/s);
    expect(lastTurn().messages.at(-1).role).toBe("tool");
  });

  it.each([
    ["in mid-course", false, 1],
    ["of a new checkpoint", true, 4],
  ])("that passes by itself, %s, doesn't leave the session plain", async (_, isNew, lapse) => {
    const { provider, proxy, chat, talk, lastTurn, compactions } = await setUp();
    const app = chat("openai-chat");
    await talk(app, 1);
    await app.say(isNew ? "/compact" : "Is that all?");
    const { respond } = provider;
    provider.respond = () => {
      provider.respond = respond;
      return ODD;
    };
    await app.say("Go on.");
    expect(proxy.logs.filter(({ plain }) => plain)).toHaveLength(1);

    await talk(app, compactions().length + lapse);
    await app.say("And now?");
    expect(lastTurn().text).not.toContain("one a line");
  });

  it("that the plain view doesn't help costs one more call, and changes nothing", async () => {
    const { provider, chat, talk, lastTurn } = await setUp();
    const app = chat("openai-chat");
    await talk(app, 1);
    const before = lastTurn().text;
    const { respond, requests } = provider;
    const calls = requests.length;
    provider.respond = () => ODD;
    await expect(app.say("Go on.")).rejects.toThrow("E4417");
    expect(requests.length - calls).toBe(2);

    provider.respond = respond;
    await app.step();
    expect(lastTurn().text.startsWith(before)).toBe(true);
  });

  it("near the window, right after a success, is tried as an overflow", async () => {
    const { provider, chat, talk, compactions } = await setUp({ window: 16_000 });
    provider.respond = withSummarizer(undefined, (request) => (request.tokens > 11_000 ? ODD : worker(request)));
    await talk(chat("openai-chat"), 1);
    expect(compactions()[0].checkpoint.trigger).toBe("overflow");
  });
});

describe("a summary call", () => {
  async function summaryOf(protocol, extra) {
    const { chat, summaries, provider } = await setUp({ window: 32_000 });
    const app = chat(protocol);
    app.extra = extra;
    app.history = pastTurns(4);
    expect(await app.say("/compact")).toContain("Compaction complete");
    expect(provider.invalid).toEqual([]);
    expect(summaries()).toHaveLength(1);
    return summaries()[0];
  }

  it.each([
    ["anthropic", { type: "wait_20261101", name: "wait" }],
    ["openai-responses", { type: "tool_search", execution: "client" }],
    ["openai-responses", { type: "shell", environment: { type: "local" } }],
  ])("keeps the %s request's tool %j, which the client runs", async (protocol, tool) => {
    expect((await summaryOf(protocol, { tools: [tool] })).body.tools).toEqual([tool]);
  });

  it("is flat beside a shell in the provider's container", async () => {
    const tools = [{ type: "shell", environment: { type: "container_auto" } }];
    expect((await summaryOf("openai-responses", { tools })).tools).toEqual([]);
  });

  it.each([{ thinking: { type: "enabled", budget_tokens: 6_000 } }, { reasoning: { max_tokens: 6_000 } }])(
    "leaves room for %j, or drops it when it is flat",
    async (budget) => {
      const extra = { ...budget, max_tokens: 6_100 };
      expect((await summaryOf("openai-chat", extra)).maxOutput).toBeGreaterThan(6_400);
      expect((await summaryOf("openai-chat", { ...extra, tool_choice: "required" })).rawBody).not.toContain("6000");
    },
  );

  it("leaves out the tokens that are bound to one body", async () => {
    const extra = { resumption: { type: "enabled", token: "one-body" }, fallback_credit_token: "one-body" };
    expect((await summaryOf("anthropic", extra)).rawBody).not.toContain("one-body");
  });
});

it("makes no more flat calls with a credential that is good for the client's own requests only", async () => {
  const { provider, chat, talk, compactions } = await setUp();
  const { respond } = provider;
  const forbidden = { error: { status: 403, message: "Not for this use." } };
  provider.respond = (request) => (request.tools.length === 0 ? forbidden : respond(request));
  const app = chat("anthropic");
  app.history = pastTurns(30);
  const flatCalls = () => provider.requests.filter(({ tools }) => tools.length === 0).length;
  await talk(app, 1);
  const refused = flatCalls();
  expect(refused).toBeGreaterThan(0);
  await talk(app, 3);
  expect(flatCalls()).toBe(refused);
  expect(compactions().at(-1).checkpoint.degraded).toBe(false);
});

it("logs a window that it assumes, and raises it when a larger prompt is answered", async () => {
  const countTokens = (text) => (text === "Dense." ? 150_000 : Math.ceil(text.length / 4));
  const { proxy, chat } = await setUp({ window: 200_000, provider: { countTokens }, proxy: { window: undefined } });
  await chat("openai-chat").say("Dense.");
  const app = chat("openai-chat");
  await app.say("Hello.");
  expect(await app.say("/status")).toMatch(/of 150,\d+ tokens/);
  expect(proxy.logs.filter(({ msg }) => msg.startsWith("window assumed"))).toMatchObject([{ window: 128_000 }]);
});
