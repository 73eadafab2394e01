import { expect, onTestFinished, test } from "vitest";
import { follow } from "../../src/hosts/claude-code/follow.ts";
import { Channel } from "../../src/hosts/claude-code/plugin/channel.ts";
import { Branch } from "../../src/hosts/pi/branch.ts";
import { createEngine } from "../../src/index.ts";
import { prose } from "../hosts/stage.ts";

const said = (role, ...texts) => ({ role, content: texts.map((text) => ({ type: "text", text })) });
const talk = (...texts) => texts.map((text, index) => said(index % 2 ? "assistant" : "user", text));

async function newEngine() {
  const engine = await createEngine({ store: ":memory:" });
  onTestFinished(() => engine.close());
  return engine;
}

async function textsOf(session) {
  const texts = [];
  for await (const { parts } of session.messages()) texts.push(...parts.map(({ text }) => text));
  return texts;
}

/** A session of Claude Code's, and `show`, which hands over all that the client holds. */
async function claudeCode() {
  const engine = await newEngine();
  return (messages) => follow(engine, { session: "s", messages, isWhole: true });
}

test("Claude Code: identical exchanges are each stored once, however often they are shown", async () => {
  const show = await claudeCode();
  const texts = ["Go on.", "OK.", "Go on.", "OK.", "Go on.", "OK."];
  for (const length of [1, 2, 2, 3, 5, 6]) {
    expect(await textsOf(await show(talk(...texts.slice(0, length))))).toEqual(texts.slice(0, length));
  }
});

test("Claude Code: what a rewind takes back leaves recall, and what was compacted before it stays", async () => {
  const show = await claudeCode();
  const early = [`The key is under the mat. ${prose(1, 900)}`, prose(2, 900)];
  const { summary } = await (await show(talk(...early))).compact({ window: 8_000, summarizer: false });
  const after = (...texts) => [said("user", summary, "First."), ...talk("", "One.", ...texts).slice(1)];
  await show(after("My password is heliotrope.", "Noted."));
  const session = await show(after("Second."));
  expect(await textsOf(session)).toEqual([...early, "First.", "One.", "Second."]);
  expect(await session.search("heliotrope")).toEqual([]);
  expect((await session.status({ window: 8_000 })).compactions).toBe(1);
});

test("Claude Code: its own summary takes the place of what it covered, which recall still reaches", async () => {
  const show = await claudeCode();
  await show(talk("The key is under the mat.", "Noted."));
  const summary = "This session is being continued from a previous conversation.\nSummary:\nThey spoke of doors.";
  for (const _ of ["first", "again"]) {
    const session = await show([said("user", summary, "Go on."), said("assistant", "Going.")]);
    const context = JSON.stringify(await session.context());
    expect(context).not.toContain("under the mat");
    for (const once of ["spoke of doors", "Go on.", "Going."]) expect(context.split(once), once).toHaveLength(2);
    expect(await session.search("mat")).toHaveLength(1);
  }
});

test("pi: the session follows the user to another branch and back, and otherwise reads only what is new", async () => {
  const engine = await newEngine();
  const entries = [];
  let [leaf, reads] = [undefined, 0];
  function add(...texts) {
    for (const message of talk(...texts)) {
      const id = `${entries.length}`;
      leaf = { type: "message", id, parentId: leaf?.id, message: { ...message, timestamp: entries.length } };
      entries.push(leaf);
    }
  }
  const log = { getSessionId: () => "s", getLeafEntry: () => leaf, getEntry: (id) => ++reads && entries[id] };
  const branch = new Branch(log, { sessionEntryToContextMessages: ({ message }) => [message] });
  const stored = async () => textsOf(await branch.storeIn(engine));

  add("Hello.", "Good day.", "Paint it red.", "Red it is.");
  await stored();
  leaf = entries[1];
  add("Paint it blue.", "Blue it is.");
  expect(await stored()).toEqual(["Hello.", "Good day.", "Paint it blue.", "Blue it is."]);
  leaf = entries[3];
  expect(await stored()).toEqual(["Hello.", "Good day.", "Paint it red.", "Red it is."]);
  add("Thanks.");
  reads = 0;
  expect((await stored()).slice(3)).toEqual(["Red it is.", "Thanks."]);
  expect(reads).toBe(1);
});

test("the channel takes lines in any pieces, passes errors on, and fails its calls when it ends", async () => {
  const byCharacter = (to) => (line) => {
    for (const character of line) to().receive(character);
  };
  const methods = {
    echo: (value) => value,
    fail: () => Promise.reject(new Error("No.")),
    hang: () => new Promise(() => {}),
  };
  const far = new Channel(
    byCharacter(() => near),
    methods,
  );
  const near = new Channel(
    byCharacter(() => far),
    {},
  );
  expect(await near.call("echo", "two\nlines 🧹")).toBe("two\nlines 🧹");
  await expect(near.call("fail", null)).rejects.toThrow("No.");
  const waiting = near.call("hang", null);
  near.end("Gone.");
  await expect(waiting).rejects.toThrow("Gone.");
});
