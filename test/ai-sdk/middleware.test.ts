import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { compactionMiddleware } from "../../src/hosts/ai-sdk/index.ts";
import { createEngine } from "../../src/index.ts";
import { prose, withoutProviderVariables } from "../models/setup.ts";
import { SUMMARY_MARKER } from "../support/provider/summaries.ts";
import { CALLS, MODELS, startApp } from "./app.ts";

withoutProviderVariables();

const RULE = "Never delete mail without asking me first.";
const sized = { window: 8_000 };
const marker = { anthropic: { cacheControl: { type: "ephemeral" } } };

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "middleware-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

describe.each(Object.keys(CALLS))("%s", (call) => {
  const apis = call === "streamText" ? ["anthropic", "responses"] : ["chat"];
  test.each(apis)("keeps a long %s conversation and its first rule inside the window", async (api) => {
    const app = await startApp({ api, call, options: sized });
    const settings = { providerOptions: { openai: { store: false } } };
    await app.say(RULE, settings);
    await app.fill(11, settings);
    expect(app.server.requests.filter(({ outcome }) => outcome !== "ok")).toEqual([]);
    expect(app.turns().at(-1).text).toContain(RULE);
    expect(app.turns().at(-1).text).toContain(SUMMARY_MARKER);
    expect(JSON.stringify(app.messages)).not.toContain(SUMMARY_MARKER);
    expect(await app.sessions()).toMatchObject([{ messages: 24 }]);
  });

  test("sends a request that fits exactly as the bare model would", async () => {
    const app = await startApp({ call });
    const request = { instructions: "Be brief.", prompt: "Hello", temperature: 0.2, maxOutputTokens: 50 };
    await CALLS[call]({ ...request, model: MODELS.chat(app.server) });
    await CALLS[call]({ ...request, model: app.model, providerOptions: { throughline: { session: "a" } } });
    expect(app.server.requests[1].rawBody).toBe(app.server.requests[0].rawBody);
  });

  test("recovers from an overflow in a tool loop without running a tool twice, with no options", async () => {
    const sent = [];
    const send = tool({
      inputSchema: z.object({ n: z.number() }),
      execute: ({ n }) => `Letter ${sent.push(n)} is sent. ${prose(1_500)}`,
    });
    const reply = () =>
      sent.length < 7 ? { thinking: "Next.", toolCalls: [{ name: "send", input: { n: sent.length } }] } : "Sent.";
    const app = await startApp({ api: "anthropic", call, reply });
    expect(await app.say("Send seven letters.", { tools: { send }, stopWhen: stepCountIs(20) })).toBe("Sent.");
    expect(sent).toEqual([0, 1, 2, 3, 4, 5, 6]);
    expect(app.turns().filter(({ outcome }) => outcome === "overflow")).toHaveLength(1);
    expect(app.server.invalid).toEqual([]);
    expect(await app.sessions()).toMatchObject([{ messages: 16 }]);
  });

  test.each([
    ["an error event", { streamError: { status: 400, message: "prompt is too long: 5000 tokens > 4000 maximum" } }],
    ["a stop for a full window", { text: "", stop: "model_context_window_exceeded" }],
  ])("retries an overflow that comes as %s", async (_, overflow) => {
    const script = [];
    const app = await startApp({ api: "anthropic", call, reply: () => script.shift() ?? "Fine." });
    await app.say(prose(2_000));
    await app.say(prose(2_200));
    script.push(overflow);
    expect(await app.say("Go on.")).toBe("Fine.");
    const [refused, retried] = app.turns().slice(-2);
    expect(retried.tokens).toBeLessThan(refused.tokens);
  });

  test("hands on an empty refusal, which is no overflow", async () => {
    const app = await startApp({ api: "anthropic", call, reply: () => ({ text: "", stop: "refusal" }) });
    expect(await app.say(prose(3_000))).toBe("");
    expect(app.server.requests).toHaveLength(1);
  });

  test("passes any other error on as the provider gave it", async () => {
    const app = await startApp({ call, reply: () => ({ error: { status: 402, message: "Out of credit." } }) });
    await expect(app.say("Hello")).rejects.toMatchObject({ name: "AI_APICallError", statusCode: 402 });
    expect(app.server.requests).toHaveLength(1);
  });
});

