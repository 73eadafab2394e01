import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { trace } from "@opentelemetry/api";
import { describe, expect, onTestFinished, test } from "vitest";
import { isFlushRequest, isSummaryRequest, SUMMARY_MARKER, summarizers } from "../support/provider/summaries.ts";
import { agentWith, contextText, prose, RULE, scratchFolder, talk, toolUse, untilCompacted } from "./harness.ts";

const OTHERS = [
  { id: "cheap", contextWindow: 32_000 },
  { id: "spare", contextWindow: 32_000 },
];
const modelsOf = (requests) => [...new Set(requests.map(({ model }) => model))];
const unknownModel = () => ({ error: { status: 404, message: "The model does not exist." } });
const failingFor = (model) => (request) => (request.model === model ? unknownModel() : summarizers.good(request));

describe("the summariser", () => {
  test.each(["mock/cheap", "cheap", "thrifty"])(
    "is chosen by %s, and gets flat text with no credentials",
    async (model) => {
      const config = { models: { "mock/cheap": { alias: "thrifty" } }, compaction: { model } };
      const agent = await agentWith({ models: OTHERS, config });
      const key = `sk-ant-api03-${"aB3dE5fG7h".repeat(5)}`;
      await agent.step([
        { role: "user", content: "Read the settings." },
        ...toolUse("env", `ANTHROPIC_API_KEY=${key}`),
      ]);
      await untilCompacted(agent);
      expect(modelsOf(agent.summaryCalls())).toEqual(["cheap"]);
      expect(agent.summaryCalls()[0].text).toContain("ANTHROPIC_API_KEY");
      expect(agent.summaryCalls()[0].text + agent.checkpoints()[0].text).not.toContain(key);
    },
  );

  test("moves along the session's fallbacks for one attempt, and starts from the first again for the next", async () => {
    const config = { model: { primary: "mock/m", fallbacks: ["mock/spare"] } };
    const agent = await agentWith({ models: OTHERS, config, summarize: failingFor("m"), share: false });
    await untilCompacted(agent, 2);
    expect(
      agent
        .summaryCalls()
        .slice(0, 4)
        .map(({ model }) => model),
    ).toEqual(["m", "spare", "m", "spare"]);
    expect(agent.checkpoints().map(({ degraded }) => degraded)).toEqual([false, false]);
    expect(modelsOf(agent.chatCalls())).toEqual(["m"]);
  });

  test("falls back when the session's model hangs", async () => {
    const config = { model: { primary: "mock/m", fallbacks: ["mock/spare"] }, compaction: { timeoutSeconds: 2 } };
    const summarize = (request) => (request.model === "m" ? summarizers.hanging() : summarizers.good(request));
    const agent = await agentWith({ models: OTHERS, config, summarize });
    await talk(agent, 2);
    expect((await agent.session.compact()).summary).toContain(SUMMARY_MARKER);
  });

  test("that is named exactly inherits no fallbacks", async () => {
    const config = { model: { primary: "mock/m", fallbacks: ["mock/spare"] }, compaction: { model: "mock/cheap" } };
    const agent = await agentWith({ models: OTHERS, config, summarize: failingFor("cheap") });
    await talk(agent, 2);
    await expect(agent.session.compact()).rejects.toMatchObject({ code: "summary_failed" });
    expect(modelsOf(agent.summaryCalls())).toEqual(["cheap"]);
  });

  test("is never a provider that only the request's model name suggests", async () => {
    const agent = await agentWith({
      share: false,
      config: { model: undefined },
      request: { model: "openai/m", window: 4_096 },
    });
    await untilCompacted(agent);
    expect(agent.checkpoints()[0]).toMatchObject({ degraded: false });
    expect(agent.eventsOf("summary-failed")).toEqual([]);
  });
});

describe("a registered compaction provider", () => {
  const TEXT = "The user had the mails in several folders looked at, and each newsletter there is safe to archive.";

  test("gets the instructions, the policy and the earlier summary, and the user's turns are kept after its text", async () => {
    const compaction = { provider: "mine", identifierPolicy: "custom", identifierInstructions: "Keep ticket ids." };
    const agent = await agentWith({ config: { compaction } });
    const asked = [];
    agent.engine.registerCompactionProvider({ id: "mine", summarize: (request) => asked.push(request) && TEXT });
    await agent.say(RULE);
    await untilCompacted(agent, 2);

    expect(asked[0].messages.slice(0, 2)).toEqual(agent.sent.slice(0, 2));
    expect(asked[0].customInstructions).toContain("Keep ticket ids.");
    expect(asked[0].summarizationInstructions).toEqual({
      identifierPolicy: "custom",
      identifierInstructions: "Keep ticket ids.",
    });
    expect(asked[1].previousSummary).toBe(TEXT);
    expect(contextText(agent).split(TEXT)[1]).toContain(RULE);
    expect(agent.provider.requests.filter(isSummaryRequest)).toEqual([]);
    expect(await agent.session.notes()).toHaveLength(1);
  });

  test.each([
    ["throws", () => Promise.reject(new Error("down"))],
    ["returns nothing", () => ""],
    ["returns a placeholder, even in the default mode,", () => "## Goal\nNone.\n## Done\nNone."],
  ])("that %s gives way to the built-in summariser", async (_, summarize) => {
    const agent = await agentWith({ config: { compaction: { provider: "mine", mode: "default" } } });
    agent.engine.registerCompactionProvider({ id: "mine", summarize });
    await talk(agent, 2);
    expect((await agent.session.compact()).summary).toContain(SUMMARY_MARKER);
  });
});

