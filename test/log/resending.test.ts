import { expect, onTestFinished, test } from "vitest";
import { createEngine } from "../../src/index.ts";
import { originals } from "../faults/scripted.mjs";
import { builderFor } from "../support/conversations.ts";

const format = "anthropic";
const build = builderFor(format);

async function open() {
  const engine = await createEngine({ store: ":memory:", config: {} });
  onTestFinished(() => engine.close());
  return engine;
}

const chat = (turns, name = "Ada") =>
  Array.from({ length: turns }, (_, turn) => [
    ...build.user(turn < 3 ? "Hello." : `${name} asks about shelf ${turn}. ${"Is it dry? ".repeat(40)}`),
    ...build.assistant(turn < 3 ? "Hi." : `Shelf ${turn} is dry, ${name}.`),
  ]).flat();

test.each([
  ["a nested value", (input) => input.range.push(3)],
  ["a new key", (input) => Object.assign(input, { force: true })],
  ["a key that is gone", (input) => delete input.range],
  ["a list that became an object", (input) => Object.assign(input, { range: { 0: 1, 1: 2 } })],
  ["an instance of a class", (input) => input.since.setFullYear(2030)],
])("a call that was changed in place is stored again: %s", async (name, change) => {
  const engine = await open();
  const input = { path: "a.txt", range: [1, 2], ...(name.includes("class") && { since: new Date(0) }) };
  const call = { role: "assistant", content: [{ type: "tool_use", id: "call_1", name: "read", input }] };
  const messages = [...chat(10), ...build.user("Read it."), call];
  await engine.resume({ format, session: "s", messages });
  change(input);
  const session = await engine.resume({ format, session: "s", messages });
  expect(JSON.stringify(await originals(session))).toBe(JSON.stringify(messages));
});

test("bytes that were changed in place are stored again", async () => {
  const engine = await open();
  const data = new Uint8Array([1, 2, 3]);
  const messages = [{ role: "user", content: [{ type: "file", mediaType: "image/png", data }] }];
  await engine.resume({ format: "ai-sdk", session: "s", messages });
  data[0] = 9;
  const [stored] = await originals(await engine.resume({ format: "ai-sdk", session: "s", messages }));
  expect(stored.content[0].data).toBe(Buffer.from(data).toString("base64"));
});

test("a turn hands back the caller's own objects, and not those of an earlier request", async () => {
  const engine = await open();
  const messages = [...chat(10), ...build.user("And now?")];
  await engine.begin({ format, session: "s", messages, window: 100_000 });
  const copies = structuredClone(messages);
  const turn = await engine.begin({ format, session: "s", messages: copies, window: 100_000 });
  expect(turn.messages.map((message) => copies.indexOf(message))).toEqual([...copies.keys()]);
});

test("a short chat is served while a long history is being stored", async () => {
  const engine = await open();
  const messages = chat(1_000);
  const storing = engine.resume({ format, session: "long", messages });
  let seen = [];
  while (seen.length === 0) {
    await new Promise(setImmediate);
    seen = await engine.sessions({ id: "long" });
  }
  await engine.resume({ format, session: "short", messages: chat(2) });
  const [{ messages: storedByThen }] = await engine.sessions({ id: "long" });
  expect(storedByThen).toBeLessThan(messages.length);
  expect(await originals(await storing)).toEqual(messages);
});

test("long histories with no id that open alike and arrive together get a session each", async () => {
  const engine = await open();
  const histories = ["Ada", "Bob", "Cy"].map((name) => [...chat(100), ...chat(100, `Dear ${name}`)]);
  const sessions = await Promise.all(histories.map((messages) => engine.resume({ format, messages })));
  expect(await Promise.all(sessions.map(originals))).toEqual(histories);
  expect(await engine.sessions()).toHaveLength(3);
});