describe("a stream", () => {
  function gated() {
    let open = () => {};
    const opened = new Promise((resolve) => {
      open = resolve;
    });
    return { open, reply: () => ({ text: ["one ", "two"], gate: (piece) => piece === 1 && opened }) };
  }

  test("reaches the app while the model is still writing", async () => {
    const { open, reply } = gated();
    const { model } = await startApp({ reply });
    const pieces = [];
    for await (const piece of streamText({ model, prompt: "Count." }).textStream) {
      pieces.push(piece);
      open();
    }
    expect(pieces).toEqual(["one ", "two"]);
  });

  test("that is cancelled ends the model's call and stores no reply", async () => {
    const app = await startApp({ reply: gated().reply });
    const { stream } = await app.model.doStream({
      prompt: [{ role: "user", content: [{ type: "text", text: "Hi" }] }],
    });
    await stream.cancel();
    await vi.waitFor(() => expect(app.server.requests[0].outcome).toBe("aborted"));
    expect(await app.sessions()).toMatchObject([{ messages: 1 }]);
  });

  test.each([false, true])("has the bare model's events when it fails (after content: %s)", async (afterContent) => {
    const message = afterContent ? "context length exceeded" : "Something broke.";
    const app = await startApp({ reply: () => ({ text: "Half", streamError: { message, afterContent } }) });
    const events = async (model) => {
      const types = [];
      for await (const { type } of streamText({ model, prompt: "Hi", onError: () => {} }).fullStream) types.push(type);
      return types;
    };
    const wrapped = await events(app.model);
    expect(app.server.requests).toHaveLength(1);
    expect(wrapped).toContain("error");
    expect(wrapped).toEqual(await events(MODELS.chat(app.server)));
  });
});

describe("the summary call", () => {
  test.each(Object.keys(CALLS))("reads Anthropic's cache where %s has a marker on its newest message", async (call) => {
    const tools = { look: tool({ inputSchema: z.object({}) }) };
    const app = await startApp({
      api: "anthropic",
      call,
      options: { ...sized, config: { compaction: { background: false } } },
    });
    for (let turn = 0; turn < 12; turn++) {
      for (const message of app.messages) message.providerOptions = undefined;
      await app.say({ role: "user", content: `${turn}. ${prose(600)}`, providerOptions: marker }, { tools });
    }
    const [summary] = app.summaries();
    expect(summary.cachedTokens / summary.tokens).toBeGreaterThan(0.85);
  });

  test("has the app's tools and headers, but not its stop sequences, format or cap", async () => {
    const app = await startApp({ options: sized, reply: () => "{}" });
    const tools = { look: tool({ inputSchema: z.object({}) }) };
    const settings = { stopSequences: ["##"], maxOutputTokens: 20, output: Output.json(), headers: { "x-team": "a" } };
    await app.fill(8, { tools, ...settings });
    const [summary] = app.summaries();
    expect(summary).toMatchObject({ tools: ["look"], headers: { "x-team": "a" } });
    expect(summary.cachedTokens / summary.tokens).toBeGreaterThan(0.8);
    expect(summary.maxOutput).toBeGreaterThan(300);
    expect(Object.keys(summary.body)).not.toContain("stop");
    expect(Object.keys(summary.body)).not.toContain("response_format");
  });

  test("keeps the tools that a provider defines and the app runs", async () => {
    const app = await startApp({ api: "anthropic", options: sized });
    const tools = [{ type: "provider", id: "anthropic.bash_20250124", name: "bash", args: {} }];
    const prompt = [];
    while (app.summaries().length === 0 && prompt.length < 60) {
      prompt.push({ role: "user", content: [{ type: "text", text: `${prompt.length}. ${prose(600)}` }] });
      prompt.push({ role: "assistant", content: (await app.model.doGenerate({ prompt, tools })).content });
      await (await app.middleware.engine()).idle();
    }
    expect(app.summaries()[0].tools).toEqual(["bash"]);
  });

  const search = { type: "provider", id: "anthropic.web_search_20250305", name: "web_search", args: {} };
  const look = { type: "function", name: "look", inputSchema: { type: "object" } };
  const mcpServers = [{ type: "url", name: "mail", url: "https://mail.invalid/mcp" }];
  test.each([
    ["a tool is forced", { tools: [look], toolChoice: { type: "required" } }],
    ["the provider runs a tool", { tools: [search] }],
    ["the provider calls an MCP server", { providerOptions: { anthropic: { mcpServers } } }],
  ])("goes as flat text when %s", async (_, settings) => {
    const app = await startApp({ api: "anthropic", options: sized });
    const prompt = Array.from({ length: 15 }, (_, index) => ({
      role: index % 2 ? "assistant" : "user",
      content: [{ type: "text", text: `${index}. ${prose(300)}` }],
    }));
    const ask = (messages) => app.model.doGenerate({ prompt: messages, headers: { "x-team": "a" }, ...settings });
    const { content } = await ask(prompt);
    await ask([
      ...prompt,
      { role: "assistant", content },
      { role: "user", content: [{ type: "text", text: "More." }] },
    ]);
    await (await app.middleware.engine()).idle();
    expect(app.summaries()).toMatchObject([{ tools: [], messages: [{ role: "user" }], headers: { "x-team": "a" } }]);
    expect(app.summaries()[0].body.mcp_servers).toBeUndefined();
  });
});

