import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fitTexts } from "../../src/hosts/report/fit-texts.ts";
import { htmlOf } from "../../src/hosts/report/html.ts";
import { fatesIn } from "../../src/hosts/report/page/fates.ts";
import { createEngine } from "../../src/index.ts";
import { hasSharedData, REAL_LOGS, sharedPath } from "../support/shared-data.ts";
import { chat, compactedAgent, prunedAgent, reportOf, workplace } from "./support.ts";

async function openEngine(context) {
  const engine = await createEngine({ store: ":memory:", config: { workspace: workplace(context).home } });
  context.onTestFinished(() => engine.close());
  return engine;
}

async function sessionWith(context, replies, model = "claude-opus-4-5") {
  const engine = await openEngine(context);
  const session = await engine.session("s", { format: "openai-chat" });
  for (const input of replies) {
    await session.append([{ role: "user", content: "Go on." }]);
    await session.append([{ role: "assistant", content: "Done." }], { model, usage: input && { input, output: 2 } });
  }
  return { engine, session };
}

describe("a session that the engine ran", () => {
  test("has the size of every call, and each compaction's trigger, cost and checkpoint", async (context) => {
    const agent = await compactedAgent(context);
    const report = await reportOf(agent);
    const calls = await agent.session.calls();
    const history = await agent.session.history();

    expect(report.window).toEqual({ tokens: 4_096, source: "calls" });
    expect(report.sizes.filter(({ source }) => source === "call")).toMatchObject(
      calls.map(({ seq, usage }) => ({ seq, tokens: usage.input })),
    );
    expect(report.compactions).toMatchObject(
      history.map(({ number, trigger, text, tokensBefore }) => ({ number, trigger, checkpoint: text, tokensBefore })),
    );
    const { usage, dollars } = report.compactions[0].spend;
    expect(usage.cacheRead).toBeGreaterThan(0);
    expect(dollars).toBeCloseTo(
      (3 * (usage.input - usage.cacheRead) + 0.3 * usage.cacheRead + 15 * usage.output) / 1e6,
      9,
    );
    expect(report.pins).toEqual(await agent.session.pins());
  });

  test("calls a message kept exactly when the model sees it unchanged", async (context) => {
    const agent = await compactedAgent(context);
    const report = await reportOf(agent);
    const fates = fatesIn(report, report.now);
    const [checkpoint, ...tail] = await agent.session.context();
    const inView = report.messages.filter(({ seq }) => fates[seq - 1] !== "summarised");

    expect(report.now.checkpoint).toBe(checkpoint.content);
    expect(inView.map(({ seq }) => fates[seq - 1])).toEqual(
      tail.map(({ content }, index) => (content === inView[index].text ? "kept" : "clipped")),
    );
    expect(fates).toContain("clipped");
    expect(fatesIn(report, report.compactions[0]).at(-1)).toBe("later");
  });

  test("shows an undo, and the checkpoint as it was written again for a later pin", async (context) => {
    const agent = await compactedAgent(context);
    await agent.session.undo();
    await agent.session.pin("Use metric units.");
    const { compactions, changes, now, sizes } = await reportOf(agent);

    expect(compactions.map(({ undone }) => undone).slice(-2)).toEqual([false, true]);
    expect(changes.at(-1).cause).toBe("undo");
    expect(now.through).toBe(compactions.at(-2).through);
    expect(now.checkpoint).toContain("Use metric units.");
    expect(sizes.at(-1).tokens).toBeGreaterThan(sizes.at(-2).tokens);
  });

  test("shows tool results that were pruned without a compaction", async (context) => {
    const agent = await prunedAgent(context);
    const report = await reportOf(agent);

    expect(report.compactions).toEqual([]);
    expect(report.changes).toEqual([{ seq: 7, cause: "prune" }]);
    expect(fatesIn(report, report.now)[4]).toBe("pruned");
  });
});

describe("a log", () => {
  test("takes sizes from its replies' usage, and adds estimates to the last one where there is none", async (context) => {
    const { sizes, messages, window } = await reportOf(await sessionWith(context, [5_000, undefined, 7_000]));
    expect(sizes).toMatchObject([
      { seq: 1, tokens: 5_000, source: "usage" },
      { seq: 3, tokens: 5_000 + messages[1].tokens + messages[2].tokens, source: "estimate" },
      { seq: 5, tokens: 7_000, source: "usage" },
      { seq: 6, tokens: 7_000 + messages[5].tokens, source: "estimate" },
    ]);
    expect(window).toEqual({ tokens: 200_000, source: "catalog" });
  });

  test("gets no window from the catalog when it shows a larger prompt being answered", async (context) => {
    const log = await sessionWith(context, [300_000]);
    expect((await reportOf(log)).window).toBeUndefined();
    expect((await reportOf(log, { window: 400_000 })).window).toEqual({ tokens: 400_000, source: "option" });
  });

  test("gets no made-up times or window", async (context) => {
    const { home, save } = workplace(context);
    save("plain.json", chat(["Hello", "Hi"]));
    const engine = await openEngine(context);
    const importedAt = Date.now();
    await engine.import(join(home, "plain.json"), { session: "s" });
    const report = await reportOf({ engine, session: await engine.find("s") }, { importedAt });
    expect(report.messages.map(({ time }) => time)).toEqual([undefined, undefined]);
    expect(report.window).toBeUndefined();
    expect(report.sizes.map(({ source }) => source)).toEqual(["estimate", "estimate"]);
  });

  test.skipIf(!hasSharedData()).for(REAL_LOGS.slice(2, 4))(
    "%s is charted from its own usage",
    async (name, context) => {
      const engine = await openEngine(context);
      const { messages, checkpoints } = await engine.import(sharedPath("transcripts", name), { session: "s" });
      const report = await reportOf({ engine, session: await engine.find("s") });
      expect([report.messages.length, report.compactions.length]).toEqual([messages, checkpoints]);
      expect(report.sizes.filter(({ source }) => source === "usage").length).toBeGreaterThan(0.8 * report.sizes.length);
      for (const { atSeq, nextPrompt } of report.compactions) {
        const lowest = Math.min(...report.sizes.filter(({ seq }) => seq === atSeq).map(({ tokens }) => tokens));
        expect(lowest).toBeGreaterThan(0.8 * nextPrompt);
      }
    },
  );
});

test("keeps 50 MB of text whole, and past the page's limit cuts only the longest", () => {
  const sized = (...lengths) => lengths.map((length) => ({ text: `start${"x".repeat(length - 8)}end` }));
  expect(fitTexts(sized(50e6, 100)).map(({ text }) => text.length)).toEqual([50e6, 100]);
  const [long, short] = fitTexts(sized(70e6, 4e6));
  expect([long.omitted, short.omitted]).toEqual([10e6, undefined]);
  expect(long.text.startsWith("start") && long.text.endsWith("end")).toBe(true);
  expect(long.text.includes("[10,000,000 characters are not in this page]")).toBe(true);
});

test.for(["", "x"])("writes a long text without splitting a character between chunks (after %j)", (lead) => {
  const title = `${lead}${"🙂".repeat(600_000)}`;
  const written = Buffer.concat([...htmlOf({ title })].map((chunk) => Buffer.from(chunk)));
  expect(written.toString().includes(title)).toBe(true);
});
