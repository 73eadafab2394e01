import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { builderFor } from "../support/conversations.ts";
import { codex, jsonl, newPath, read, readAll, TIME } from "./fixtures.ts";

const text = (text, rest) => ({ type: "text", text, ...rest });

describe("OpenCode's export", () => {
  const message = (id, role, parts, info) => ({ info: { id, role, time: { created: 5 }, ...info }, parts });
  const tool = (callID, state) => ({
    type: "tool",
    tool: "bash",
    callID,
    state: { input: { command: callID }, ...state },
  });
  const tokens = { input: 10, output: 3, reasoning: 2, cache: { read: 80, write: 10 } };
  const messages = [
    message("m1", "user", [text("Run the tests."), text("<file>notes</file>", { synthetic: true })]),
    message(
      "m2",
      "assistant",
      [
        { type: "step-start" },
        tool("good", { status: "completed", output: "3 passed" }),
        tool("bad", { status: "completed", output: "1 failed", metadata: { exit: 1 } }),
        tool("cut", { status: "running" }),
      ],
      { modelID: "claude-sonnet-4-6", tokens },
    ),
    message("m3", "user", [text("Go on.")]),
    message("m4", "assistant", [], { error: { name: "APIError" } }),
    message("m5", "user", [{ type: "compaction", tail_start_id: "m3" }]),
    message("m6", "assistant", [text("Tests ran.")], { summary: true }),
    message("m7", "user", [text("Undone.")]),
  ];

  it("has prompts, calls with their outcomes, usage and compactions, but not what was undone", async () => {
    const { transcript, readings, items } = await read(
      JSON.stringify({ info: { revert: { messageID: "m7" } }, messages }),
    );
    expect(transcript).toMatchObject({ source: "opencode", model: "claude-sonnet-4-6" });
    expect(readings).toMatchObject([
      { role: "user", parts: [{ text: "Run the tests." }], timestamp: 5 },
      { role: "user", injected: true },
      { role: "assistant", usage: { input: 100, output: 5, cacheRead: 80, cacheWrite: 10 } },
      {
        role: "tool",
        parts: [
          { callId: "good", text: "3 passed", isError: false },
          { callId: "bad", text: "1 failed", isError: true },
          { callId: "cut", isError: true },
        ],
      },
      { role: "user", parts: [{ text: "Go on." }] },
    ]);
    expect(items.at(-1)).toMatchObject({ type: "compaction", summary: "Tests ran.", through: 4 });
  });

  it("names the line of a damaged message", async () => {
    const body = JSON.stringify({ messages: [messages[0], { info: {} }] }).replace(',{"info":{}}', ',\n{"info":{}}');
    await expect(read(body)).rejects.toThrow(/line 2: an OpenCode message needs/);
  });
});

describe("Gemini CLI's chat", () => {
  const header = { sessionId: "s1", projectHash: "abc", startTime: TIME };
  const result = { functionResponse: { id: "c1", name: "run_shell_command", response: { output: "3 passed" } } };
  const call = { id: "c1", name: "run_shell_command", args: { command: "npm test" } };
  const prompt = { id: "1", type: "user", content: "Run the tests." };
  const tokens = { input: 100, output: 3, thoughts: 2, cached: 80 };
  const reply = { id: "2", type: "gemini", content: "", model: "gemini-2.5-pro", tokens };
  const answered = { ...reply, toolCalls: [{ ...call, result: [result] }] };
  const last = { id: "4", type: "gemini", content: "They pass." };
  const expected = [
    { role: "user", parts: [{ text: "Run the tests." }] },
    { role: "model", parts: [{ functionCall: call }] },
    { role: "user", parts: [result] },
    { role: "model", parts: [{ text: "They pass." }] },
  ];

  it("is read from one JSON file", async () => {
    const messages = [prompt, { id: "i", type: "info", content: "An update is out." }, answered, last];
    const { raws, readings } = await read(JSON.stringify({ ...header, messages }, null, 2));
    expect(raws).toEqual(expected);
    expect(readings[1]).toMatchObject({ model: "gemini-2.5-pro", usage: { input: 100, output: 5, cacheRead: 80 } });
  });

  it("is replayed from a journal, without what was rewound but with what the client trimmed", async () => {
    const { raws } = await read([
      header,
      { $set: { messages: [prompt] } },
      reply,
      { $set: { lastUpdated: TIME } },
      answered,
      { id: "3", type: "user", content: [result] },
      last,
      { $patch: { updates: [{ id: "3", content: "[collapsed]" }], removeIds: ["1"] } },
      { $set: { messages: [{ ...last, content: "Shortened." }] } },
      { id: "5", type: "user", content: "Taken back." },
      { $rewindTo: "5" },
    ]);
    expect(raws).toEqual(expected);
  });

  it("warns of a message whose type it doesn't know", async () => {
    const { warnings } = await read([header, prompt, { ...last, type: "model" }]);
    expect(warnings).toEqual([expect.stringContaining("line 3: messages of an unknown type")]);
  });

  it("has a compaction once, without the copies of what it kept", async () => {
    const again = { id: "5", type: "user", content: "Once more." };
    const { texts } = await read([
      header,
      prompt,
      last,
      again,
      { id: "6", type: "user", content: [{ text: "The tests ran." }] },
      { id: "7", type: "gemini", content: [{ text: "Got it. Thanks for the additional context!" }] },
      { ...again, id: "8" },
      { $patch: { removeIds: ["1", "4", "5"] } },
      { ...last, id: "9" },
    ]);
    expect(texts).toEqual(["Run the tests.", "They pass.", "Once more.", "The tests ran. <2", "They pass."]);
  });
});

