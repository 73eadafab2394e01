import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { claude, claudeLog, codex, jsonl } from "../transcripts/fixtures.ts";
import { chat, newUser } from "./run.ts";

const STEP = 1_000;
const BASE = 10_000;

/** A Claude Code log whose prompt grows by the same step with each call, and always hits the cache. */
function growing(calls, model = "claude-opus-4-5") {
  const records = Array.from({ length: calls }, (_, call) => {
    const reply = claude.say(`m${call}`, "Done.");
    const cached = call === 0 ? 0 : BASE + (call - 1) * STEP;
    const usage = {
      input_tokens: 0,
      cache_read_input_tokens: cached,
      cache_creation_input_tokens: BASE + call * STEP - cached,
      output_tokens: 100,
    };
    return [claude.user(`Step ${call}`), { ...reply, message: { ...reply.message, model, usage } }];
  });
  return jsonl(claudeLog(records.flat()));
}

test("savings prices a log as it was, and with economy net of its summaries and cache misses", async () => {
  const user = newUser();
  const [short, long] = [user.save("short.jsonl", growing(3)), user.save("long.jsonl", growing(150))];
  const { total: few } = await user.json("savings", short);
  // 12,000 tokens written at $6.25, 21,000 read at $0.50 and 300 of output at $25, for a million.
  expect(few.logged).toBeCloseTo(0.093, 6);
  expect(few).toMatchObject({ economy: few.logged, compactions: 0 });

  const { total, logs } = await user.json("savings", short, long, user.save("other.json", { name: "x" }));
  // The long log begins with the same three calls, as a fork's does.
  expect(logs.map(({ calls }) => calls)).toEqual([3, 147]);
  expect(total.logged).toBeCloseTo((159_000 * 6.25 + 149 * 84_000 * 0.5 + 15_000 * 25) / 1e6, 6);
  expect(total.economy).toBeLessThan(total.logged * 0.85);
  expect(total.summaries / total.compactions).toBeGreaterThan(0.05);
  expect(total.cacheMisses / total.compactions).toBeGreaterThan(0.1);
  expect((await user.run("savings", long)).stdout).toMatch(/long\.jsonl.*claude-opus-4-5: \$5, \$25.*Assumptions/s);
});

test("savings says why it has no figure", async () => {
  const user = newUser();
  const unpriced = await user.run("savings", user.save("local.jsonl", growing(2, "my-own-model")));
  expect(unpriced).toMatchObject({ code: 1, stderr: expect.stringContaining("No price is known for my-own-model") });
  const plain = await user.run("savings", user.save("chat.json", chat(2)));
  expect(plain).toMatchObject({ code: 1, stderr: expect.stringContaining("token usage") });
});

test("--last takes the newest log of this folder, whichever agent wrote it", async () => {
  const user = newUser();
  const none = await user.run("compact", "--last");
  expect(none).toMatchObject({ code: 1, stderr: expect.stringContaining(`no log for ${user.home}`) });

  function put(name, seconds, content) {
    mkdirSync(dirname(user.path(name)), { recursive: true });
    writeFileSync(user.path(name), content);
    utimesSync(user.path(name), seconds, seconds);
  }
  const rollout = (meta) =>
    jsonl([codex.record("session_meta", meta), ...codex.items([{ type: "message", role: "user", content: "Hi" }])]);
  put(`.claude/projects/${user.home.replace(/[^a-z\d]/gi, "-")}/old.jsonl`, 100, growing(1));
  put(".codex/sessions/2026/01/05/rollout-mine.jsonl", 200, rollout({ cwd: user.home }));
  put(
    ".codex/sessions/2026/01/05/rollout-helper.jsonl",
    300,
    rollout({ cwd: user.home, source: { subagent: "review" } }),
  );
  put(".codex/sessions/2026/01/06/rollout-elsewhere.jsonl", 400, rollout({ cwd: "/elsewhere" }));
  const { stdout, stderr } = await user.run("import", "--last", "--session", "s");
  expect(stderr).toContain("rollout-mine.jsonl");
  expect(stdout).toContain("Imported 1 message");
});