test("hooks from a plugin module run around each compaction, and one that throws changes nothing", async () => {
  const plugin = join(scratchFolder(), "hooks.mjs");
  writeFileSync(plugin, 'export default (api) => api.on("before_compaction", () => { throw new Error("broken"); });');
  const agent = await agentWith({ config: { plugins: [plugin] } });
  const seen = [];
  agent.engine.on("before_compaction", (event) => seen.push(event));
  agent.engine.on("after_compaction", (event) => seen.push(event));
  await untilCompacted(agent);

  const [{ through, text, tokensBefore, tokensAfter }] = agent.checkpoints();
  expect(seen).toMatchObject([
    { sessionId: "s", messageCount: agent.sent.length - 1, compactingCount: through, tokenCount: tokensBefore },
    {
      sessionId: "s",
      messageCount: agent.context.length,
      compactedCount: through,
      tokenCount: tokensAfter,
      summary: text,
    },
  ]);
  expect(agent.logs).toContain("A before_compaction hook failed: broken");
});

test("a replacement context engine assembles every request, and is asked to compact after an overflow", async () => {
  const agent = await agentWith({ config: { contextEngine: "recent" } });
  let keep = Infinity;
  agent.engine.registerContextEngine({
    id: "recent",
    assemble: ({ messages }) => messages.slice(-keep),
    compact: () => {
      keep = 3;
    },
  });
  await talk(agent, 20);
  expect(agent.context).toEqual(agent.sent.slice(-4, -1));
  expect(agent.summaryCalls()).toEqual([]);
  expect(await agent.stored()).toEqual(agent.sent);
});

test("turns, summaries and compactions are OpenTelemetry spans", async () => {
  const ended = [];
  const startActiveSpan = (name, { attributes }, work) =>
    work({ setAttributes: (more) => Object.assign(attributes, more), end: () => ended.push({ name, attributes }) });
  trace.setGlobalTracerProvider({ getTracer: () => ({ startActiveSpan }) });
  onTestFinished(() => trace.disable());
  await untilCompacted(await agentWith());
  expect(new Set(ended.map(({ name }) => name))).toEqual(
    new Set(["throughline.turn", "throughline.summary", "throughline.compaction"]),
  );
  expect(ended.find(({ name }) => name === "throughline.compaction").attributes).toMatchObject({
    "session.id": "s",
    "throughline.trigger": "threshold",
  });
});

