import { describe, expect, it, onTestFinished } from "vitest";
import { DEFAULT_CONFIG } from "../../src/config/defaults.ts";
import { buildReport } from "../../src/hosts/report/build-report.ts";
import { createEngine } from "../../src/index.ts";
import { compactTranscript } from "../../src/session/one-off/compact.ts";
import { openTranscript } from "../../src/transcripts/open.ts";
import { hasSharedData, sharedPath } from "../support/shared-data.ts";
import { codex, piLog, save } from "../transcripts/fixtures.ts";
import { SAMPLES } from "./samples.ts";

const SYSTEM = 8_000;
const text = (value) => ({ type: "text", text: value });
const countOf = (value) => Math.round(value.length / 4.5);
const near = (expected, share = 0.05) =>
  expect.toSatisfy((tokens) => Math.abs(tokens / expected - 1) <= share, `within ${share} of ${expected}`);

/** Providers whose counts are far from what the messages show, each for another reason. */
const PROVIDERS = {
  "a costly tokenizer": { scale: 2.1 },
  "reasoning of which only a summary is logged": { reasoning: 2_500 },
  "screenshots that cost more than guessed": { image: 4_500 },
};

/** A pi log of one long task. It compacts after the steps in `compactAfter`, and keeps two. */
function recordedLog({ scale = 1, reasoning = 0, image = 0 }, { steps = 36, compactAfter = [] } = {}) {
  const entries = [{ type: "message", message: { role: "user", content: "Fix the pump." } }];
  const compactions = [];
  const stepTokens = [];
  let size = SYSTEM;
  let uncompacted = SYSTEM;
  for (let step = 1; step <= steps; step++) {
    const id = `call${step}`;
    const usage = { input: size, output: 30 + reasoning, cacheRead: 0, cacheWrite: 0 };
    const thinking = reasoning ? [{ type: "thinking", thinking: "Reading on.", thinkingSignature: "sealed" }] : [];
    const content = [...thinking, { type: "toolCall", id, name: "read", arguments: { path: `${step}.md` } }];
    const output = SAMPLES.english.repeat(12);
    const shown = [text(output), ...(image ? [{ type: "image", data: "AAAA", mimeType: "image/png" }] : [])];
    entries.push(
      { type: "message", message: { role: "assistant", model: "gpt-5", content, usage, stopReason: "toolUse" } },
      { type: "message", message: { role: "toolResult", toolCallId: id, toolName: "read", content: shown } },
    );
    stepTokens.push(usage.output + Math.round(scale * countOf(output)) + image);
    size += stepTokens.at(-1);
    uncompacted += stepTokens.at(-1);
    if (!compactAfter.includes(step)) continue;
    const firstKeptEntryId = `e${entries.length - 3}`;
    entries.push({ type: "compaction", summary: "The pump was looked at.", firstKeptEntryId, tokensBefore: size });
    const before = size;
    size = SYSTEM + 40 + stepTokens.at(-1) + stepTokens.at(-2);
    compactions.push({ before, after: size });
  }
  return { path: save(piLog(entries)), size, uncompacted, compactions };
}

async function imported(path) {
  const engine = await createEngine({ store: ":memory:", config: {} });
  onTestFinished(() => engine.close());
  await engine.import(path, { session: "s" });
  return engine.find("s");
}

const inspect = (session) => buildReport(session, { config: DEFAULT_CONFIG, title: "" });
const compactFile = async (path, options = {}) =>
  compactTranscript(await openTranscript(path), DEFAULT_CONFIG, options);

/** The context's size, after checking that `status`, `inspect` and a previewed compaction all give it. */
async function agreedSize(session) {
  const { tokens, window } = await session.status();
  const report = await inspect(session);
  expect({ tokens: report.sizes.at(-1).tokens, window: report.window.tokens }).toEqual({ tokens, window });
  const preview = await session.preview();
  if (preview.compacted) expect(preview.tokensBefore).toBe(tokens);
  return tokens;
}

