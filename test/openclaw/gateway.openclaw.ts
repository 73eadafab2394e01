import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { createEngine } from "../../src/index.ts";
import { type Provider, startProvider } from "../support/provider/provider.ts";
import { isSummaryRequest, SUMMARY_MARKER, summarizers, withSummarizer } from "../support/provider/summaries.ts";
import { OpenClaw, WINDOW } from "./openclaw.ts";
import { coveredIn, prose, RULE } from "./talk.ts";

// A gateway is slow to start, so the cases share four starts, and later groups go on with the chats of earlier ones.

const DETAIL = "The locker code is 4471-PLUM.";
const SOON = { timeout: 120_000, interval: 250 };

let provider: Provider;
let openclaw: OpenClaw;
let seen = 0;

const isFlush = ({ lastUserText, messages }) =>
  [lastUserText, messages.at(-2)?.text].some((text) => text?.includes("Pre-compaction memory flush"));
const requests = () => provider.requests.slice(seen);
const summaries = () => requests().filter(isSummaryRequest);
const chats = () => requests().filter((request) => !isSummaryRequest(request) && !isFlush(request));
const overflows = () => requests().filter(({ outcome }) => outcome === "overflow");
const keyOf = (chat) => `agent:main:${chat}`;
const command = (chat, text) => openclaw.say(keyOf(chat), text);

/** Makes a turn that must succeed, and returns the request that was answered. */
async function turn(chat, text) {
  expect(await command(chat, text)).toBe("OK.");
  return chats().at(-1);
}

/** Sends long messages back to back until a new checkpoint is in view. */
async function fillUp(chat, { after = 0, tokens = 4_500 } = {}) {
  for (let count = 0; count < 12; count++) {
    const request = await turn(chat, `Report ${count}: ${prose(tokens, `${chat} ${after} ${count}`)}`);
    if (coveredIn(request) > after) return request;
  }
  throw new Error(`Nothing was compacted:\n${openclaw.log.slice(-3_000)}`);
}

async function stored(read) {
  const engine = await createEngine({ store: join(openclaw.state, "throughline/throughline.sqlite") });
  try {
    return await read(engine);
  } finally {
    await engine.close();
  }
}

const historyOf = (chat) =>
  stored(async (engine) => {
    const [{ id, owner }] = await engine.sessions({ owner: keyOf(chat) });
    return (await engine.find(id, owner)).history();
  });

/** The model "small" is configured with the usual window, and the server refuses it at half of that. */
async function overflowOnce(chat) {
  await command(chat, "/model mock/small");
  await turn(chat, RULE);
  const request = await fillUp(chat, { tokens: 3_500 });
  expect(chats().filter(({ outcome }) => outcome === "overflow")).toHaveLength(1);
  expect(request.text).toContain(RULE);
  expect(request.text).toContain("Report 3:");
}

beforeAll(async () => {
  provider = await startProvider({ window: WINDOW, models: { small: { window: WINDOW / 2 + 2_048 } } });
  openclaw = new OpenClaw(provider);
  await openclaw.install();
});

afterAll(async () => {
  await provider?.close();
  await openclaw?.close();
});

beforeEach(() => {
  provider.respond = withSummarizer();
  seen = provider.requests.length;
});

afterEach(() => {
  expect(requests().flatMap(({ outcome, reason }) => (outcome === "invalid" ? reason : []))).toEqual([]);
  expect(openclaw.log).not.toMatch(
    /throughline: (?:assemble|commit|record|check) failed|quarantin|falling back to LLM/i,
  );
});

