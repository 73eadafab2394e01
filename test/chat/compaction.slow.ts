import { expect, test } from "vitest";
import { proseOf } from "../../src/conversation/message.ts";
import { SUMMARY_MARKER, summarizers } from "../support/provider/summaries.ts";
import { filler, recalling, setUp } from "./chat.ts";

const RULE = "Never delete mail without asking me first.";
const DOWN = { error: { status: 503, message: "Overloaded.", headers: { "retry-after": "60" } } };
const count = (text, part) => text.split(part).length - 1;

test.concurrent("a first rule outlives many silent compactions and a restart, in a 2k window", async (context) => {
  const { chat, start, turns, refused } = await setUp(context, { server: { window: 2_048 } });
  const args = ["--session", "s", "--window", "2048"];
  const typed = [RULE, ...filler(40, 250)];
  const first = await chat(typed, args);
  expect(first).toMatchObject({ code: 0, stdout: "OK.\n".repeat(41) });
  const compactions = count(first.stderr, "embedded run auto-compaction complete");
  expect(compactions).toBeGreaterThanOrEqual(10);
  expect(count(first.stderr, "embedded run auto-compaction start")).toBeGreaterThanOrEqual(compactions);
  expect(first.stderr).not.toMatch(new RegExp(`🧹|${SUMMARY_MARKER}`));
  expect(first.stderr).toContain("To resume: throughline chat --session s --window 2048");
  expect(turns()[0]).toMatchObject({ tools: ["recall_search", "recall_read"] });
  expect(turns()[0].tokens).toBeLessThan(200);

  const second = await chat(["/status", "Still there?"], args);
  expect(second.stderr).toContain("Resumed session s (82 messages)");
  expect(second.stdout).toContain(`🧹 Compactions: ${compactions}`);
  expect(turns().at(-1).text).toContain(RULE);
  expect(refused()).toEqual([]);
  const exported = JSON.parse((await start(["export", "--session", "s", "--json"]).ended).stdout);
  expect(exported.map(({ content }) => content[0].text)).toEqual(
    [...typed, "Still there?"].flatMap((text) => [text, "OK."]),
  );
});

test.concurrent("on Anthropic, summaries read the cache, and a compacted detail is recalled", async (context) => {
  const told = `${filler(1, 200)} The bag is in locker 417. ${filler(1, 200)}`;
  const { chat, turns, summaries, refused } = await setUp(context, {
    server: { window: 16_000 },
    provider: { api: "anthropic-messages", contextWindow: 16_000 },
    config: { compaction: { notifyUser: true } },
    reply: (request) =>
      request.lastUserText === "Store my bag." ? { thinking: "Hm.", text: told } : recalling(request),
  });
  const { stdout, stderr } = await chat(["Store my bag.", ...filler(16, 900), "Recall locker"], ["--verbose"]);
  expect(turns().at(-2).text).not.toContain("locker 417");
  expect(stdout).toMatch(/Found: .*locker 417/);
  expect(turns()[1].rawBody).toContain('"signature"');
  expect(summaries()[0].cachedTokens / summaries()[0].tokens).toBeGreaterThan(0.9);
  expect(refused()).toEqual([]);
  expect(stderr).toMatch(/🧹 Compacting context…\n(?:\{.*\n)+🧹 Auto-compaction complete.*\n🧹 Compaction complete/);
  expect(stdout).not.toMatch(new RegExp(`🧹|${SUMMARY_MARKER}`));
});

test.concurrent("an overflow after a tool ran repeats the model call alone", async (context) => {
  let refusals = 0;
  const overflows = ({ messages }) => messages.at(-1).role === "tool" && refusals++ === 0;
  const { chat, stored, turns } = await setUp(context, {
    provider: { contextWindow: 100_000 },
    server: { window: 100_000 },
    reply: (request) => (overflows(request) ? { error: { message: "context length exceeded" } } : recalling(request)),
  });
  const { code, stdout, stderr } = await chat([...filler(8, 700), "Recall cache"]);
  expect(code).toBe(0);
  expect(count(stdout, "Found:")).toBe(1);
  expect(count(stderr, "recall_search {")).toBe(1);
  expect(turns().at(-1).tokens).toBeLessThan(turns().at(-2).tokens);
  expect((await stored()).slice(16).map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant"]);
});

test.concurrent("a summariser named by an alias is exact, and its failure changes nothing", async (context) => {
  const { chat, summaries } = await setUp(context, {
    config: {
      model: { primary: "local/m", fallbacks: ["local/spare"] },
      models: { "local/small": { alias: "cheap" } },
      compaction: { model: "cheap" },
    },
    summarize: (request) => (request.text.includes("tomatoes") ? DOWN : summarizers.good(request)),
  });
  const { code, stdout, stderr } = await chat([...filler(2), "/compact tomatoes", "/status", "/compact", "/status"]);
  expect(stdout).toMatch(/Compactions: 0\n🧹 Compacted 4 messages.*Compactions: 1/s);
  expect(stderr).toMatch(/Error: local\/small failed \(503\): Overloaded/);
  expect(new Set(summaries().map(({ model }) => model))).toEqual(new Set(["small"]));
  expect(code).toBe(1);
});

test.concurrent("replies and summaries fall back along the chain, which is not remembered", async (context) => {
  const { chat, stored, turns, summaries } = await setUp(context, {
    config: { model: { primary: "local/m", fallbacks: ["local/spare"] } },
    reply: ({ model, lastUserText }) => (model === "m" && lastUserText.startsWith("Part 2") ? DOWN : `From ${model}.`),
    summarize: (request) => (request.model === "m" ? DOWN : summarizers.good(request)),
  });
  const { code, stdout, stderr } = await chat([...filler(2), "/compact", "/status", "Again"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^From m\.\nFrom spare\.\n🧹 Compacted.*Session: s \(local\/m\).*From m\.\n$/s);
  expect(stderr).toContain("model fallback");
  expect(summaries().at(-1).model).toBe("spare");
  expect(turns().at(-1).text).toContain(SUMMARY_MARKER);
  expect((await stored()).map(proseOf).filter((text) => text.startsWith("Part 2"))).toHaveLength(1);
});
