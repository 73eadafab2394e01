import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { createEngine } from "../../src/index.ts";
import { bounded } from "../../src/session/bounded.ts";
import { prose, serve } from "../models/setup.ts";
import { isSummaryRequest, SUMMARY_MARKER, summarizers, withSummarizer } from "../support/provider/summaries.ts";

const APP = `
  import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
  import { generateText, wrapLanguageModel } from "ai";
  import { compactionMiddleware } from "throughline/ai-sdk";
  const [baseURL, content] = process.argv.slice(1);
  const model = wrapLanguageModel({
    model: createOpenAICompatible({ name: "local", baseURL })("m"),
    middleware: compactionMiddleware({ window: 8000 }),
  });
  const messages = [];
  const say = async (content) => {
    messages.push({ role: "user", content });
    const { text, responseMessages } = await generateText({ model, messages });
    messages.push(...responseMessages);
    return text;
  };
  while ((await say(content)) === "Go on.");
  console.log(await say("Bye"));`;

test("an app lives while it waits for a summary, and ends although another one hangs", async () => {
  let summaries = 0;
  const slowThenHanging = async (request) => {
    if (summaries++ > 0) return summarizers.hanging();
    await new Promise((resolve) => setTimeout(resolve, 700));
    return summarizers.good(request);
  };
  async function reply({ text, tokens }) {
    if (!text.includes(SUMMARY_MARKER)) return "Go on.";
    // Instant replies could fill the window before the next summary is even asked for, and a turn would wait for it.
    if (tokens > 6_000) await vi.waitUntil(() => summaries > 1, 20_000);
    return summaries > 1 ? "Stop." : "Go on.";
  }
  const server = await serve({ window: 8_000, respond: withSummarizer(slowThenHanging, reply) });
  const args = ["--input-type=module", "-e", APP, server.baseURL, prose(400)];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 30_000 });
  expect(stdout).toBe("Stop.\n");
  expect(server.requests.filter(isSummaryRequest)).toHaveLength(2);
});

async function cache(bounds) {
  const engine = bounded(await createEngine({ store: ":memory:" }), bounds);
  onTestFinished(() => engine.close());
  const turn = (session, content, call = async () => ({})) =>
    engine.turn({ format: "openai-chat", session, messages: [{ role: "user", content }], call });
  return { turn, engine, ids: async () => (await engine.idle().then(() => engine.sessions())).map(({ id }) => id) };
}

test("the private store drops the least recently used sessions, but none in mid-turn", async () => {
  const { turn, ids } = await cache({ sessions: 8, bytes: 1e9 });
  await turn("busy", "Hello", async () => {
    for (let index = 0; index < 30; index++) {
      await turn(`once-${index}`, `Message ${index}`);
      await turn("regular", "Hello again");
    }
    return {};
  });
  expect((await ids()).length).toBeLessThanOrEqual(9);
  expect(await ids()).toEqual(expect.arrayContaining(["busy", "regular", "once-29"]));
});

test("the private store starts a session afresh once it is mostly replaced history", async () => {
  const { turn, engine } = await cache({ sessions: 8, bytes: 20_000 });
  const pinned = async () => (await (await engine.find("one")).pins()).length;
  await turn("one", prose(1_000));
  await (await engine.find("one")).pin("Still here.");
  await turn("one", `Edited. ${prose(1_000)}`);
  expect(await pinned()).toBe(1);
  for (let edit = 0; edit < 5; edit++) await turn("one", `${edit}. ${prose(1_000)}`);
  expect(await pinned()).toBe(0);
});

test("no turn waits while the private store drops another session", async () => {
  const real = await createEngine({ store: ":memory:" });
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  const forget = (keys, options) => held.then(() => real.forget(keys, options));
  const engine = bounded({ ...real, forget }, { sessions: 1, bytes: 1e9 });
  const messages = [{ role: "user", content: "Hello" }];
  for (const session of "abcd") await engine.turn({ format: "openai-chat", session, messages, call: async () => ({}) });
  expect(await engine.sessions()).toHaveLength(4);
  release();
  await engine.idle();
  expect(await engine.sessions()).toMatchObject([{ id: "d" }]);
  await engine.close();
});

test("turns go through whole while their own sessions are being dropped", async () => {
  const { engine, ids } = await cache({ sessions: 1, bytes: 1e9 });
  const chat = async (session, opening) => {
    const messages = [];
    for (let step = 0; step < 12; step++) {
      messages.push({ role: "user", content: `${opening} ${step}` });
      const reply = { role: "assistant", content: `Done with ${opening} ${step}` };
      const call = async (request) => {
        expect(request.messages).toEqual(messages);
        await new Promise((resolve) => setTimeout(resolve, step % 3));
        return { messages: [reply] };
      };
      await engine.turn({ format: "openai-chat", session, messages, call });
      messages.push(reply);
    }
  };
  await Promise.all([chat("a", "Alpha"), chat("b", "Beta"), chat(undefined, "Gamma"), chat(undefined, "Delta")]);
  expect((await ids()).length).toBeLessThanOrEqual(1);
});
