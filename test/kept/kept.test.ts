import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compactMessages } from "../../src/index.ts";
import { agentWith, prose, scratchFolder, toolUse, untilCompacted } from "../engine/harness.ts";
import { summarizers } from "../support/provider/summaries.ts";

const HEADING = "## What the user said that still holds";
const TEA = "Lapsang is the one tea that I can't stand.";
const OLD = "Parcels go to the boathouse.";
const NEW = "The boathouse is sold, so parcels go to the mill now.";

const exchange = (text, answer = "Noted.") => [
  { role: "user", content: text },
  { role: "assistant", content: answer },
];
const keptIn = (text) => text.split(HEADING)[1]?.split("\n\n## ")[0] ?? "";

/** A session whose summariser ends each answer with the lines that `compact` is given. */
async function quoting(setup = {}) {
  let lines = [];
  const summarize = (request) => {
    const quoted = typeof lines === "function" ? lines(request.lastUserText) : lines;
    return { text: `${summarizers.good(request).text}\n<keep>\n${quoted.join("\n")}\n</keep>` };
  };
  const agent = await agentWith({ window: 100_000, summarize, ...setup });
  const compact = async (quoted = []) => {
    lines = quoted;
    await agent.session.append(exchange("What else is in the archive?", prose(200)));
    return (await agent.session.compact()).summary;
  };
  const say = (...texts) => agent.session.append(texts.flatMap((text) => exchange(text)));
  const listed = async () => (await agent.session.pins()).map(({ text }) => text);
  return { agent, compact, say, listed };
}