it("reads the times and the model of Cline's history", async () => {
  const { transcript, readings } = await read(
    JSON.stringify([
      { role: "user", content: [text("<task>\nFix it.\n</task>")], ts: 5 },
      { role: "assistant", content: [text("Done.")], ts: 6, modelInfo: { modelId: "claude-sonnet-4-6" } },
    ]),
  );
  expect(transcript.model).toBe("claude-sonnet-4-6");
  expect(readings.map(({ timestamp }) => timestamp)).toEqual([5, 6]);
});

describe("a Codex log", () => {
  const build = builderFor("openai-responses");
  const turn = (words) => codex.items([...build.user(words), ...build.assistant("Done.")]);
  const numbered = (from, records) => jsonl(records.map((record, index) => ({ ...record, ordinal: from + index })));
  const history_base = { thread_id: "parent-id", end_ordinal_exclusive: 3 };
  const fork = numbered(3, [codex.record("session_meta", { id: "child-id", history_base }), ...turn("In the fork.")]);
  const parent = numbered(0, [codex.start, ...turn("Before the fork."), ...turn("After the fork.")]);

  /** A zstd frame of one block that is stored as it is. */
  function zstd(content) {
    const frame = Buffer.concat([Buffer.from("28b52ffd0050000000", "hex"), Buffer.from(content)]);
    frame.writeUIntLE((Buffer.byteLength(content) << 3) | 1, 6, 3);
    return frame;
  }

  function saveAll(files) {
    const home = dirname(newPath());
    return Object.entries(files).map(([name, content]) => {
      mkdirSync(dirname(join(home, name)), { recursive: true });
      writeFileSync(join(home, name), content);
      return join(home, name);
    });
  }

  it("of a fork begins with its parent's, which may be archived and compressed", async () => {
    const [path] = saveAll({
      "sessions/2026/01/05/rollout-child-id.jsonl": fork,
      "archived_sessions/rollout-parent-id.jsonl.zst": zstd(parent),
    });
    expect(await readAll(path)).toMatchObject({
      texts: ["Before the fork.", "Done.", "In the fork.", "Done."],
      warnings: [],
    });
  });

  it("names a parent that is missing", async () => {
    expect(await read(fork)).toMatchObject({
      texts: ["In the fork.", "Done."],
      warnings: [expect.stringContaining("thread parent-id, which is missing")],
    });
  });

  it("that was compressed and then cut short is refused", async () => {
    await expect(read(zstd(parent).subarray(0, 200))).rejects.toThrow("zstd file is damaged or cut short");
  });
});

it.each([
  ["an app's event list", JSON.stringify([{ ts: 1, type: "say", say: "text", text: "Hi" }])],
  ["a chat export", JSON.stringify({ messages: [{ author: "me", body: "Hi" }] })],
  ["lines with roles and other fields", jsonl([{ role: "user", parts: "Hi" }])],
  ["a list on each line", "[1, 2]\n[3, 4]\n"],
  ["another agent's records", jsonl([{ type: "user", uuid: "1", message: { role: "user", parts: [{ text: "Hi" }] } }])],
])("calls %s unsupported, not damaged", async (_, content) => {
  const { message } = await read(content).catch((error) => error);
  expect(message).toContain("unsupported");
  expect(message).not.toMatch(/repair|damaged/i);
});
