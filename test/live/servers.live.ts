import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { Ollama } from "ollama";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { chatUsage } from "../../src/formats/usage.ts";
import { createEngine } from "../../src/index.ts";
import { probeWindow } from "../../src/models/probe.ts";
import { scratchFolder } from "../engine/harness.ts";
import { type LiveServer, startLlamaServer, startOllama } from "../support/live-servers.ts";
import { startTestProxy } from "../support/proxy.ts";
import { RULE, SYSTEM, TURNS } from "./bakery.ts";

const WINDOW = 2_048;
const CLAIMED_WINDOW = 8_192;
const COMPACTIONS = 3;
const REPLY_TOKENS = 32;
const compaction = { timeoutSeconds: 900 };

const show = (line) => process.stdout.write(`${line}\n`);
const clientFor = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: "dummy", maxRetries: 0, timeout: 1_800_000 });

function showEvent({ session: _, ...event }) {
  if (event.type !== "compaction-complete") return show(JSON.stringify(event));
  const { trigger, tokensBefore, tokensAfter, spend, narrative, text } = event.checkpoint;
  show(`Compaction ${event.count} (${trigger}): ${tokensBefore} to ${tokensAfter} tokens, ${JSON.stringify(spend)}`);
  show(`--- summary\n${narrative?.text}\n--- checkpoint\n${text}\n---`);
}

const ofType = (events, type) => events.filter((event) => event.type === type);

/** Talks until the session has been compacted often enough, and returns the history as the client has it. */
async function talk(events, answer) {
  const messages = [{ role: "system", content: SYSTEM }];
  for (const content of [...TURNS, ...TURNS.slice(1)]) {
    messages.push({ role: "user", content });
    const { message, usage } = await answer(messages);
    show(`[${usage.prompt_tokens} tokens] ${message.content}`);
    expect(message.content.trim()).not.toBe("");
    messages.push(message);
    if (ofType(events, "compaction-complete").length >= COMPACTIONS) break;
  }
  return messages;
}

function expectRuleKept(events) {
  const checkpoints = ofType(events, "compaction-complete").map((event) => event.checkpoint);
  expect(checkpoints.length).toBeGreaterThanOrEqual(COMPACTIONS);
  for (const checkpoint of checkpoints) expect(checkpoint.text).toContain(RULE);
  return checkpoints;
}

async function expectUnbroken(session, events, history) {
  const checkpoints = expectRuleKept(events);
  expect(checkpoints[0].trigger).toBe("overflow");
  expect(ofType(events, "overflow").map((event) => event.window)).toEqual([WINDOW]);
  // A model this small may fail the audit now and then, but not every time.
  expect(checkpoints.some(({ text }) => text.includes("written by a model"))).toBe(true);

  const stored = [];
  for await (const { raw } of session.messages()) stored.push(raw.content);
  expect(stored).toEqual(history.slice(1).map(({ content }) => content));
}

/** Pipes lines to the built `throughline chat`, and returns its standard output. */
async function chat(config, args, lines) {
  const home = scratchFolder();
  const file = join(home, "config.json");
  writeFileSync(file, JSON.stringify({ compaction, ...config }));
  const main = resolve(import.meta.dirname, "../../dist/hosts/cli/main.js");
  const child = spawn(process.execPath, [main, "chat", "--config", file, ...args], {
    env: { HOME: home, XDG_DATA_HOME: home },
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill());
  child.stdin.end(lines.join("\n"));
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, "close")]);
  show(output);
  expect(code).toBe(0);
  return output;
}

// One file, so that the servers run one after the other.
describe("llama-server", () => {
  let server: LiveServer;
  beforeAll(async () => {
    server = await startLlamaServer({ window: WINDOW });
  });
  afterAll(() => server?.stop());

  test("the library learns the window from a true overflow, and keeps a rule through three compactions", async () => {
    const events = [];
    const client = clientFor(server.url);
    const engine = await createEngine({
      store: ":memory:",
      config: {
        model: `local/${server.model}`,
        providers: { local: { baseUrl: `${server.url}/v1`, contextWindow: CLAIMED_WINDOW } },
        workspace: scratchFolder(),
        compaction,
      },
      logger: { info() {}, warn: (fields, message) => show(`${message}: ${fields.reason}`) },
      onEvent(event) {
        events.push(event);
        showEvent(event);
      },
    });
    onTestFinished(() => engine.close());

    async function send(messages, { maxOutputTokens, signal }) {
      const body = { model: server.model, messages, max_tokens: maxOutputTokens };
      const { choices, usage } = await client.chat.completions.create(body, { signal });
      const [{ message, finish_reason }] = choices;
      const stop = finish_reason === "length" ? "length" : "end";
      return { messages: [message], text: message.content, stop, usage: chatUsage(usage), reported: usage };
    }
    const history = await talk(events, async (messages) => {
      const reply = await engine.turn({
        session: "move",
        format: "openai-chat",
        messages,
        maxOutputTokens: REPLY_TOKENS,
        aside: send,
        call: (request) => send(request.messages, request),
      });
      return { message: reply.messages[0], usage: reply.reported };
    });

    const session = await engine.find("move");
    await expectUnbroken(session, events, history);
    expect((await session.status()).window).toBe(WINDOW);
  });

  test("the chat asks the server for its window", async () => {
    const providers = { local: { baseUrl: `${server.url}/v1`, maxTokens: REPLY_TOKENS } };
    const output = await chat({ providers }, ["--model", `local/${server.model}`], ["Say hello.", "/status"]);
    expect(output).toMatch(/of 2,048 tokens.*Messages: 2 stored/s);
  });
});

