import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { SUMMARY_MARKER } from "../support/provider/summaries.ts";
import { prose } from "./clients.ts";
import { setUp } from "./setup.ts";

const TOOLS = [{ name: "read", input_schema: { type: "object" } }];
const user = (content) => ({ role: "user", content });
const exchange = (text) => [user(text), { role: "assistant", content: `Done with: ${text.slice(0, 60)}` }];

async function post({ url }, headers, body) {
  const response = await fetch(`${url}/v1/messages`, {
    method: "POST",
    headers: { "x-api-key": "test-key", "anthropic-version": "2023-06-01", ...headers },
    body: JSON.stringify({ model: "test-model", max_tokens: 1_000, tools: TOOLS, ...body }),
  });
  expect(response.status, await response.text()).toBe(200);
  return response.headers.get("x-session-id");
}

const claude = { "x-claude-code-session-id": "main" };
const codex = (thread, kind = "turn") => ({
  "session-id": "main",
  "thread-id": thread,
  "x-codex-turn-metadata": JSON.stringify({ request_kind: kind }),
});
const CLIENTS = [
  {
    name: "Claude Code",
    main: claude,
    subAgent: { ...claude, "x-claude-code-agent-id": "child" },
    side: { ...claude, "x-claude-code-request-class": "auxiliary" },
    ids: ["main", "main/child"],
  },
  {
    name: "Codex",
    main: codex("main"),
    subAgent: { ...codex("child"), "x-openai-subagent": "collab_spawn" },
    side: codex("main", "prewarm"),
    ids: ["child", "main"],
  },
];

describe.each(CLIENTS)("$name's headers", ({ main, subAgent, side, ids }) => {
  test("name the session, set a sub-agent apart and keep side calls out", async () => {
    const { proxy } = await setUp();
    const messages = [user("Fix the parser.")];
    expect(await post(proxy, main, { messages })).toBe("main");
    await post(proxy, subAgent, { messages: [user("Find the parser.")] });
    await post(proxy, side, { messages: [...exchange("Fix the parser."), user("Suggest the next prompt.")] });
    await post(proxy, main, { messages: [user("Give this chat a title.")], tools: [] });
    await post(proxy, main, {
      messages: [user("Search the web.")],
      tools: [{ type: "web_search_20250305", name: "web_search" }],
    });

    const sessions = await proxy.engine.sessions();
    expect(sessions.map(({ id }) => id).sort()).toEqual(ids);
    const context = await (await proxy.engine.find("main")).context();
    expect(context).toMatchObject([messages[0], { role: "assistant" }]);
  });

  test("yield to an id that the user chose, which a sub-agent doesn't share", async () => {
    const { proxy } = await setUp();
    const chosen = { "x-session-id": "work" };
    expect(await post(proxy, { ...main, ...chosen }, { messages: [user("One.")] })).toBe("work");
    expect(await post(proxy, { ...subAgent, ...chosen }, { messages: [user("Two.")] })).toMatch(/^work\/.*child$/);
  });
});

test.each([
  { headers: codex("main"), model: "gpt-5.4", window: 244_000 },
  { headers: codex("main"), model: "a-model-that-no-catalog-has", window: 244_000 },
  { headers: codex("main"), model: "gpt-4o", window: 128_000 },
  { headers: codex("main"), model: "gpt-5.4", config: { window: 400_000 }, window: 400_000 },
  { headers: claude, model: "claude-sonnet-4-6", window: 200_000 },
  { headers: { ...claude, "anthropic-beta": "context-1m-2025-08-07" }, model: "claude-sonnet-4-6", window: 1_000_000 },
])("the window of $model is $window for the client that works to it", async ({ headers, model, config, window }) => {
  const { proxy } = await setUp({ proxy: { window: undefined, config } });
  await post(proxy, headers, { model, messages: [user("Hello.")] });
  expect(await (await proxy.engine.find("main")).status()).toMatchObject({ window });
});