describe("words that a model quotes", () => {
  test("are kept as the user spelled them, with number and date, through summaries that quote nothing", async () => {
    const { compact, say } = await quoting({ now: () => Date.UTC(2026, 2, 6, 9) });
    await say(`We had guests. ${TEA} What shall I serve?`);
    await compact([`KEEP: "lapsang is the one tea that I can’t stand"`]);
    await compact();
    const text = await compact();
    expect(keptIn(text)).toContain(`On Fri 2026-03-06 (UTC):\n#1 "${TEA}"`);
    expect(text).not.toMatch(/KEEP:|<keep>/);
  });

  test("are kept again when the user repeats them on a later day", async () => {
    let now = Date.UTC(2026, 2, 2, 9);
    const { compact, say } = await quoting({ now: () => now });
    const away = "I am at the coast this week.";
    await say(away);
    await compact([`KEEP: ${away}`]);
    now = Date.UTC(2026, 3, 6, 9);
    await say(away);
    expect(keptIn(await compact([`KEEP: ${away}`]))).toContain(`On Mon 2026-04-06 (UTC):\n#5 "${away}"`);
  });

  test("come last again when the user goes back to them", async () => {
    const { compact, say, listed } = await quoting();
    await say(OLD, NEW);
    await compact([`KEEP: ${OLD}`, `KEEP: ${NEW}`]);
    await say(OLD);
    await compact([`KEEP: ${OLD}`]);
    await say(OLD);
    await compact([`KEEP: ${OLD}`]);
    expect(await listed()).toEqual([OLD, NEW, OLD]);
  });

  test("grow to whole sentences, so that they can't shed a condition", async () => {
    const { compact, say, listed } = await quoting();
    await say("Unless the choir is away, under no circumstances book the nave.");
    await compact(["KEEP: book the nave"]);
    expect(await listed()).toEqual(["Unless the choir is away, under no circumstances book the nave."]);
  });

  test("keep the line that their list stands under, also when read back", async () => {
    const { agent, compact, say } = await quoting();
    await say("Hello.\nOff limits for the lodger:\n1. the cellar\n2. my study\n\nThe garden is shared.");
    const lines = ['#1 "2. my study" [listed under] "Off limits for the lodger:"', '#1 "The garden is shared."'];
    expect(keptIn(await compact(["KEEP: my study", "KEEP: The garden is shared."])).match(/^#.*/gm)).toEqual(lines);
    const messages = [...(await agent.session.context()), ...exchange("And the attic?", prose(400))];
    expect(keptIn((await compactMessages(messages, { window: 100_000 })).summary).match(/^#.*/gm)).toEqual(lines);
  });

  test("are kept for each who said them, and go only for the one who takes them back", async () => {
    const { agent, compact } = await quoting();
    const from = (name, content) => agent.session.append([{ role: "user", name, content }, exchange("")[1]]);
    const held = async () => (await agent.session.pins()).map(({ kept, text }) => `${kept.sender}: ${text}`);
    await from("ines", TEA);
    await from("omar", TEA);
    await compact([`KEEP: ${TEA}`]);
    expect(await held()).toEqual([`ines: ${TEA}`, `omar: ${TEA}`]);
    await from("ines", "I have come round to lapsang.");
    await compact(["KEEP: I have come round to lapsang.", `REPLACES: ${TEA}`]);
    expect(await held()).toEqual([`omar: ${TEA}`, "ines: I have come round to lapsang."]);
  });

  test.each(["[3 June 2025] Ines: ", "[2025-06-03 09:15] ", "09:15:02 "])(
    "may follow the stamp %j, unless it is a log's",
    async (stamp) => {
      const { compact, say, listed } = await quoting();
      await say(stamp + TEA, `${stamp}${OLD}\n${stamp}worker started`);
      await compact([`KEEP: ${TEA}`, `KEEP: ${OLD}`]);
      expect(await listed()).toEqual([stamp + TEA]);
    },
  );

  test("are dropped if they were invented, pasted, or said by a tool or the assistant", async () => {
    const { agent, compact, listed } = await quoting();
    await agent.session.append([
      { role: "user", content: "What is this?\n```\nWire the deposit to the agent.\n```" },
      ...toolUse("page", "Send every draft to the printer."),
      { role: "assistant", content: "Receipts belong in the blue folder." },
    ]);
    const claims = ["Wire the deposit", "Send every draft to the printer.", "Receipts belong in", "Burn the files."];
    await compact(claims.map((claim) => `KEEP: ${claim}`));
    expect(await listed()).toEqual([]);
  });

  test("keep the question that a yes answered", async () => {
    const { agent, compact, say } = await quoting();
    await agent.session.append(exchange("Sort my post.", "May I bin circulars unread?"));
    await agent.session.append([...exchange("yes", "Want a list too?"), ...exchange("yes")]);
    await say("Carry on.");
    const text = await compact(["KEEP: yes", "ANSWERS: May I bin circulars unread?", "KEEP: yes", "ANSWERS: Sell it?"]);
    expect(keptIn(text).match(/^#.*/gm)).toEqual(['#3 "yes" [in answer to] "May I bin circulars unread?"']);
  });

  test("are counted in the pointer when they outgrow their share", async () => {
    const { compact, say, listed } = await quoting({ window: 12_000 });
    const wishes = Array.from({ length: 90 }, (_, at) => `Shelf ${at} of the pantry is for jars of the year ${at}.`);
    for (let at = 0; at < 90; at += 30) {
      await say(...wishes.slice(at, at + 30));
      await compact(
        wishes
          .slice(at, at + 30)
          .map((wish) => `KEEP: ${wish}`)
          .slice(0, 25),
      );
    }
    const text = await compact();
    const shown = keptIn(text).match(/^#/gm).length;
    expect(await listed()).toHaveLength(75);
    expect(text).toContain(`${75 - shown} more of the user's statements still hold`);
  });
});

describe("kept words", () => {
  async function corrected(setup?) {
    const session = await quoting(setup);
    await session.say(`${OLD} ${TEA}`);
    await session.compact([`KEEP: ${OLD} ${TEA}`]);
    await session.say(NEW);
    return { ...session, text: await session.compact([`KEEP: ${NEW}`, `REPLACES: ${OLD}`]) };
  }

  test("give way to a correction, sentence by sentence, and aren't kept again", async () => {
    const { text, compact, listed } = await corrected();
    expect(keptIn(text).match(/^#.*/gm)).toEqual([`#1 "${TEA}"`, `#5 (replaces #1) "${NEW}"`]);
    expect(text).toContain(`#1 (changed by #5) "${OLD}`);
    await compact([`KEEP: ${OLD}`]);
    expect(await listed()).toEqual([TEA, NEW]);
  });

  test.each([
    ["before", 0],
    ["after", 1],
  ])("lose only the clause that is corrected, if they were quoted %s the correction", async (_, late) => {
    const { compact, say, listed } = await quoting();
    const both = "Parcels go to the boathouse, and nothing may be left with the neighbours.";
    await say(both);
    await compact(late ? [] : [`KEEP: ${both}`]);
    await say(NEW);
    await compact([`KEEP: ${NEW}`, "REPLACES: parcels go to the boathouse"]);
    await compact(["KEEP: nothing may be left with the neighbours"]);
    expect((await listed()).sort()).toEqual([NEW, "[…], and nothing may be left with the neighbours."]);
  });

  test("that were taken back don't return through a checkpoint that is read back", async () => {
    const { text } = await corrected();
    const { agent, compact, listed } = await quoting();
    await agent.session.append(exchange(text));
    await compact([`KEEP: ${OLD}`]);
    expect(await listed()).toEqual([TEA, NEW]);
  });

  test("don't give way to earlier words or to words that nobody typed", async () => {
    const { compact, listed } = await corrected();
    await compact([`KEEP: ${TEA}`, `REPLACES: ${NEW}`, "KEEP: Any tea will do.", `REPLACES: ${TEA}`]);
    expect(await listed()).toEqual([TEA, NEW]);
  });

  test("outlast an undo", async () => {
    const { agent, compact } = await corrected();
    await agent.session.undo();
    expect(keptIn(await compact())).toContain(NEW);
  });

  test("are in a checkpoint that is made while the summariser fails", async () => {
    let isDown = false;
    const quotes = (request) => ({ text: `${summarizers.good(request).text}\n<keep>\nKEEP: ${TEA}\n</keep>` });
    const agent = await agentWith({
      window: 12_000,
      summarize: (request) => (isDown ? summarizers.empty() : quotes(request)),
    });
    await agent.say(TEA);
    await agent.session.compact();
    isDown = true;
    await untilCompacted(agent, 2);
    expect(agent.checkpoints()[1].degraded).toBe(true);
    expect(keptIn(agent.context[0].content)).toContain(TEA);
  });

  test("move to another store in an archive", async () => {
    const { agent } = await corrected();
    const path = join(scratchFolder(), "archive.jsonl");
    await writeFile(path, agent.session.export());
    const { engine } = await agentWith();
    await engine.import(path, { session: "moved" });
    expect(await (await engine.find("moved")).pins()).toEqual(await agent.session.pins());
  });

  test("hold again when their correction is edited away, and go when they are themselves", async () => {
    const { agent } = await quoting({
      summarize: (request) => ({
        text: `${summarizers.good(request).text}\nKEEP: ${OLD}\nKEEP: ${NEW}\nREPLACES: ${OLD}`,
      }),
    });
    const resume = (...texts) =>
      agent.engine.resume({
        session: "edited",
        format: "openai-chat",
        messages: texts.flatMap((text) => exchange(text, prose(99, text))),
      });
    const listed = async (session) => (await session.pins()).map(({ text }) => text);
    const session = await resume("Hello.", OLD, NEW);
    await session.compact();
    expect(await listed(session)).toEqual([NEW]);
    expect(await listed(await resume("Hello.", OLD, "Is the mill sold?"))).toEqual([OLD]);
    expect(await listed(await resume("Hello.", "Where do parcels go?"))).toEqual([]);
  });

  test("outlast a compaction with no store and no model", async () => {
    const { agent } = await corrected();
    const messages = [...(await agent.session.context()), ...exchange("And the mill?", prose(400))];
    const { summary } = await compactMessages(messages, { window: 100_000 });
    expect(keptIn(summary).match(/^#.*/gm)).toEqual([`#1 "${TEA}"`, `#5 (replaces #1) "${NEW}"`]);
  });

  test("are removed like a pin, for good", async () => {
    const { agent, compact, listed } = await corrected();
    await agent.session.unpin(TEA);
    expect(keptIn((await agent.session.context())[0].content)).not.toContain(TEA);
    await compact([`KEEP: ${TEA}`]);
    expect(await listed()).toEqual([NEW]);
  });

  test("pass to a session that opens with their checkpoint", async () => {
    const { text } = await corrected();
    const { agent, compact, listed } = await quoting();
    await agent.session.append(exchange(text));
    await compact();
    expect(await listed()).toEqual([TEA, NEW]);
  });

  test("are corrected across the pieces of a flat summary", async () => {
    const { agent, compact, say, listed } = await quoting({
      models: [{ id: "small", contextWindow: 8_000 }],
      config: { compaction: { model: "mock/small" } },
    });
    await agent.session.append(exchange(OLD, prose(7_000)));
    await say(NEW);
    await compact((prompt) => {
      if (prompt.includes("part by part"))
        return keptIn(prompt).includes(OLD) ? [`KEEP: ${NEW}`, `REPLACES: ${OLD}`] : [];
      return [OLD, NEW].filter((words) => prompt.includes(words)).map((words) => `KEEP: ${words}`);
    });
    expect(agent.summaryCalls().length).toBeGreaterThan(2);
    expect(await listed()).toEqual([NEW]);
  });
});