describe("llama-server with a template that demands alternation", () => {
  test("takes every turn through the proxy, across three compactions", async () => {
    const server = await startLlamaServer({ window: WINDOW, template: join(import.meta.dirname, "alternating.jinja") });
    onTestFinished(() => server.stop());
    const proxy = await startTestProxy({ upstream: server.url, config: { compaction }, onEvent: showEvent });
    onTestFinished(() => proxy.close());
    const ask = (url, messages) =>
      clientFor(url).chat.completions.create({ model: server.model, messages, max_tokens: REPLY_TOKENS });
    const twice = ["One.", "Two."].map((content) => ({ role: "user", content }));
    await expect(ask(server.url, twice)).rejects.toThrow("must alternate");

    const history = await talk(proxy.events, async (messages) => {
      // On a busy CPU a summary takes longer than a client waits for an answer.
      await proxy.engine.idle();
      const { choices, usage } = await ask(proxy.url, messages);
      return { message: choices[0].message, usage };
    });
    expectRuleKept(proxy.events);
    // A tail may happen to open with a reply. After `/compact` there is none, so a user's turn follows the checkpoint.
    for (const content of ["/compact", "What comes next?"]) {
      history.push({ role: "user", content });
      history.push((await ask(proxy.url, history)).choices[0].message);
    }
    const adapted = proxy.logs.filter(({ msg }) => msg.startsWith("view adapted"));
    expect(adapted).toMatchObject([{ alternates: true, plain: undefined }]);
  });
});

describe("Ollama", () => {
  let server: LiveServer;
  beforeAll(async () => {
    server = await startOllama({ window: WINDOW });
  });
  afterAll(() => server?.stop());

  test("the proxy notices silent truncation, and keeps a rule through three compactions", async () => {
    const config = { window: CLAIMED_WINDOW, compaction };
    const proxy = await startTestProxy({ upstream: server.url, config, onEvent: showEvent });
    onTestFinished(() => proxy.close());
    const client = clientFor(proxy.url);

    const history = await talk(proxy.events, async (messages) => {
      const body = { model: server.model, messages, max_tokens: REPLY_TOKENS };
      const { choices, usage } = await client.chat.completions.create(body);
      return { message: choices[0].message, usage };
    });
    for (const { msg, reason } of proxy.logs) if (reason) show(`${msg}: ${reason}`);

    const { id, owner } = proxy.events[0].session;
    await expectUnbroken(await proxy.engine.find(id, owner), proxy.events, history);
    expect(await probeWindow(server.url, server.model)).toBe(WINDOW);
  });

  test("its own API is fitted to num_ctx, and keeps a rule through three compactions", async () => {
    const proxy = await startTestProxy({ upstream: server.url, config: { compaction }, onEvent: showEvent });
    onTestFinished(() => proxy.close());
    const client = new Ollama({ host: proxy.url });
    const options = { num_ctx: 1_536, num_predict: REPLY_TOKENS };

    await talk(proxy.events, async (messages) => {
      const message = { role: "assistant", content: "" };
      const usage = {};
      for await (const line of await client.chat({ model: server.model, messages, options, stream: true })) {
        message.content += line.message.content;
        usage.prompt_tokens = line.prompt_eval_count;
      }
      return { message, usage };
    });
    expectRuleKept(proxy.events);
    expect(ofType(proxy.events, "overflow")).toEqual([]);
    expect(await proxy.engine.sessions()).toHaveLength(1);
    expect(await probeWindow(server.url, server.model)).toBe(options.num_ctx);
  });

  test("the chat has the model loaded with the window that it was given", async () => {
    const providers = { ollama: { baseUrl: server.url, maxTokens: REPLY_TOKENS } };
    const args = ["--model", `ollama/${server.model}`, "--window", "3072"];
    expect(await chat({ providers }, args, ["Say hello.", "/status"])).toMatch(/of 3,072 tokens.*Messages: 2 stored/s);
    expect(await probeWindow(server.url, server.model)).toBe(3_072);
  });
});