describe("as the context engine", () => {
  beforeAll(() => openclaw.start());

  test("is selected by the install alone, and says so in chat", async () => {
    expect(openclaw.config.plugins.slots.contextEngine).toBe("throughline");
    const { tools } = await turn("hello", "Hello.");
    expect(tools).toEqual(expect.arrayContaining(["recall_search", "recall_read"]));
    expect(await command("hello", "/throughline")).toMatch(/of 32,768 tokens.*compacts at 24,576/);
  });

  test("compacts at the threshold with a summary that was prepared beforehand", async () => {
    provider.respond = withSummarizer(undefined, ({ messages }) =>
      messages.length === 1 ? `${prose(300, "first")} ${DETAIL} ${prose(300, "second")}` : "OK.",
    );
    await command("long", RULE);
    while (chats().at(-1).tokens < 18_000) await turn("long", `Report: ${prose(4_000, `early ${chats().length}`)}`);
    await expect
      .poll(() => command("long", "/throughline"), { ...SOON, interval: 1_000 })
      .toContain("summary is ready");
    const request = await fillUp("long", { tokens: 3_000 });
    expect(request.text).toContain(RULE);
    expect(request.text).toContain(SUMMARY_MARKER);
    expect(request.text).toContain("call recall_search");
    expect(overflows()).toEqual([]);
    const [checkpoint] = await historyOf("long");
    expect(checkpoint).toMatchObject({ trigger: "threshold", degraded: false });
    expect(checkpoint.waitedMilliseconds).toBeUndefined();
  });

  test("gives the agent a compacted detail back through recall_search", async () => {
    provider.respond = withSummarizer(undefined, ({ messages, lastUserText }) => {
      if (messages.at(-1).role === "tool") return `Found: ${messages.at(-1).text}`;
      const asked = lastUserText.includes("the locker");
      return asked ? { toolCalls: [{ name: "recall_search", input: { query: "locker code" } }] } : "OK.";
    });
    expect(await command("long", "How do I open the locker?")).toContain("4471-PLUM");
    expect(chats()[0].text).not.toContain("4471-PLUM");
  });

  test("compacts back-to-back messages now and then, and shows the memory flush the same view", async () => {
    await turn("busy", RULE);
    const covered = [];
    for (let count = 0; count < 16; count++) {
      covered.push(coveredIn(await turn("busy", `Report ${count}: ${prose(2_200, `busy ${count}`)}`)));
    }
    const compactedAt = covered.flatMap((through, index) => (through > (covered[index - 1] ?? 0) ? index : []));
    expect(compactedAt.length).toBeGreaterThanOrEqual(2);
    expect(compactedAt.length).toBeLessThanOrEqual(3);
    expect(compactedAt.some((index) => compactedAt.includes(index + 1))).toBe(false);
    expect(summaries().length).toBeLessThanOrEqual(compactedAt.length + 1);
    expect(overflows()).toEqual([]);

    expect(requests().filter(isFlush).some(coveredIn)).toBe(true);
    const ids = await stored(async (engine) => (await engine.sessions()).map(({ id }) => id));
    expect(ids.filter((id) => id.includes("internal-session-effects"))).toEqual([]);
  });

  test("recovers from an overflow within the turn", async () => {
    await overflowOnce("tight");
    expect(await historyOf("tight")).toMatchObject([{ trigger: "overflow" }]);
  });

  test("finishes a tool loop that outgrows the window, and keeps its request", async () => {
    const files = 10;
    for (let file = 0; file < files; file++) {
      writeFileSync(join(openclaw.workspace, `${file}.txt`), prose(3_300, `file ${file}`).replaceAll(". ", ".\n"));
    }
    let read = 0;
    provider.respond = withSummarizer(undefined, (request) =>
      read < files && !isFlush(request) ? { toolCalls: [{ name: "read", input: { path: `${read++}.txt` } }] } : "OK.",
    );
    const request = await turn("loop", "Read every survey and count the damp plots.");
    expect(read).toBe(files);
    expect(request.text).toContain("Read every survey and count the damp plots.");
    expect(request.text).toContain("The file 9 survey");
  });

  test("compacts, pins and undoes from chat, and starts afresh after /new", async () => {
    await turn("manual", `${RULE} ${prose(3_000, "orchard")}`);
    await turn("manual", prose(3_000, "meadow"));
    expect(await command("manual", "/throughline pin Tea is at five.")).toBe("Pin 1: Tea is at five.");
    expect(await command("manual", "/compact the state of the fence")).toContain("Compacted");
    expect(summaries().at(-1).lastUserText).toContain("the state of the fence");
    const compacted = await turn("manual", "Go on.");
    expect(coveredIn(compacted)).toBeGreaterThan(0);
    expect(compacted.text).toContain("Tea is at five.");

    expect(await command("manual", "/throughline undo")).toContain("undone");
    const undone = await turn("manual", "And again.");
    expect(coveredIn(undone)).toBe(0);
    expect(undone.text).toContain(prose(3_000, "meadow"));

    await command("manual", "/compact");
    await command("manual", "/new");
    expect((await turn("manual", "Hello again.")).text).not.toMatch(/Checkpoint of|Tea is at five|billing/);
    expect(await command("manual", "/throughline pins")).toBe("Nothing is pinned.");
    expect(await command("manual", "/throughline search meadow")).toBe("Nothing found.");
  });

  test("erases its copy of a session that is deleted", async () => {
    const count = () => stored(async (engine) => (await engine.sessions({ owner: keyOf("manual") })).length);
    expect(await count()).toBe(2);
    await openclaw.call("sessions.delete", { key: keyOf("manual") });
    await expect.poll(count, SOON).toBe(0);
  });

  test.for(["mock/chat", "claude/claude-test"])(
    "answers a 200,000-character message on %s, and goes on",
    async (model) => {
      const chat = `huge-${model.split("/")[0]}`;
      await command(chat, `/model ${model}`);
      await turn(chat, RULE);
      const huge = `${prose(26_000, "north")} ${DETAIL} ${prose(26_000, "south")} Which plots are damp?`;
      expect(huge.length).toBeGreaterThan(200_000);
      expect((await turn(chat, huge)).text).toContain("Which plots are damp?");
      await turn(chat, "Thanks.");
      expect((await turn(chat, "One more thing.")).text).toContain(RULE);
      expect(overflows()).toHaveLength(1);
      expect(await command(chat, "/throughline search locker code")).toContain("4471-PLUM");
    },
  );

  test.for(["none", "nonsense"])("loses no rule and fails no turn when the summary is %s", async (fault) => {
    provider.respond = withSummarizer(summarizers[fault]);
    await turn(fault, RULE);
    const request = await fillUp(fault, { tokens: 6_000 });
    expect(request.text).toContain(RULE);
    expect(request.text).not.toMatch(/## Goal\nNone|teapots/);
    expect(await historyOf(fault)).toMatchObject([{ degraded: true }]);
  });
});

describe("as a compaction provider", () => {
  beforeAll(() =>
    openclaw.restart(({ plugins, agents }) => {
      plugins.slots.contextEngine = "legacy";
      agents.defaults.compaction = {
        provider: "throughline",
        keepRecentTokens: 3_000,
        memoryFlush: { enabled: false },
      };
    }),
  );

  test("writes the checkpoint at the threshold", async () => {
    expect((await turn("light", RULE)).tools).not.toContain("recall_search");
    const request = await fillUp("light", { tokens: 6_000 });
    expect(request.text).toContain(RULE);
    expect(request.text).toContain(SUMMARY_MARKER);
    expect(overflows()).toEqual([]);
  });

  test("carries the rule through /compact with a focus, and through a summariser that fails", async () => {
    const before = coveredIn(await turn("light", prose(4_000, "orchard")));
    await turn("light", prose(4_000, "meadow"));
    expect(await command("light", "/compact the state of the fence")).toContain("Compacted");
    expect(summaries().at(-1).lastUserText).toContain("the state of the fence");
    const second = await turn("light", "Always answer in English.");
    expect(coveredIn(second)).toBeGreaterThan(before);

    provider.respond = withSummarizer(summarizers.none);
    const third = await fillUp("light", { after: coveredIn(second), tokens: 6_000 });
    expect(third.text).toContain(RULE);
    expect(third.text).toContain("Always answer in English.");
    expect(third.text).toContain("## Left out");
    expect(openclaw.log).not.toContain("summary-tail");
  });

  test("recovers from an overflow", () => overflowOnce("light-tight"));
});

describe("as the engine again, with a model for summaries", () => {
  beforeAll(() =>
    openclaw.restart(({ plugins, agents }) => {
      plugins.slots.contextEngine = "throughline";
      plugins.entries.throughline.llm = { allowModelOverride: true };
      agents.defaults.compaction = { model: "mock/writer" };
    }),
  );

  test("has the same checkpoint after a restart, and has the named model write the next", async () => {
    const { through } = (await historyOf("long")).at(-1);
    const request = await turn("long", "Are you still there?");
    expect(coveredIn(request)).toBeGreaterThanOrEqual(through);
    expect(request.text).toContain(RULE);
    // The first of these may adopt a summary that was prepared before the restart.
    const next = await fillUp("long", { after: coveredIn(request) });
    expect((await fillUp("long", { after: coveredIn(next) })).text).toContain(RULE);
    expect((await historyOf("long")).filter(({ degraded }) => degraded)).toEqual([]);
    expect(new Set(summaries().map(({ model }) => model))).toEqual(new Set(["writer"]));
  });

  test("takes over a session that OpenClaw compacted, with all its originals", async () => {
    const request = await turn("light", "Who is there?");
    expect(request.text.match(/# Checkpoint of messages/g)).toHaveLength(1);
    expect(await historyOf("light")).toMatchObject([{ trigger: "imported" }]);
    expect(await command("light", "/throughline search orchard survey")).toContain("orchard");
    const next = await fillUp("light", { after: coveredIn(request), tokens: 6_000 });
    expect(next.text).toContain(RULE);
    expect(next.text.match(/# Checkpoint of messages/g)).toHaveLength(1);
  });

  test("fails no turn while the summariser hangs", async () => {
    const { hash: baseHash } = await openclaw.call("config.get", {});
    const raw = JSON.stringify({ agents: { defaults: { compaction: { timeoutSeconds: 30 } } } });
    await openclaw.call("config.patch", { raw, baseHash });
    const { promise: released, resolve: release } = Promise.withResolvers();
    provider.respond = withSummarizer(() => released);
    await turn("hanging", RULE);
    const request = await fillUp("hanging", { tokens: 6_000 });
    expect(request.text).toContain(RULE);
    await turn("hanging", "Still there?");
    expect(await historyOf("hanging")).toMatchObject([{ degraded: true }]);
    release(summarizers.failing());
  });
});

describe("once it is removed", () => {
  beforeAll(async () => {
    await openclaw.stop();
    await openclaw.cli("plugins", "uninstall", "throughline", "--force");
    await openclaw.restart(({ agents }) => {
      // The scripted summary doesn't have the headings that OpenClaw's audit asks for.
      agents.defaults.compaction = { mode: "default", keepRecentTokens: 3_000 };
    });
  });

  test("a session that outgrew the window under it goes on with OpenClaw's own compaction", async () => {
    expect(openclaw.config.plugins.slots?.contextEngine).not.toBe("throughline");
    const request = await turn("busy", "Are you still there?");
    expect(coveredIn(request)).toBe(0);
    expect(request.tools).not.toContain("recall_search");
    expect(request.text).toContain("Report 15:");
    await turn("busy", "Good.");
  });
});