describe("options", () => {
  test("a local server is asked for its window", async () => {
    const app = await startApp({ server: { pose: "llama.cpp", window: 4_096 } });
    await app.fill(8);
    expect(app.server.requests.filter(({ outcome }) => outcome !== "ok")).toEqual([]);
  });

  test("no file is written unless a store or a workspace is named", async () => {
    const folder = scratch();
    vi.stubEnv("XDG_DATA_HOME", folder);
    await (await startApp({ options: sized })).fill(11);
    expect(readdirSync(folder)).toEqual([]);
    await (await startApp({ options: { ...sized, config: { workspace: folder } } })).fill(11);
    expect(existsSync(join(folder, "memory"))).toBe(true);
  });

  test("calls go through while the store can't be opened, and are stored once it can", async () => {
    const blocked = join(scratch(), "data");
    writeFileSync(blocked, "");
    const events = [];
    const app = await startApp({
      options: { store: join(blocked, "store.sqlite"), onEvent: (event) => events.push(event) },
    });
    const { text, responseMessages } = await generateText({ model: app.model, prompt: "Hello." });
    expect(text).not.toBe("");
    expect(events).toMatchObject([{ type: "store-unavailable" }]);

    rmSync(blocked);
    await app.middleware.engine();
    app.messages.push({ role: "user", content: "Hello." }, ...responseMessages);
    await app.say("Go on.");
    expect(await app.sessions()).toMatchObject([{ messages: 4 }]);
  });

  test("a named store spares a restarted app the summary", async () => {
    const options = { ...sized, store: join(scratch(), "store.sqlite") };
    const before = await startApp({ options });
    await before.fill(11);
    await before.middleware.close();
    const after = await startApp({ options });
    after.messages.push(...before.messages);
    await after.say("Still there?");
    expect(after.server.requests[0].lastUserText).toBe("Still there?");
    expect(after.server.requests[0].text).toContain(SUMMARY_MARKER);
  });

  test("a call names its session and owner, and a given engine stays open", async () => {
    const engine = await createEngine({ store: ":memory:" });
    onTestFinished(() => engine.close());
    const app = await startApp({ options: { engine, session: "usual" } });
    for (const throughline of [{}, { owner: "a" }, { owner: "a", session: "other" }]) {
      await generateText({ model: app.model, prompt: "Hi", providerOptions: { throughline } });
    }
    await app.middleware.close();
    const names = (await engine.sessions()).map(({ owner, id }) => `${owner}/${id}`);
    expect(names.sort()).toEqual(["/usual", "a/other", "a/usual"]);
    expect(() => compactionMiddleware({ engine, store: "x" })).toThrow(/can't be set beside/);
  });

  test.each([{ owner: 7 }, { ownr: "a" }])("%j is refused, not taken for no owner", async (throughline) => {
    const app = await startApp();
    await expect(app.say("Hi", { providerOptions: { throughline } })).rejects.toMatchObject({ code: "invalid_input" });
  });

  test("a call whose history the provider holds passes through", async () => {
    const app = await startApp({ api: "responses" });
    await app.say("Hi", { providerOptions: { openai: { previousResponseId: "resp_1" } } });
    expect(await app.sessions()).toEqual([]);
  });
});
