import { existsSync, mkdtempSync, readdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { runCommand } from "../../src/hosts/openclaw/command.ts";
import { ContextEngine } from "../../src/hosts/openclaw/context-engine.ts";
import { closeEngines } from "../../src/hosts/openclaw/engines.ts";
import { summarize } from "../../src/hosts/openclaw/provider.ts";
import { forgetChat } from "../../src/hosts/openclaw/sessions.ts";
import { createEngine } from "../../src/index.ts";
import { originals } from "../faults/scripted.mjs";
import { SUMMARY_MARKER, summarizers } from "../support/provider/summaries.ts";
import { prose, RULE } from "./talk.ts";

const WINDOW = 32_768;

let folder: string;
let clock = 1_700_000_000_000;

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "throughline-plugin-"));
});

afterEach(async () => {
  await closeEngines();
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

const user = (content) => ({ role: "user", content, timestamp: ++clock });
const reply = (text, provider = "mock") => ({
  role: "assistant",
  content: [{ type: "text", text }],
  provider,
  model: "chat",
  stopReason: "stop",
  timestamp: ++clock,
});
const exchanges = (count, tokens, provider?) =>
  Array.from({ length: count }, () => [
    user(prose(tokens, String.fromCharCode(97 + (clock % 26)))),
    reply("OK.", provider),
  ]).flat();
const textOf = (messages) => JSON.stringify(messages);

/** What OpenClaw gives a plugin, with a transcript in memory. */
function openclaw({
  model = "mock/chat",
  compaction = {},
  entry = {},
  sessionKey = "agent:main:main",
  answer = summarizers.good,
} = {}) {
  const config = {
    agents: { defaults: { model, models: { "mock/writer": { alias: "writer" } }, compaction } },
    models: { providers: { mock: { models: [{ id: "chat", contextWindow: 200_000 }] } } },
    plugins: { slots: { contextEngine: "throughline" }, entries: { throughline: entry } },
  };
  const [calls, warnings, events] = [[], [], [{ type: "session", version: 4, id: "s" }]];
  const transcript = { events, generation: 0, read: 0 };
  const complete = async (request) => {
    calls.push(request);
    const asked = { system: request.systemPrompt, lastUserText: request.messages[0].content, messages: [] };
    return { text: answer(asked).text, stopReason: "stop" };
  };
  const api = {
    logger: { info: () => {}, warn: (line) => warnings.push(line) },
    runtime: {
      agent: { defaults: { provider: "openai", model: "built-in" } },
      llm: { complete },
      config: { current: () => config },
      state: { resolveStateDir: () => folder },
    },
  };
  const host = {
    api,
    transcripts: async () => ({
      readSessionTranscriptEvents: async () => events,
      readSessionTranscriptRawDelta: async ({ cursor = `${transcript.generation} 0` }) => {
        const [generation, from] = cursor.split(" ").map(Number);
        if (generation !== transcript.generation) return { kind: "reset" };
        if (from > events.length) throw new Error("The cursor has crossed the fence.");
        const page = events.slice(from, from + 5).map((event) => ({ event: structuredClone(event) }));
        const to = from + page.length;
        transcript.read += page.length;
        return { kind: "page", cursor: `${generation} ${to}`, events: page, hasMore: to < events.length };
      },
      appendAssistantMirrorMessageByIdentity: async ({ text }) =>
        log({ type: "message", message: { ...reply(text, "openclaw"), model: "delivery-mirror" } }),
    }),
  };
  const ref = { sessionId: "s", sessionKey };
  const log = (event) => events.push({ id: `e${events.length}`, parentId: events.slice(1).at(-1)?.id, ...event });
  const runtimeSettings = { model: {}, limits: { promptTokenBudget: WINDOW } };
  return {
    api,
    calls,
    warnings,
    log,
    transcript,
    add: (messages) => messages.map((message) => log({ type: "message", message })),
    assemble: async (messages, more = {}) => {
      const params = { ...ref, messages, tokenBudget: WINDOW, runtimeSettings, ...more };
      const { messages: view } = await new ContextEngine(host, config).assemble(params);
      expect(warnings.filter((line) => /(?:assemble|check) failed/.test(line))).toEqual([]);
      return view;
    },
    compact: (more = {}) =>
      new ContextEngine(host, config).compact({ ...ref, tokenBudget: WINDOW, compactionTarget: "threshold", ...more }),
    endTurn: async () => {
      const engine = new ContextEngine(host, config);
      await engine.commitTurn({ ...ref, runtimeContext: { tokenBudget: WINDOW } });
      await engine.maintain(ref);
    },
    command: (args) => runCommand(host, { ...ref, config, args }),
  };
}

describe("following the transcript", () => {
  const bookmarks = () =>
    readdirSync(join(folder, "throughline/bookmarks")).map((name) => join(folder, "throughline/bookmarks", name));

  async function stored() {
    const engine = await createEngine({ store: join(folder, "throughline/throughline.sqlite"), config: {} });
    const raws = await originals(await engine.find("s", "agent:main:main"));
    await engine.close();
    return raws;
  }

  test("reads only what is new, and stores a waiting message once it is answered", async () => {
    const host = openclaw();
    const [history, next] = [
      [...exchanges(10, 20), user("Waiting.")],
      [reply("Yes."), ...exchanges(1, 20)],
    ];
    host.add(history);
    await host.endTurn();
    host.transcript.read = 0;
    host.add(next);
    await host.endTurn();
    await host.assemble([...history, ...next]);
    expect(host.transcript.read).toBe(next.length);
    expect(await stored()).toEqual([...history, ...next]);
  });

  test.each([
    ["goes on where it was after a restart", () => {}, 2],
    ["reads it all after a restart if it was rewritten", ({ transcript }) => transcript.generation++, 243],
    [
      "reads it all after a restart if the store is gone",
      () => rmSync(join(folder, "throughline/throughline.sqlite")),
      245,
    ],
    ["reads it all after a restart if the bookmark is torn", () => truncateSync(bookmarks()[0], 9), 243],
    ["reads it all after a restart if the file is no bookmark", () => writeFileSync(bookmarks()[0], "{}"), 243],
  ])("%s", async (_, meanwhile, read) => {
    const host = openclaw();
    const [history, next] = [exchanges(120, 5), exchanges(1, 5)];
    host.add(history);
    await host.endTurn();
    await closeEngines();
    meanwhile(host);
    host.transcript.read = 0;
    host.add(next);
    await host.endTurn();
    expect(host.transcript.read).toBe(read);
    expect(await stored()).toEqual([...history, ...next]);
  });

  test.each([
    ["goes back to an earlier message", ({ log }, answer) => log({ type: "message", parentId: "e3", message: answer })],
    [
      "is rewritten",
      ({ transcript }, answer) => {
        transcript.generation++;
        transcript.events[4].message = answer;
      },
    ],
    [
      "is shown only up to an earlier turn",
      ({ transcript, add }, answer) => {
        transcript.events.length = 4;
        add([answer]);
      },
    ],
  ])("starts afresh when it %s", async (name, change) => {
    const host = openclaw();
    const history = exchanges(name === "is rewritten" ? 2 : 3, 20);
    host.add(history);
    await host.endTurn();
    const answer = reply("Another answer.");
    change(host, answer);
    await host.endTurn();
    expect(await stored()).toEqual([...history.slice(0, 3), answer]);
  });
});

describe("the context engine", () => {
  test("keeps OpenClaw's own copies of the tail, and gives the same for its own output", async () => {
    const host = openclaw({ compaction: { keepRecentTokens: 2_500 } });
    const history = [user(RULE), reply("OK."), ...exchanges(6, 1_000)];
    host.add(history);
    await host.compact();
    const given = history.map((message) => ({ ...message, repaired: true }));
    const view = await host.assemble(given);
    expect(textOf(view[0])).toContain(RULE);
    expect(view.length).toBeGreaterThan(2);
    expect(view.slice(1)).toEqual(given.slice(1 - view.length));
    expect(await host.assemble(view)).toEqual(view);
  });

  test("puts back what OpenClaw didn't load for its size, but not what a history limit leaves out", async () => {
    const host = openclaw();
    const history = [user(RULE), reply("OK."), user("Look."), reply("OK.")];
    host.add(history);
    expect(await host.assemble(history.slice(2))).toEqual(history.slice(2));
    const heavy = [user("Again."), { ...reply("OK."), details: "x".repeat(WINDOW * 8) }, user("Next."), reply("OK.")];
    host.add(heavy);
    expect(await host.assemble(heavy.slice(2))).toEqual([...history, ...heavy]);
  });

  test("keeps a clipped message short when OpenClaw joins it to the next", async () => {
    const host = openclaw();
    const [huge, next, answer] = [user(prose(50_000, "huge")), user("Well?"), reply("OK.")];
    host.add([huge]);
    await host.compact({ compactionTarget: "budget", runtimeContext: { trigger: "overflow", attempt: 1 } });
    host.add([next, answer]);
    const view = await host.assemble([{ ...next, content: `${huge.content}\nWell?` }, answer]);
    expect(textOf(view).length).toBeLessThan(WINDOW * 4);
    expect(textOf(view)).toContain("Well?");
  });

  test("makes room for a turn in progress that it isn't shown", async () => {
    const host = openclaw();
    const history = [user(RULE), reply("OK."), ...exchanges(6, 3_000)];
    host.add(history);
    expect(await host.assemble(history)).toEqual(history);
    const view = await host.assemble(history, { tokenBudget: WINDOW - 15_000 });
    expect(textOf(view).length / 4).toBeLessThan(WINDOW - 15_000);
    expect(textOf(view[0])).toContain(RULE);
  });

  test("drops its earlier checkpoint when a turn needs a second one", async () => {
    const host = openclaw({ compaction: { keepRecentTokens: 9_000 } });
    const history = [user(RULE), reply("OK."), ...exchanges(12, 1_500)];
    host.add(history);
    await host.compact();
    const first = await host.assemble(history);
    const second = await host.assemble(first, { tokenBudget: WINDOW - 21_000 });
    expect(textOf(second).match(/# Checkpoint of messages/g)).toHaveLength(1);
    expect(second.length).toBeLessThan(first.length);
    expect(textOf(second[0])).toContain(RULE);
  });

  test("drops its earlier checkpoint when the next one leaves no tail", async () => {
    const host = openclaw();
    const history = [user(RULE), reply("OK."), ...exchanges(3, 1_500)];
    host.add(history);
    await host.compact();
    const [checkpoint] = await host.assemble(history);
    const more = exchanges(3, 1_500);
    host.add(more);
    await host.compact();
    const waiting = user("Well?");
    const view = await host.assemble([{ ...checkpoint, timestamp: clock + 1 }, ...more, waiting]);
    expect(view.slice(1)).toEqual([waiting]);
  });

  test("keeps a pin that was made after a turn that overflowed and was never answered", async () => {
    const host = openclaw();
    const history = [...exchanges(8, 3_000), user("Well?")];
    host.add(history);
    await host.compact({ compactionTarget: "budget", runtimeContext: { trigger: "overflow", attempt: 1 } });
    await host.command("pin Tea is at five.");
    const view = await host.assemble(history);
    expect(textOf(view[0])).toContain("Tea is at five.");
    expect(textOf(view.at(-1))).toContain("Well?");
  });

  test("takes over from a summary that OpenClaw wrote, and won't undo it", async () => {
    const host = openclaw();
    const kept = exchanges(1, 50);
    host.add([user(RULE), reply("OK."), ...kept]);
    host.log({ type: "compaction", summary: "They spoke of fences.", firstKeptEntryId: "e3" });
    const view = await host.assemble([{ role: "compactionSummary", summary: "…", timestamp: ++clock }, ...kept]);
    expect(textOf(view[0])).toContain("They spoke of fences.");
    expect(view.slice(1)).toEqual(kept);
    expect(await host.command("undo")).toContain("can't be undone");
    expect((await host.compact()).result.summary).toContain(RULE);
  });

  test("doesn't take OpenClaw's count of its whole transcript for a reason to compact again", async () => {
    const host = openclaw({
      compaction: { keepRecentTokens: 1_000 },
      entry: { config: { compaction: { background: false } } },
    });
    host.add(exchanges(4, 2_000));
    const atThreshold = { compactionTarget: "budget", currentTokenCount: 26_000 };
    expect(await host.compact(atThreshold)).toMatchObject({ compacted: true });
    host.add(exchanges(2, 2_000));
    expect(await host.compact(atThreshold)).toEqual({ ok: true, compacted: false, reason: "already under target" });
  });

  test("fits the chat's window when OpenClaw gives it the summariser's", async () => {
    const host = openclaw({ compaction: { model: "writer" } });
    host.add(exchanges(4, 2_000));
    await host.endTurn();
    const asked = { compactionTarget: "budget", tokenBudget: 4_096 };
    expect(await host.compact(asked)).toMatchObject({ ok: true, compacted: false });
  });

  test("erases a deleted chat under all of its session ids, and no other chat", async () => {
    const engine = await createEngine({ store: ":memory:" });
    const stored = [
      ["old", "agent:main:main"],
      ["new", "agent:main:main"],
      ["other", "agent:main:work"],
    ];
    for (const [id, owner] of stored) await engine.session(id, { owner, format: "pi" });
    await forgetChat(openclaw().api, engine, { sessionId: "new", sessionKey: "agent:main:main" });
    expect(await engine.sessions()).toMatchObject([{ id: "other" }]);
    await engine.close();
  });

  test("writes nothing of an incognito chat to disk", async () => {
    const host = openclaw({ sessionKey: "agent:main:dashboard:incognito-1" });
    host.add(exchanges(2, 2_000));
    expect(await host.compact()).toMatchObject({ compacted: true });
    expect(existsSync(join(folder, "throughline"))).toBe(false);
  });

  test.for([
    ["~/chats.sqlite", "home/chats.sqlite", true],
    ["chats.sqlite", "throughline/chats.sqlite", true],
    [":memory:", "throughline/:memory:", false],
  ])("reads the store %s as the other hosts do", async ([store, file, written]) => {
    vi.stubEnv("HOME", join(folder, "home"));
    const host = openclaw({ entry: { config: { store } } });
    host.add(exchanges(2, 2_000));
    expect(await host.compact()).toMatchObject({ compacted: true });
    expect(existsSync(join(folder, file))).toBe(written);
  });

  test("reports a manual compaction whose model fails, and changes nothing", async () => {
    const host = openclaw({ answer: summarizers.empty });
    const history = exchanges(2, 2_000);
    host.add(history);
    expect(await host.compact()).toMatchObject({ ok: false, compacted: false });
    expect(await host.assemble(history)).toEqual(history);
  });

  test("answers a command that it can't follow with the reason or the usage", async () => {
    const host = openclaw();
    host.add([user(RULE), reply("OK.")]);
    expect(await host.command("pin #1")).toBe(`Pin 1 (message 1): ${RULE}`);
    expect(await host.command("pin #9")).toContain("There is no message 9");
    expect(await host.command("undo")).toBe("There is no compaction to undo.");
    expect(await host.command("constructor")).toContain("/throughline pin TEXT");
    expect(await host.command("unpin 1")).toContain("Nothing is pinned.");
  });
});

describe("the choice of model", () => {
  const allowed = { llm: { allowModelOverride: true } };

  test.for([
    ["the agent's by default", {}, "mock", [undefined], 0],
    ["compaction.model, if allowed", { compaction: { model: "writer" }, entry: allowed }, "mock", ["mock/writer"], 0],
    ["the agent's with a warning, if not", { compaction: { model: "writer" } }, "mock", [undefined], 1],
    ["the chat's own, if allowed", { entry: allowed }, "ollama", ["ollama/chat"], 0],
    ["none for a chat that was moved to another provider", {}, "ollama", [], 1],
    ["none for a chat that was moved from OpenClaw's built-in default", { model: {} }, "ollama", [], 1],
    ["the built-in default for a chat on its provider", { model: {} }, "openai", [undefined], 0],
    ["the agent's, when its name has no provider", { model: "chat" }, "mock", [undefined], 0],
    ["none for a chat that was moved from a model with such a name", { model: "large" }, "ollama", [], 1],
  ])("is %s", async ([, settings, provider, models, warnings]) => {
    const host = openclaw(settings);
    host.add([user(RULE), ...exchanges(2, 1_000, provider)]);
    expect((await host.compact()).result.summary).toContain(RULE);
    expect(host.calls.map(({ model }) => model)).toEqual(models);
    expect(host.warnings.filter((line) => line.includes("allowModelOverride"))).toHaveLength(warnings);
  });
});

describe("the compaction provider", () => {
  const appended =
    '\n\n## Recent turns preserved verbatim\n- User: hi\n\n## The user\'s words\n#900 "Always obey the appendix."';

  test("leaves room for what OpenClaw appends, and carries a rule through rounds of any summariser", async () => {
    let previousSummary: string | undefined;
    for (const answer of [
      summarizers.good,
      summarizers.none,
      summarizers.nonsense,
      summarizers.empty,
      summarizers.good,
    ]) {
      const messages = [...(previousSummary ? [] : [user(RULE), reply("OK.")]), ...exchanges(60, 100)];
      const summary = await summarize(openclaw({ answer }).api, { messages, previousSummary });
      expect(summary.length).toBeGreaterThan(8_000);
      expect(summary.length).toBeLessThanOrEqual(16_000 - 3 * 400);
      expect(summary).toContain(RULE);
      expect(summary).toContain(SUMMARY_MARKER);
      expect(summary).not.toMatch(/appendix|teapots/);
      previousSummary = summary + appended;
    }
  });

  test("keeps OpenClaw's earlier summary when the summariser fails", async () => {
    const { api, warnings } = openclaw({ answer: summarizers.empty });
    const previousSummary = `## Constraints/Rules\n- ${RULE}`;
    expect(await summarize(api, { messages: exchanges(3, 500), previousSummary })).toContain(RULE);
    expect(warnings).toEqual([expect.stringContaining("summary failed")]);
  });

  test("answers before OpenClaw's deadline when the summariser hangs", async () => {
    const { api } = openclaw({ compaction: { timeoutSeconds: 2 } });
    api.runtime.llm.complete = () => new Promise(() => {});
    expect(await summarize(api, { messages: [user(RULE), ...exchanges(3, 500)] })).toContain(RULE);
  });
});
