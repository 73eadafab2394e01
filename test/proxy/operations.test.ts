import { join } from "node:path";
import { expect, it } from "vitest";
import { sqlite } from "../../src/sqlite.ts";
import { scratchFolder } from "../engine/harness.ts";
import { setUp } from "./setup.ts";

async function metric({ url }, name) {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split("\n");
  return lines
    .filter((line) => line.startsWith(`throughline_${name}`))
    .reduce((sum, line) => sum + Number(line.split(" ")[1]), 0);
}

it("is not ready while its store is locked, but serves, counts that, and catches up", async () => {
  const folder = scratchFolder();
  const store = join(folder, "store.db");
  const { chat, proxy } = await setUp({ proxy: { store } });
  const app = chat("openai-chat");
  await app.say("Hello.");
  const { session } = app;

  const other = new (sqlite().DatabaseSync)(store);
  other.exec("BEGIN IMMEDIATE");
  const [unready] = await Promise.all([fetch(`${proxy.url}/readyz`), app.say("Still there?")]);
  other.close();
  expect([unready.status, app.session]).toEqual([503, session]);
  expect(await unready.text()).not.toContain(folder);
  expect(await metric(proxy, "store_unavailable_total")).toBe(1);

  expect((await fetch(`${proxy.url}/readyz`)).status).toBe(200);
  await app.say("Go on.");
  expect(await proxy.engine.sessions()).toMatchObject([{ id: session, messages: 6 }]);
}, 20_000);

it("answers a readiness check that brings no token", async () => {
  const { proxy } = await setUp({ proxy: { token: "a-long-secret" } });
  expect((await fetch(`${proxy.url}/readyz`)).status).toBe(200);
});

it("counts the tokens of side calls, and those that were used", async () => {
  const { chat, proxy, talk, summaries } = await setUp();
  await talk(chat("anthropic"));
  const prompts = summaries().reduce((sum, { tokens }) => sum + tokens, 0);
  expect(await metric(proxy, "side_calls_total")).toBe(summaries().length);
  expect(await metric(proxy, "side_call_tokens_total")).toBeGreaterThan(prompts);
  expect(await metric(proxy, "side_call_used_tokens_total")).toBeGreaterThan(0);
});

it("names the next session in its answer to /new, and reports on that one", async () => {
  const app = (await setUp()).chat("openai-chat", { session: "work" });
  for (const words of ["One.", "/new"]) await app.say(words);
  expect(app.session).toBe("work~1");
  expect(await app.say("/status")).toMatch(/^No messages yet/);
});
