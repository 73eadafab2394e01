import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { SUMMARY_MARKER, summarizers } from "../support/provider/summaries.ts";
import {
  agentWith,
  contextText,
  gated,
  prose,
  RULE,
  scratchFolder,
  talk,
  talkUntil,
  toolUse,
  untilCompacted,
} from "./harness.ts";

const opensWith = (later, earlier) => JSON.stringify(later.slice(0, earlier.length)) === JSON.stringify(earlier);

describe("as a session nears its window", () => {
  test("older turns become one checkpoint, recent ones stay unchanged, and the whole history stays stored", async () => {
    const agent = await agentWith();
    await agent.say(RULE);
    await untilCompacted(agent);

    const [checkpoint] = agent.checkpoints();
    expect(checkpoint).toMatchObject({ trigger: "threshold", degraded: false });
    expect(agent.eventsOf("compaction-start")).toMatchObject([{ waiting: false }]);
    expect(agent.context[0]).toEqual({ role: "user", content: checkpoint.text });
    expect(checkpoint.text).toContain(SUMMARY_MARKER);
    expect(checkpoint.text).toContain(RULE);
    expect(agent.context.slice(1)).toEqual(agent.sent.slice(checkpoint.through, -1));
    expect(await agent.stored()).toEqual(agent.sent);
    expect(agent.logs.slice(0, 4)).toEqual([
      "side call made",
      "embedded run auto-compaction start",
      "embedded run auto-compaction complete",
      "side calls used",
    ]);
    expect(agent.notices).toEqual([]);
  });

  test("the view only grows at its end between compactions, and each takes one summary call on the cached request", async () => {
    const agent = await agentWith({ window: 16_000, request: { system: "You sort mail." } });
    await untilCompacted(agent, 3);

    const bodies = agent.chatCalls().map(({ body }) => body.messages);
    expect(bodies.slice(1).filter((messages, index) => !opensWith(messages, bodies[index]))).toHaveLength(3);
    expect(agent.summaryCalls()).toHaveLength(3);
    for (const { body, tokens, cachedTokens } of agent.summaryCalls()) {
      expect(bodies).toContainEqual(body.messages.slice(0, -1));
      expect(cachedTokens / tokens).toBeGreaterThan(0.9);
    }
  });

  test("every message that leaves the view has reached a summary call, the earlier tail included", async () => {
    const agent = await agentWith({ share: false });
    await untilCompacted(agent, 4);
    const shown = agent.summaryCalls().map(({ text }) => text);
    const gone = agent.sent.slice(0, agent.checkpoints().at(-1).through);
    expect(gone.filter(({ content }) => !shown.some((text) => text.includes(content)))).toEqual([]);
  });

  test("the tail is as large as keepRecentTokens allows, and no larger", async () => {
    const agent = await agentWith({
      window: 16_000,
      config: { compaction: { keepRecentTokens: 3_000, background: false } },
    });
    await untilCompacted(agent);
    const tail = agent.chatCalls().at(-1).tokens - agent.checkpoints()[0].text.length / 4;
    expect(tail).toBeGreaterThan(2_300);
    expect(tail).toBeLessThan(3_100);
  });

  test("back-to-back turns beside a large system prompt don't compact every time", async () => {
    const agent = await agentWith({ window: 8_000, request: { system: prose(3_500, "policy") } });
    await talk(agent, 40);
    expect(agent.checkpoints().length).toBeGreaterThan(1);
    expect(agent.checkpoints().length).toBeLessThan(10);
    expect(agent.provider.requests.every(({ outcome }) => outcome === "ok")).toBe(true);
  });

  test("with no model named, code writes the checkpoint and nothing is marked degraded", async () => {
    const agent = await agentWith({ share: false, config: { model: undefined }, request: { window: 4_096 } });
    await agent.say(RULE);
    await untilCompacted(agent, 2);
    expect(agent.summaryCalls()).toEqual([]);
    expect(agent.checkpoints().map(({ degraded }) => degraded)).toEqual([false, false]);
    expect(contextText(agent)).toContain(RULE);
  });

  test("notifyUser shows a start and an end notice", async () => {
    const agent = await agentWith({ config: { compaction: { notifyUser: true } } });
    await untilCompacted(agent);
    expect(agent.notices).toEqual([
      "🧹 Compacting context…",
      expect.stringMatching(/^🧹 Compaction complete: [\d,]+ → [\d,]+ tokens\.$/),
    ]);
  });

  test("reserveTokens moves the threshold", async () => {
    const agent = await agentWith({ window: 16_000, config: { compaction: { reserveTokens: 8_000 } } });
    await untilCompacted(agent);
    expect(agent.checkpoints()[0].tokensBefore).toBeGreaterThan(8_000);
    expect(agent.checkpoints()[0].tokensBefore).toBeLessThan(8_400);
  });

  test.each([
    ["compaction is disabled", { config: { compaction: { enabled: false } } }],
    ["the provider compacts on its side", { request: { providerCompacts: true } }],
  ])("nothing happens before an overflow when %s", async (_, setup) => {
    const agent = await agentWith(setup);
    await untilCompacted(agent);
    expect(agent.checkpoints()[0].trigger).toBe("overflow");
  });

  test("a restart goes on from the same view, and adopts the summary that was prepared before it", async () => {
    const agent = await agentWith({ store: join(scratchFolder(), "store.db") });
    await talkUntil(agent, () => agent.summaryCalls().length > 0);
    const before = await agent.session.context();
    await agent.restart();
    expect(await agent.session.context()).toEqual(before);
    await untilCompacted(agent);
    expect(agent.checkpoints()[0].spend.calls).toBe(1);
    expect(agent.checkpoints()[0].waitedMilliseconds).toBeUndefined();
  });
});

