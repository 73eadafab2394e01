import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createEngine } from "../../src/index.ts";
import { assistant, configFor, numbered, range, scribe, user } from "../faults/scripted.mjs";
import { scratchFolder } from "./harness.ts";

const format = "openai-chat";
const call = async ({ messages }) => ({ messages: [assistant("Sorted.")], sent: messages });

async function setUp() {
  const folder = scratchFolder();
  const config = { ...configFor(folder), workspace: folder };
  const engine = await createEngine({ store: ":memory:", config });
  onTestFinished(() => engine.close());
  const memory = () =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8"))
      .join();
  return { engine, memory };
}

test("the memory files have a chat's notes again when it returns after a title request under its id", async () => {
  const { engine, memory } = await setUp();
  const messages = range(1, 9).map(numbered);
  await engine.compact({ session: "s", format, messages, summarizer: scribe("Invoices go to the blue folder.") });
  await engine.turn({ session: "s", format, messages: [user("Give this chat a title.")], call });
  await engine.turn({ session: "s", format, messages, call });
  expect(memory().match(/blue folder/g)).toHaveLength(1);
});

test("a turn whose session is forgotten while it waits goes through, and no model is sent its history again", async () => {
  const { engine } = await setUp();
  let asked = 0;
  let forgetting: Promise<unknown> | undefined;
  const summarizer = scribe(undefined, async () => {
    asked++;
    forgetting ??= engine.forget([{ owner: "", id: "s" }]);
    await new Promise((resolve) => setTimeout(resolve, 50));
  });
  const messages = [...range(1, 8).map((n) => (n % 2 ? user : assistant)(`Mail ${n}. `.repeat(300))), user("Go on.")];
  const aside = () => summarizer(4_096).complete({ system: "", prompt: "" });
  const { sent } = await engine.turn({ session: "s", format, messages, window: 4_096, summarizer, aside, call });
  const before = asked;
  await forgetting;
  await engine.idle();
  expect(sent.at(-1)).toEqual(user("Go on."));
  expect(asked).toBe(before);
  expect(asked).toBeLessThanOrEqual(4);
  expect(await engine.sessions()).toEqual([]);
});