describe("a large output cap", () => {
  const WINDOW = 40_000;
  const CAP = 25_600;

  /** Grows a conversation until it is compacted, and returns the requests up to then. */
  async function fill(extra) {
    const { proxy, provider, compactions, summaries } = await setUp({
      window: WINDOW,
      provider: { countsOutput: true },
    });
    const messages = [];
    for (let turn = 0; compactions().length === 0; turn++) {
      messages.push(...exchange(prose(turn, 1_500)));
      await post(proxy, claude, { messages: [...messages, user("Go on.")], max_tokens: CAP, ...extra });
      await proxy.engine.idle();
    }
    return provider.requests.filter((request) => !summaries().includes(request));
  }

  test("is lowered as the window fills, and the conversation gets more than half of it", async () => {
    const requests = await fill({});
    expect(requests.map(({ outcome }) => outcome)).not.toContain("overflow");
    expect(requests[0].maxOutput).toBe(CAP);
    expect(Math.max(...requests.map(({ tokens }) => tokens))).toBeGreaterThan(WINDOW * 0.6);
    expect(Math.min(...requests.map(({ maxOutput }) => maxOutput))).toBeGreaterThanOrEqual(WINDOW / 4);
  });

  test("stays above the thinking budget", async () => {
    const requests = await fill({ thinking: { type: "enabled", budget_tokens: 14_000 } });
    expect(requests.filter(({ outcome }) => outcome !== "ok")).toEqual([]);
    expect(Math.min(...requests.map(({ maxOutput }) => maxOutput))).toBeGreaterThan(18_000);
  });

  test("is set aside whole for a program that sends its own", async () => {
    const { proxy } = await setUp();
    const messages = [...Array.from({ length: 14 }, (_, turn) => exchange(prose(turn, 1_500))).flat(), user("Go on.")];
    const request = { format: "anthropic", messages, window: WINDOW, maxOutputTokens: CAP, summarizer: false };
    const own = await proxy.engine.begin({ ...request, session: "own" });
    expect([own.changed, own.maxOutputTokens]).toEqual([true, CAP]);
    const lowered = await proxy.engine.begin({ ...request, session: "lowered", minOutputTokens: 0 });
    expect(lowered.changed).toBe(false);
    expect(lowered.tokens + lowered.maxOutputTokens).toBeLessThan(WINDOW);
  });
});

describe("Gemini CLI", () => {
  const context = (day) => ({
    text: `<session_context>\nThis is the Gemini CLI. Today is ${day}.\n</session_context>`,
  });
  const said = (role, text) => ({ role, parts: [{ text }] });
  const later = Array.from({ length: 12 }, (_, turn) => [
    said("model", `Reply ${turn}: ${prose(turn, 30)}`),
    said("user", prose(turn, 900)),
  ]).flat();

  test("keeps its checkpoint when a resume rewrites the context that opens its history", async () => {
    const { proxy, lastTurn, compactions } = await setUp({ window: 10_000 });
    const send = async (day, rest) => {
      const contents = [{ role: "user", parts: [context(day), { text: "Fix the parser." }] }, ...rest];
      const url = `${proxy.url}/v1beta/models/test-model:generateContent`;
      const headers = { "x-session-id": "chat" };
      expect((await fetch(url, { method: "POST", headers, body: JSON.stringify({ contents }) })).status).toBe(200);
    };
    await send("Monday", later);
    await send("Tuesday", [...later, said("model", "OK."), said("user", "Go on.")]);
    expect(compactions()).toHaveLength(1);
    expect(lastTurn().text).toMatch(/^\s*<session_context>.*Tuesday.*# Checkpoint.*Go on\.$/s);
    expect(lastTurn().text).not.toContain("Monday");
  });

  test("is compacted under a Google login, whose API wraps each request and reply", async () => {
    const { provider } = await setUp();
    const seen = [];
    const wrapper = createServer(async (request, response) => {
      const { model, project, request: inner } = await json(request);
      seen.push(project);
      const url = `${provider.url}/v1beta/models/${model}:generateContent`;
      const answer = await fetch(url, { method: "POST", body: JSON.stringify(inner) });
      response.writeHead(answer.status, { "content-type": "text/event-stream" });
      response.end(`data: ${JSON.stringify({ response: await answer.json() })}\n\n`);
    });
    await once(wrapper.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void wrapper.close());
    const { proxy } = await setUp({ proxy: { upstream: `http://127.0.0.1:${wrapper.address().port}` } });

    const contents = [{ role: "user", parts: [context("Monday"), { text: "Fix the parser." }] }, ...later];
    const body = JSON.stringify({ model: "test-model", project: "mine", request: { contents } });
    const response = await fetch(`${proxy.url}/v1internal:streamGenerateContent?alt=sse`, { method: "POST", body });
    expect(await response.text()).toContain('{"response":{"candidates"');
    expect(new Set(seen)).toEqual(new Set(["mine"]));
    expect(provider.requests.at(-1)).toMatchObject({ outcome: "ok", text: expect.stringContaining(SUMMARY_MARKER) });
    await proxy.engine.idle();
    const session = await proxy.engine.find(response.headers.get("x-session-id"));
    expect((await session.context()).at(-1)).toMatchObject({ role: "model" });
  });
});