describe("the memory flush", () => {
  const NOON = new Date(2027, 2, 9, 12).getTime();
  const memoryOf = (agent) => readFileSync(join(agent.workspace, "memory", "2027-03-09.md"), "utf8");
  const numbered = () => {
    let note = 0;
    return (request) => ({ text: summarizers.good(request).text.replace("a note", `note ${++note}`) });
  };

  test("rides on the summary call, once a cycle, and appends to the day's file", async () => {
    const agent = await agentWith({ window: 8_000, now: () => NOON, summarize: numbered() });
    mkdirSync(join(agent.workspace, "memory"));
    writeFileSync(join(agent.workspace, "memory", "2027-03-09.md"), "My own line, with no newline");
    await untilCompacted(agent, 2);

    const tag = "<!-- throughline session=s owner=local -->";
    expect(memoryOf(agent)).toBe(`My own line, with no newline\n- note 1 ${tag}\n\n- note 2 ${tag}\n`);
    expect(agent.provider.requests.filter(isFlushRequest)).toEqual([]);
    expect(JSON.stringify([agent.context, await agent.stored()])).not.toContain("note 1");

    await agent.engine.forget([agent.session]);
    expect(memoryOf(agent).trim()).toBe("My own line, with no newline");
  });

  test.each([
    ["overflow", { window: 100_000, provider: { window: 4_096 } }],
    ["bytes", { config: { compaction: { maxActiveTranscriptBytes: 4_000 } } }],
  ])("also runs when the trigger is %s", async (trigger, setup) => {
    const agent = await agentWith({ ...setup, now: () => NOON });
    await untilCompacted(agent);
    expect(agent.checkpoints()[0].trigger).toBe(trigger);
    expect(memoryOf(agent)).toContain("a note");
    expect(statSync(join(agent.workspace, "memory", "2027-03-09.md")).mode & 0o077).toBe(0);
  });

  test("with a model of its own is a call of its own, and keeps credentials out", async () => {
    const token = `ghp_${"aB3dE5fG7h9J".repeat(3)}`;
    const summarize = (request) =>
      isFlushRequest(request) ? `- Deploys use ${token} on Fridays` : summarizers.good(request);
    const config = { compaction: { memoryFlush: { model: "mock/cheap" } } };
    const agent = await agentWith({ window: 8_000, models: OTHERS, config, summarize, now: () => NOON });
    await untilCompacted(agent);

    expect(agent.provider.requests.filter(isFlushRequest).map(({ model }) => model)).toEqual(["cheap"]);
    expect(agent.provider.requests.find(isSummaryRequest).text).not.toContain("<memory>");
    expect(memoryOf(agent)).toContain("on Fridays");
    expect(memoryOf(agent)).not.toContain(token);
  });

  test("whose own model fails tries no other, shows a degraded notice, and stops nothing", async () => {
    const config = {
      model: { primary: "mock/m", fallbacks: ["mock/spare"] },
      compaction: { notifyUser: true, memoryFlush: { model: "mock/cheap" } },
    };
    const agent = await agentWith({ models: OTHERS, config, summarize: failingFor("cheap") });
    await untilCompacted(agent);
    expect(modelsOf(agent.provider.requests.filter(isFlushRequest))).toEqual(["cheap"]);
    expect(agent.notices).toContainEqual(expect.stringContaining("Memory flush degraded"));
    expect(agent.checkpoints()[0].degraded).toBe(false);
  });

  test("is due once at forceFlushTranscriptBytes, with no compaction", async () => {
    const agent = await agentWith({
      window: 100_000,
      config: { compaction: { memoryFlush: { forceFlushTranscriptBytes: 3_000 } } },
    });
    await talk(agent, 8);
    expect(agent.summaryCalls().map(isFlushRequest)).toEqual([true]);
    expect(await agent.session.notes()).toHaveLength(1);
  });

  test("can be turned off", async () => {
    const agent = await agentWith({ config: { compaction: { memoryFlush: { enabled: false } } } });
    await untilCompacted(agent);
    expect(readdirSync(agent.workspace)).toEqual([]);
  });
});

test("postCompactionSections repeats the named sections of AGENTS.md", async () => {
  const agent = await agentWith({ window: 16_000, config: { compaction: { postCompactionSections: ["red lines"] } } });
  const section = "## Red Lines\nNo force pushes.\n### Also\nNo secrets in logs.";
  writeFileSync(
    join(agent.workspace, "AGENTS.md"),
    `\ufeff# Agents\n${section}\n## Style\nTabs.`.replaceAll("\n", "\r\n"),
  );
  await talk(agent, 2);
  const { summary } = await agent.session.compact();
  expect(summary).toContain(section);
  expect(summary).not.toContain("Tabs.");
});

describe("pruning", () => {
  async function withResults(contextPruning) {
    const clock = { time: 0 };
    const agent = await agentWith({
      window: 40_000,
      now: () => clock.time,
      config: { contextPruning: { mode: "cache-ttl", ...contextPruning } },
    });
    await agent.step([
      { role: "user", content: "Read both." },
      ...toolUse("a", prose(11_000)),
      ...toolUse("b", prose(3_000, "bank"), "fetch"),
    ]);
    await talk(agent, 3);
    return { agent, clock };
  }

  test("trims old tool results once the cache is cold, and the trimmed view then stays as it is", async () => {
    const { agent, clock } = await withResults({ tools: { deny: ["FET*"] } });
    expect(contextText(agent)).toContain(prose(11_000));
    clock.time += 6 * 60_000;
    await talk(agent, 1);
    const pruned = agent.context;
    expect(pruned[2].content.length).toBeLessThan(3_200);
    expect(pruned.toSpliced(2, 1)).toEqual(agent.sent.slice(0, -1).toSpliced(2, 1));

    await talk(agent, 2);
    expect(agent.context.slice(0, pruned.length)).toEqual(pruned);
    expect(await agent.stored()).toEqual(agent.sent);
    expect(agent.checkpoints()).toEqual([]);
  });

  test("clears the oldest results when trimming isn't enough", async () => {
    const { agent, clock } = await withResults({ softTrim: { maxChars: 100_000 }, hardClearRatio: 0.2 });
    clock.time += 6 * 60_000;
    await talk(agent, 1);
    expect([agent.context[2].content, agent.context[4].content]).toEqual([
      "[Old tool result content cleared]",
      prose(3_000, "bank"),
    ]);
  });
});
