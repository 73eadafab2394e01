import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { compactMessages } from "../../src/index.ts";
import { agentWith, prose, toolUse } from "../engine/harness.ts";

const user = (content) => ({ role: "user", content });
const reply = (content) => ({ role: "assistant", content });
let calls = 0;
const work = () => toolUse(`call${calls++}`, prose(600));
const compact = (messages, window = 200_000) => compactMessages(messages.flat(), { window, format: "openai-chat" });
const summaryOf = async (messages, window?) => (await compact(messages, window)).summary;
const openIn = (summary) => Array.from(summary.matchAll(/\(open request\) "(.*?)"/g), ([, text]) => text);

describe("a task that was interrupted", () => {
  const TASK = "Catalogue the seed drawers.";

  test.each([
    ["a poll", [user("Status check. Say ALL_WELL if so."), reply("ALL_WELL")]],
    ["a poll that reads a file and stays silent", [user("Run the hourly checks."), work(), reply("NO_REPLY")]],
    ["a side question", [user("Is rhubarb a fruit?"), reply("No."), work()]],
    ["a side question that takes a call", [user("Will it rain?"), work(), reply("Not today.")]],
  ])("stays open after %s", async (_, between) => {
    expect(openIn(await summaryOf([user(TASK), work(), ...between, ...between]))).toEqual([TASK]);
  });

  test("is not passed off as still wanted when the user has spoken since", async () => {
    const caution = "Later words may have withdrawn or replaced an open request.";
    expect(await summaryOf([user(TASK), work(), user("Leave the drawers be."), reply("I will.")])).toContain(caution);
    expect(await summaryOf([user(TASK), work(), work()])).not.toContain(caution);
  });

  test("is closed by long work that was asked for as a question", async () => {
    const steps = [user(TASK), work(), user("Could you sort them by year?"), work(), work(), work(), work()];
    expect(openIn(await summaryOf([...steps, reply("Sorted.")]))).toEqual([]);
  });

  test("is closed by the reply that ends the work", async () => {
    const steps = [user(TASK), work(), user("Is rhubarb a fruit?"), reply("No."), work(), reply("All catalogued.")];
    expect(openIn(await summaryOf(steps))).toEqual([]);
  });
});

describe("an attachment", () => {
  const photo = { type: "image_url", image_url: { url: "https://example.org/leak.jpg" } };
  const manual = { type: "file", file: { filename: "boiler.pdf", file_id: "file-1" } };
  const request = user([{ type: "text", text: "Find the part that drips." }, photo, manual]);

  test("stays in view while its request is open, also when compacted again, and is named after that", async () => {
    const once = await compact([request, work(), work()]);
    expect(once.messages).toContainEqual(request);
    const twice = await compact([once.messages, work(), work()]);
    expect(twice.messages).toContainEqual(request);
    const done = await compact([twice.messages, work(), reply("It is the valve.")]);
    expect(done.messages).toHaveLength(1);
    expect(done.summary).toContain('[attached] "https://example.org/leak.jpg" [attached] "boiler.pdf"');
  });

  test("stays in view in a stored session", async () => {
    const { session } = await agentWith({ window: 200_000, config: { model: undefined }, share: false });
    await session.append([request, ...work(), ...work()]);
    await session.compact();
    expect(await session.context()).toContainEqual(request);
  });
});

describe("with no model", () => {
  test("a plan that a short reply answered is kept whole, also when compacted again", async () => {
    const steps = Array.from({ length: 14 }, (_, at) => `${at + 1}. Move bed ${at} to the south wall and water it in.`);
    const plan = `I suggest this order.\n\n${steps.join("\n")}\n\n${prose(150)}`;
    const once = await compact([user("How do we replant?"), reply(plan), user("Mach das so."), work(), work()]);
    expect(once.summary).toContain(`#2 (answered by #3)\n~~~\n${plan}\n~~~`);
    expect(await summaryOf([once.messages, work(), reply("Half are moved."), user("Weiter."), work()])).toContain(plan);
  });

  test("a list that the user only remarked on is no plan", async () => {
    const list = `Frost does three things.\n1. It splits pots.\n2. It lifts bulbs.\n3. It kills aphids.\n${prose(600)}`;
    const steps = [user("What does frost do?"), reply(list), user("aphids survive it"), reply("True.")];
    for (const later of [[], [user("Order fleece."), work()]]) {
      expect(await summaryOf([...steps, ...later])).not.toContain("answered by");
    }
  });

  test("a yes keeps its question", async () => {
    const asked = `${prose(400)}\n\nShall I cancel the window cleaner?`;
    const summary = await summaryOf([user("Cut my costs."), reply(asked), user("yep"), work(), reply("Done.")]);
    expect(summary).toContain('#2 (answered by #3) "Shall I cancel the window cleaner?"');
  });

  test("messages that are all alike don't crowd out the one that differs", async () => {
    const routine = (from) =>
      Array.from({ length: 70 }, (_, at) => [user(`Dov'è il pacco ${from + at}?`), reply("In viaggio.")]);
    const steps = [...routine(100), user("Ho traslocato in via Verdi 8."), reply("Bene."), ...routine(500)];
    expect(await summaryOf(steps, 4_096)).toContain("via Verdi 8");
  });

  test("the only request is kept whole, though it was answered", async () => {
    const brief = Array.from({ length: 20 }, (_, at) => `Chapter ${at} needs a map, a timeline and a glossary.`).join(
      "\n",
    );
    const steps = Array.from({ length: 30 }, (_, at) => [work(), reply(`Chapter ${at}: ${prose(120, `no. ${at}`)}`)]);
    expect(await summaryOf([user(brief), ...steps.flat()], 8_192)).toContain(brief);
  });
});

describe("a checkpoint is read back", () => {
  const stored = readFileSync(new URL("../fixtures/checkpoint-1.txt", import.meta.url), "utf8");
  const note = "<system-reminder>The date has changed.</system-reminder>";
  const text = (said) => ({ type: "text", text: said });

  test.each([
    ["as 0.1.0 wrote it", stored],
    ["after a harness's note", [text(note), text(stored)]],
    ["before a harness's note", `${stored}\n\n${note}`],
  ])("%s", async (_, content) => {
    const summary = await summaryOf([user(content), work(), work()]);
    expect(summary).toMatch(/^# Checkpoint of messages 1-10\n/);
    expect(summary).toContain('#1 "Label the jars. Never use the red pen."');
    expect(openIn(summary)).toEqual(["Now the bottles."]);
    expect(summary.match(/# Checkpoint|The date has changed/g)).toHaveLength(1);
  });

  test("with the words that the user added to its message", async () => {
    const summary = await summaryOf([user([text(stored), text("And the tins.")]), work(), work()]);
    expect(openIn(summary)).toEqual(["Now the bottles.", "And the tins."]);
  });
});