describe("while a summary is being written", () => {
  test("turns go on, don't cancel it, and what they add stays in the tail", async () => {
    const { open, summarize } = gated();
    const agent = await agentWith({ window: 16_000, summarize });
    await talkUntil(agent, () => agent.summaryCalls().length > 0, { idle: false });
    await agent.say("This arrives in the meantime.");
    await agent.say("So does this.");
    open();
    await untilCompacted(agent);

    expect(agent.summaryCalls().map(({ outcome }) => outcome)).toEqual(["ok"]);
    expect(agent.context).toContainEqual({ role: "user", content: "This arrives in the meantime." });
    expect(agent.checkpoints()[0].waitedMilliseconds).toBeUndefined();
  });

  test("a message that arrives during a manual compaction is kept after the checkpoint", async () => {
    const { open, summarize } = gated();
    const agent = await agentWith({ summarize });
    await talk(agent, 3);
    const compacting = agent.session.compact();
    await vi.waitFor(() => expect(agent.summaryCalls()).toHaveLength(1));
    await agent.session.append([{ role: "user", content: "Wait, one more thing." }]);
    open();
    const { summary } = await compacting;
    expect(await agent.session.context()).toEqual([
      { role: "user", content: summary },
      { role: "user", content: "Wait, one more thing." },
    ]);
  });

  test("a burst that fills the window trims the results that are leaving, and the turn doesn't wait", async () => {
    const { open, summarize } = gated();
    const agent = await agentWith({ window: 16_000, summarize });
    await agent.step([{ role: "user", content: "Read the mails." }, ...toolUse("a", prose(8_000))]);
    await agent.step([{ role: "user", content: "Go on." }, ...toolUse("b", prose(7_000, "budget"))]);
    expect(agent.eventsOf("bridged")).toHaveLength(1);
    expect(contextText(agent)).toContain(prose(7_000, "budget"));

    open();
    await agent.engine.idle();
    await agent.say("And now?");
    expect(agent.checkpoints()).toMatchObject([{ degraded: false }]);
    expect(agent.eventsOf("compaction-start")).toMatchObject([{ waiting: false }]);
  });

  test("cancelling a waiting turn leaves the summary running for the next one", async () => {
    const { open, summarize } = gated();
    const agent = await agentWith({ summarize, config: { compaction: { background: false } } });
    const cancel = new AbortController();
    const waiting = talkUntil(agent, () => false, { signal: cancel.signal });
    await vi.waitFor(() => expect(agent.summaryCalls()).toHaveLength(1), 20_000);
    cancel.abort();
    await expect(waiting).rejects.toMatchObject({ name: "AbortError" });
    open();
    await agent.step([]);
    expect(agent.summaryCalls()).toHaveLength(1);
    expect(contextText(agent)).toContain(SUMMARY_MARKER);
  });
});

