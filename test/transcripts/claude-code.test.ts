import { describe, expect, it } from "vitest";
import { claude, claudeLog, read, TIME } from "./fixtures.ts";

const { user, say, call, result, boundary } = claude;
const textsOf = async (records) => (await read(claudeLog(records))).texts;

describe("a Claude Code log", () => {
  it("merges the lines of a reply, and the results of its parallel calls from every fork", async () => {
    const { transcript, items, texts } = await read([
      { type: "queue-operation", content: [{ type: "image", source: {} }] },
      ...claudeLog([
        user("go"),
        say("m1", "\n"),
        call("m1", "a"),
        call("m1", "b", {}, 40),
        result("b"),
        result("a", { parentUuid: "u3" }),
        say("m2", "ok"),
      ]),
    ]);
    expect(transcript).toMatchObject({
      source: "claude-code",
      format: "anthropic",
      model: "claude-opus-4-5",
      warnings: [],
    });
    expect(texts).toEqual(["go", "[call a]\n\n[call b]\n", "a done\nb done", "ok"]);
    expect(Object.keys(items[1].raw)).toEqual(["role", "content"]);
    expect(items[1].envelope).toEqual({
      harness: "claude-code",
      timestamp: Date.parse(TIME),
      model: "claude-opus-4-5",
      usage: { input: 100, output: 40, cacheRead: 95 },
    });
  });

  it("merges a reply whose results arrive between its lines, or ahead of them", async () => {
    const expected = ["go", "[call a]\n\n[call b]\n", "a done\nb done"];
    const log = claudeLog([user("go"), call("m1", "a"), result("a"), call("m1", "b"), result("b")]);
    expect((await read(log)).texts).toEqual(expected);
    expect((await read([log[0], log[2], log[1], log[3], log[4]])).texts).toEqual(expected);
  });

  it("leaves out rewound turns, sidechains, API errors and lines written twice", async () => {
    const log = claudeLog([
      user("a"),
      say("m1", "b"),
      user("rewound"),
      user("c", { parentUuid: "u2" }),
      say("m2", "API Error", { isApiErrorMessage: true }),
      user("d"),
      user("subagent", { isSidechain: true, parentUuid: null }),
    ]);
    expect((await read([...log, log[0]])).texts).toEqual(["a", "b", "c", "d"]);
  });

  it("reads a subagent's own file", async () => {
    expect(await textsOf([user("a", { isSidechain: true }), say("m1", "b", { isSidechain: true })])).toEqual([
      "a",
      "b",
    ]);
  });

  it.each([
    ["a link", boundary("u3"), 3],
    ["a broken link", boundary("gone"), 3],
    ["kept messages", boundary("u3", { preservedSegment: { headUuid: "u3" } }), 2],
  ])("crosses a compact boundary with %s", async (_, record, through) => {
    const { texts, items } = await read(
      claudeLog([user("a"), say("m1", "b"), user("c"), record, user("S", { isCompactSummary: true }), user("d")]),
    );
    expect(texts).toEqual(["a", "b", "c", `S <${through}`, "d"]);
    expect(items[3].tokensBefore).toBe(900);
  });

  it("keeps as a message the summary of what another file holds", async () => {
    const { readings, texts } = await read(
      claudeLog([boundary("elsewhere"), user("S", { isCompactSummary: true }), user("a")]),
    );
    expect([texts, readings[0].injected]).toEqual([["S", "a"], true]);
  });

  it("answers an abandoned call, drops a stray result and leaves the last call pending", async () => {
    const { texts, warnings } = await read(
      claudeLog([user("go"), call("m1", "a"), user("stop"), result("z"), call("m2", "b")]),
    );
    expect(texts).toEqual([
      "go",
      "[call a]\n",
      "[failed]\n[No result was recorded for this call.]",
      "stop",
      "[call b]\n",
    ]);
    expect(warnings).toEqual([expect.stringContaining("line 4: this tool result answers no call")]);
  });

  it("loses nothing to a missing parent or a loop", async () => {
    expect(await textsOf([user("a"), say("m1", "b", { parentUuid: "gone" }), user("c")])).toEqual(["a", "b", "c"]);
    expect(await textsOf([user("a"), say("m1", "b", { parentUuid: "u3" }), user("c")])).toEqual(["a", "b", "c"]);
  });

  const queued = (rest) => ({
    type: "attachment",
    attachment: { type: "queued_command", prompt: "also this", ...rest },
  });
  const blocks = (...texts) => texts.map((text) => ({ type: "text", text }));

  it.each([
    [user("skill text", { isMeta: true }), true],
    [user("<command-name>/exit</command-name>\n<command-args></command-args>"), true],
    [user("<local-command-stdout>Bye</local-command-stdout>"), true],
    [user(blocks("[Request interrupted by user for tool use]")), true],
    [user("done", { origin: { kind: "task-notification" } }), true],
    [queued({ commandMode: "task-notification" }), true],
    [queued({ commandMode: "prompt", origin: { kind: "human" } }), undefined],
    [user("<command-name>/fix</command-name>\n<command-args>never touch main</command-args>"), undefined],
    [user(blocks("<ide_opened_file>a.ts</ide_opened_file>", "fix it")), undefined],
    [user("<div>why is this red?</div>"), undefined],
  ])("tells the harness's words from the user's in %j", async (record, injected) => {
    const { readings } = await read(claudeLog([user("go"), record]));
    expect([readings[1].role, readings[1].injected]).toEqual(["user", injected]);
  });
});