describe.each(Object.entries(PROVIDERS))("a log with %s", (_, provider) => {
  it("has the size that it counted, stored or as a file, and again after a compaction is undone", async () => {
    const { path, size } = recordedLog(provider);
    const session = await imported(path);
    const tokens = await agreedSize(session);
    expect(tokens).toEqual(near(size));
    const once = await compactFile(path);
    const stored = await session.compact();
    expect([once.tokensBefore, stored.tokensBefore]).toEqual([tokens, tokens]);
    expect(once.tokensAfter).toEqual(near(stored.tokensAfter));
    expect(await agreedSize(session)).toBe(stored.tokensAfter);
    await session.undo();
    expect(await agreedSize(session)).toEqual(near(tokens, 0.01));
    await session.restore(1);
    expect(await agreedSize(session)).toBe(stored.tokensAfter);
  });

  it.each([[[]], [[20]], [[34]]])(
    "has no more system prompt than its first call, compacted after %j",
    async (compactAfter) => {
      const { path } = recordedLog(provider, { compactAfter });
      const warnings = [];
      const onProgress = (progress) => warnings.push(progress);
      const { tokensAfter, summary } = await compactFile(path, { window: 40_000, onProgress });
      expect(warnings).toEqual([]);
      expect(tokensAfter).toBeGreaterThan(0.8 * SYSTEM);
      expect(tokensAfter).toBeLessThan(1.5 * SYSTEM + 3 * countOf(summary));
    },
  );

  it("keeps to its counts through its own compactions, an undo, a restore and a branch", async () => {
    const { path, size, uncompacted, compactions } = recordedLog(provider, { compactAfter: [14, 28] });
    const session = await imported(path);
    const history = await session.history();
    expect(history).toMatchObject(
      compactions.map(({ before, after }) => ({ tokensBefore: before, tokensAfter: near(after) })),
    );
    expect(await agreedSize(session)).toEqual(near(size));
    expect((await compactFile(path)).tokensBefore).toEqual(near(await agreedSize(session), 0.01));
    expect(await agreedSize(await session.branch("b", 1))).toEqual(near(history[0].tokensAfter, 0.01));

    await session.undo();
    expect(await agreedSize(session)).toEqual(near(size + compactions[1].before - compactions[1].after));
    await session.undo();
    expect(await agreedSize(session)).toEqual(near(uncompacted));
    await session.restore(2);
    expect(await agreedSize(session)).toEqual(near(size));
  });
});

describe("the window that a log records", () => {
  const count = codex.count(9_000);
  const turn = [
    codex.request,
    ...codex.items([
      { type: "message", role: "user", content: [{ type: "input_text", text: "Fix the pump." }] },
      { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] },
    ]),
    codex.record("event_msg", { ...count.payload, info: { ...count.payload.info, model_context_window: 121_600 } }),
  ];

  it("is used by status, inspect and compact, also behind a checkpoint", async () => {
    const path = save([codex.start, ...turn, codex.record("compacted", { message: "The pump works." })]);
    const session = await imported(path);
    expect(await session.status()).toMatchObject({ window: 121_600, threshold: 101_600 });
    expect((await inspect(session)).window).toEqual({ tokens: 121_600, source: "log" });
    expect((await compactFile(path)).window).toBe(121_600);
  });

  it("gives way to a window or a model that the caller names", async () => {
    const path = save([codex.start, ...turn]);
    const session = await imported(path);
    expect((await session.status({ window: 50_000 })).window).toBe(50_000);
    expect((await session.status({ model: "claude-opus-4-5" })).window).toBe(200_000);
    expect((await compactFile(path, { window: 50_000 })).window).toBe(50_000);
  });
});

it("status gives the threshold that the last request's output cap gave", async () => {
  const engine = await createEngine({ store: ":memory:", config: {} });
  onTestFinished(() => engine.close());
  const session = await engine.session("s", { format: "openai-chat" });
  const call = async () => ({ messages: [{ role: "assistant", content: "Hello." }], usage: { input: 900, output: 3 } });
  await session.turn({ add: [{ role: "user", content: "Hi." }], window: 200_000, maxOutputTokens: 64_000, call });
  const [{ threshold }] = await session.calls();
  expect(threshold).toBeLessThan(136_000);
  expect((await session.status()).threshold).toBe(threshold);
});

describe.skipIf(!hasSharedData())("a real log", () => {
  it.each(["pi-refactor.jsonl", "pi-large.jsonl", "claude-code-long.jsonl", "codex-short.jsonl"])(
    "%s has one size, which is what it counted",
    async (name) => {
      const path = sharedPath("transcripts", name);
      const session = await imported(path);
      const counted = [];
      for await (const message of session.messages()) if (message.usage?.input) counted.push(message);
      const tokens = await agreedSize(session);
      const { input, output } = counted.at(-1).usage;
      // This log ends with a long shell output that no call has counted.
      const uncounted = name === "pi-refactor.jsonl" ? 30_000 : 0;
      expect(tokens).toEqual(near(input + output + uncounted));
      expect((await compactFile(path)).tokensBefore).toEqual(near(tokens, 0.01));

      for (const { number, atSeq, tokensAfter } of await session.history()) {
        expect(tokensAfter).toEqual(near(counted.find(({ seq }) => seq > atSeq).usage.input));
        // The view leaves out signed thinking that the log kept across its compaction.
        expect(await agreedSize(await session.branch(`at-${number}`, number))).toEqual(near(tokensAfter, 0.02));
      }
      const { tokensAfter } = await session.compact();
      expect(await agreedSize(session)).toBe(tokensAfter);
      await session.undo();
      expect(await agreedSize(session)).toEqual(near(tokens, 0.01));
    },
  );
});