describe("when the summariser lets a session down", () => {
  test("the session goes on while it has room, then uses the model-free checkpoint, marked degraded", async () => {
    const agent = await agentWith({ summarize: summarizers.failing, config: { compaction: { notifyUser: true } } });
    await untilCompacted(agent);
    const [checkpoint] = agent.checkpoints();
    expect(checkpoint.degraded).toBe(true);
    expect(checkpoint.tokensBefore).toBeGreaterThan(3_500);
    expect(checkpoint.text).not.toContain("server had an error");
    expect(agent.notices).toContainEqual(expect.stringContaining("Memory flush degraded"));
    expect(await agent.session.status()).toMatchObject({ degraded: true, compactions: 1 });
  });

  test("the next good compaction summarises the degraded span from its originals", async () => {
    let summarize = summarizers.empty;
    const agent = await agentWith({ summarize: (request) => summarize(request) });
    await untilCompacted(agent);
    summarize = summarizers.good;
    const earlier = agent.summaryCalls().length;
    await untilCompacted(agent, 2);

    expect(agent.checkpoints().map(({ degraded }) => degraded)).toEqual([true, false]);
    const shown = agent.summaryCalls().slice(earlier);
    expect(shown.some(({ text }) => text.includes(agent.sent[1].content))).toBe(true);
  });

  test("a model that hung is waited for once, and not again", async () => {
    const agent = await agentWith({ summarize: summarizers.hanging, config: { compaction: { timeoutSeconds: 0.3 } } });
    await untilCompacted(agent, 3, { idle: false });
    expect(agent.eventsOf("compaction-start").slice(1)).toMatchObject([{ waiting: false }, { waiting: false }]);
    expect(agent.checkpoints().every(({ degraded }) => degraded)).toBe(true);
  });

  test("a reply that calls a tool is followed by the same request as flat text, with no tools", async () => {
    const summarize = (request) =>
      request.tools.length > 0 ? { toolCalls: [{ name: "read" }] } : summarizers.good(request);
    const agent = await agentWith({
      summarize,
      request: { tools: [{ type: "function", function: { name: "read" } }] },
    });
    await untilCompacted(agent);
    expect(
      agent
        .summaryCalls()
        .slice(0, 2)
        .map(({ tools }) => tools),
    ).toEqual([["read"], []]);
    expect(agent.checkpoints()[0].text).toContain(SUMMARY_MARKER);
  });
});

describe("the byte guard", () => {
  const config = { compaction: { maxActiveTranscriptBytes: "8kb" } };

  test("compacts before the next turn, far under the window and even if the provider manages the context", async () => {
    const agent = await agentWith({ window: 200_000, config, request: { providerCompacts: true } });
    await untilCompacted(agent);
    expect(agent.checkpoints()[0]).toMatchObject({ trigger: "bytes", degraded: false });
    expect(contextText(agent)).toContain(SUMMARY_MARKER);
    expect(agent.context.slice(1)).toEqual(agent.sent.slice(agent.checkpoints()[0].through, -1));
  });

  test("counts only the bytes since the last checkpoint", async () => {
    const agent = await agentWith({ window: 200_000, config });
    await talk(agent, 30);
    expect(agent.checkpoints()).toHaveLength(3);
  });
});

function economyAgent() {
  const cost = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
  return agentWith({
    window: 200_000,
    models: [{ id: "priced", contextWindow: 200_000, cost }],
    config: { model: "mock/priced", compaction: { strategy: "economy", keepRecentTokens: 1_000 } },
    request: { model: "mock/priced" },
  });
}

test("the economy strategy compacts long before the window, and status shows what that saved", async () => {
  const agent = await economyAgent();
  await untilCompacted(agent);
  expect(agent.checkpoints()[0].tokensBefore).toBeLessThan(30_000);
  expect(agent.checkpoints()[0].budget).toBe(5_000);
  expect((await agent.session.status()).saved.dollars).toBeLessThan(0);
  await talk(agent, 12);
  const { saved } = await agent.session.status();
  expect(saved.tokens).toBeGreaterThan(100_000);
  expect(saved.dollars).toBeGreaterThan(0);
});

test("the economy strategy keeps a pin that only the window's own checkpoint has room for", async () => {
  const agent = await economyAgent();
  const terms = Array.from({ length: 520 }, (_, index) => `Clause ${index} binds the buyer.`).join(" ");
  await talk(agent, 3);
  await agent.session.pin(terms);
  await untilCompacted(agent);
  const [{ text, budget }] = agent.checkpoints();
  expect(text).toContain(terms);
  expect(budget).toBe(10_000);
});
