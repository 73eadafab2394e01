import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { scratchFolder } from "../engine/harness.ts";
import { SUMMARY_MARKER } from "../support/provider/summaries.ts";
import { PROTOCOLS } from "./clients.ts";
import { setUp } from "./setup.ts";

const CREDENTIAL = /^key-[\da-f]{32}/;
const ownersIn = async (proxy) => (await proxy.engine.sessions()).map(({ owner }) => owner).sort();
const namesIn = async (proxy) => (await ownersIn(proxy)).map((owner) => owner.replace(CREDENTIAL, ""));
const header = (name) => ({ headers: { "x-throughline-owner": name } });

it.each([
  ["openai-chat", (user) => ({ user })],
  ["openai-chat", (name) => ({ user: "the-app", safety_identifier: name })],
  ["openai-responses", (name) => ({ safety_identifier: name })],
  ["anthropic", (name) => ({ metadata: { user_id: name } })],
])("keeps the end users of one %s key apart, even under one session id", async (protocol, naming) => {
  const { chat, proxy, lastTurn } = await setUp();
  for (const name of ["ann", "bob"]) {
    await Object.assign(chat(protocol, { session: "work" }), { extra: naming(name) }).say("Hello.");
    expect(lastTurn().body).toMatchObject(naming(name));
  }
  expect(await namesIn(proxy)).toEqual(["/ann", "/bob"]);
});

it("takes the header before the body, under the credential, and never sends it on", async () => {
  const { chat, proxy, provider } = await setUp();
  for (const apiKey of ["first-key", "second-key"]) {
    await chat("openai-chat", { apiKey }).post({ user: "request-1" }, header("ann"));
  }
  await fetch(`${proxy.baseURL}/embeddings`, { method: "POST", body: "{}", ...header("ann") });
  expect(await namesIn(proxy)).toEqual(["/ann", "/ann"]);
  expect(new Set(await ownersIn(proxy)).size).toBe(2);
  expect(provider.requests.map(({ headers }) => headers["x-throughline-owner"]).filter(Boolean)).toEqual([]);
});

it("reads a name alike in the body and in a header of either encoding", async () => {
  const { chat, proxy } = await setUp();
  await chat("openai-chat").post({ user: "José" });
  await chat("openai-chat").post({}, header("José"));
  await chat("openai-chat").post({}, header(Buffer.from("José").toString("latin1")));
  expect(new Set(await namesIn(proxy))).toEqual(new Set(["/José"]));
});

it("keeps long and ill-formed names apart, in a form that can be stored and shown", async () => {
  const { chat, proxy } = await setUp();
  const long = "x".repeat(100_000);
  const users = [`${long}a`, `${long}b`, "a\0b", "a_b", "\ud800", "\ud801", "\u001b[2J", 42];
  for (const user of users) await chat("openai-chat").post({ user });
  const names = await namesIn(proxy);
  expect(new Set(names).size).toBe(users.length);
  expect(names.filter((name) => !/^\/[ -~]{1,256}$/.test(name))).toEqual([]);
});

it("names nobody for a blank or shapeless user", async () => {
  const { chat, proxy } = await setUp();
  for (const user of ["", " ", null, {}]) await chat("openai-chat").post({ user }, header(""));
  expect(new Set(await namesIn(proxy))).toEqual(new Set([""]));
});

it("knows Claude Code's user again in a later run", async () => {
  const { chat, proxy } = await setUp();
  const app = chat("anthropic");
  for (const user_id of [
    "user_ab12_account__session_0b7d-1",
    JSON.stringify({ device_id: "ab12", account_uuid: "", session_id: "0b7d-2" }),
    JSON.stringify({ device_id: "ab12", account_uuid: "", session_id: "0b7d-3" }),
  ]) {
    await Object.assign(app, { extra: { metadata: { user_id } } }).say("Go on.");
  }
  expect(await namesIn(proxy)).toEqual(["/user_ab12_account_"]);
});

/** The proxy of 0.1.0 wrote this store under the key "test-key", and compacted both of its conversations. */
describe.each(["unnamed", "named"])("the %s session of a 0.1.0 store", (kind) => {
  const fixture = join(import.meta.dirname, "../fixtures/proxy-1");
  const { protocol, id, history } = JSON.parse(readFileSync(join(fixture, "conversations.json"), "utf8"))[kind];

  async function upgraded(options = {}) {
    const folder = scratchFolder();
    const store = join(folder, "store.db");
    copyFileSync(join(fixture, "store.sqlite"), store);
    const world = await setUp({ proxy: { store, ...options } });
    const app = world.chat(protocol, { session: kind === "named" ? id : undefined });
    app.extra = protocol === "anthropic" ? { metadata: { user_id: "ann" } } : { user: "ann" };
    const owners = async () =>
      (await world.proxy.engine.sessions({ id })).map(({ owner }) => owner.replace(CREDENTIAL, ""));
    return { ...world, app, owners };
  }

  it.each([
    [{}, "/ann"],
    [{ owner: "me" }, "me"],
  ])("goes on from its checkpoint under its user's name, with the options %j", async (options, owner) => {
    const { app, owners, provider } = await upgraded(options);
    app.history = [...history];
    await app.say("Go on.");
    expect([app.session, await owners()]).toEqual([id, [owner]]);
    expect(provider.requests[0].lastUserText).toBe("Go on.");
    expect(JSON.stringify(provider.requests[0].body)).toContain(SUMMARY_MARKER);
  });

  it("stays where it is when a user only opens alike", async () => {
    const { app, owners, provider } = await upgraded();
    await app.say(history[0].content);
    expect(await owners()).toContain("");
    expect(JSON.stringify(provider.requests.map(({ body }) => body))).not.toContain(SUMMARY_MARKER);
  });
});

it("goes on in the same session with a refreshed token, for a sole owner", async () => {
  const { chat, proxy } = await setUp({ proxy: { owner: "ann" } });
  const first = chat("openai-chat", { apiKey: "old-token" });
  await first.say("Hello.");
  const later = Object.assign(chat("openai-chat", { apiKey: "new-token" }), { history: first.history });
  await Object.assign(later, { extra: { user: "somebody" } }).say("Go on.");
  expect(later.session).toBe(first.session);
  expect(await ownersIn(proxy)).toEqual(["ann"]);
});

it.each(PROTOCOLS)("sends a command to the %s model when commands are off", async (protocol) => {
  const { chat, lastTurn } = await setUp({ proxy: { commands: false } });
  const app = chat(protocol);
  await app.say("Remember the lighthouse.");
  await app.say("/new");
  expect(lastTurn().lastUserText).toBe("/new");
  await app.say("Go on.");
  expect(JSON.stringify(lastTurn().body)).toMatch(/lighthouse.*\/new/);
});
