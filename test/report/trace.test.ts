import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { htmlOf } from "../../src/hosts/report/html.ts";
import { fatesIn } from "../../src/hosts/report/page/fates.ts";
import { scaleFor } from "../../src/hosts/report/page/scale.ts";
import { trace } from "../../src/hosts/report/page/trace.ts";
import { speaker } from "../../src/hosts/report/page/wording.ts";
import { createEngine } from "../../src/index.ts";
import { compactedAgent, keptWords, prunedAgent, reportOf, workplace } from "./support.ts";

const item = (payload) => ({ type: "response_item", payload });
const said = (role, text) =>
  item({ type: "message", role, content: [{ type: role === "user" ? "input_text" : "output_text", text }] });
const exchange = (text, answer = "Right.") => [said("user", text), said("assistant", answer)];
const compacted = (message) => ({ type: "compacted", payload: { message } });
const counted = (tokens) => ({
  type: "event_msg",
  payload: { type: "token_count", info: { last_token_usage: { input_tokens: tokens, output_tokens: 1 } } },
});

async function reportOfLog(context, records, options = { importedAt: Date.now() }) {
  const { home } = workplace(context);
  const engine = await createEngine({ store: ":memory:", config: { workspace: home } });
  context.onTestFinished(() => engine.close());
  writeFileSync(join(home, "log.jsonl"), records.map((record) => JSON.stringify(record)).join("\n"));
  await engine.import(join(home, "log.jsonl"), { session: "s" });
  return reportOf({ engine, session: await engine.find("s") }, options);
}

const codexLog = (context, records, options) =>
  reportOfLog(context, [{ type: "session_meta", payload: { id: "s" } }, ...records.flat()], options);

function followed(report, typed) {
  const { presences, verdict } = trace(report, typed);
  return [[...presences.values()].join(" "), verdict];
}

describe("a search", () => {
  const log = [
    exchange("Yeah, let’s do it. The gate opens at nine."),
    exchange("Paint the shed green."),
    compacted("The gate opens at nine.\nYeah was said. Let's see who will do the rest of it."),
    exchange("Bring a ladder."),
    compacted("A ladder is needed."),
    exchange("Once more: paint the shed green."),
  ];

  test.for([
    ["yeah let's do it", "gone gone gone", "Left the view at compaction 1, after #4."],
    ["“gate opens at nine”", "checkpoint gone gone", "Left the view at compaction 2, after #6."],
    ["nine gate", "checkpoint gone gone", "Left the view at compaction 2, after #6."],
    ["a ladder", "unsaid checkpoint checkpoint", "Still in view, in the checkpoint."],
    ["bring a ladder", "unsaid gone gone", "Left the view at compaction 2, after #6."],
    ["the shed green", "gone gone message", "Still in view, in #7. It was out of view after compaction 2."],
    ["who will do", "checkpoint gone gone", "Left the view at compaction 2, after #6."],
    ["wheelbarrow", "", undefined],
  ])("follows %s through each compaction", async ([typed, ...expected], context) => {
    expect(followed(await codexLog(context, log), typed)).toEqual(expected);
  });

  test("tells the part of a pruned result that survived from the part that didn't", async (context) => {
    const report = await reportOf(await prunedAgent(context));
    expect(followed(report, "disk full")).toEqual(["gone", "Left the view at #7, when #5 was pruned."]);
    expect(followed(report, "all done")).toEqual(["message", "Still in view, in #5."]);
  });

  test("finds a harness's rules in the standing context", async (context) => {
    const report = await reportOf(await keptWords(context));
    expect(followed(report, "indent with tabs")[1]).toBe("Still in view, in the standing context.");
  });
});

test("a compaction with an encrypted summary is shown, and nothing is claimed of what it kept", async (context) => {
  const log = [exchange("Use port 8443."), counted(90_000), compacted(""), exchange("Go on."), counted(9_000)];
  const report = await codexLog(context, log);
  expect(report.compactions).toMatchObject([{ unreadable: true, through: 2, tokensBefore: 90_000, nextPrompt: 9_000 }]);
  expect(fatesIn(report, report.now)).toEqual(["summarised", "summarised", "kept", "kept"]);
  expect(followed(report, "port 8443")).toEqual(["unknown unknown", expect.stringContaining("Only the provider")]);

  const stored = await codexLog(context, log, {});
  expect(followed(stored, "port 8443")).toEqual(["unknown message", "Still in view, in #1."]);
});

test("takes colour codes out of output, also inside JSON, but not out of source code", async (context) => {
  const [red, source] = ["\x1b[1;31mFAIL\x1b[0m cart", String.raw`const RED = "\u001b[31m";`];
  const texts = [red, JSON.stringify({ output: red }), source];
  const { messages } = await reportOfLog(
    context,
    texts.map((content) => ({ role: "user", content })),
  );
  expect(messages.map(({ text }) => text)).toEqual(["FAIL cart", '{"output":"FAIL cart"}', source]);
});

test("tells a harness's notices from the user's words", async (context) => {
  const texts = [
    "<task-notification>\n<task-id>b1</task-id>\n</task-notification>",
    "[Request interrupted by user]",
    "<system-reminder>Be careful.</system-reminder>\nShip it.",
  ];
  const { messages } = await reportOfLog(
    context,
    texts.map((content) => ({ role: "user", content })),
  );
  expect(messages.map(speaker)).toEqual(["harness", "harness", "user"]);
  expect(messages[2].text.slice(messages[2].typedAt)).toBe("Ship it.");
});

test("a message that was never sent isn't called summarised", async (context) => {
  const report = await reportOfLog(context, [
    { role: "user", content: "Start." },
    { role: "assistant", content: [{ type: "text", text: "Half a thought" }], stopReason: "aborted", api: "a" },
  ]);
  expect(fatesIn(report, { ...report.now, through: 2 })).toEqual(["summarised", "unsent"]);
  expect(trace(report, "half a thought").verdict).toBe("It was never sent to the model.");
});

test("events at one message stand side by side on the chart", async (context) => {
  const agent = await compactedAgent(context);
  await agent.session.compact();
  await agent.session.undo();
  await agent.session.compact();
  const report = await reportOf(agent);
  const { x, right } = scaleFor(report, 1_000);
  const [[undone, last], undo] = [report.compactions.slice(-2), report.changes.at(-1)];
  const places = [x(undone.atSeq, undone.step), x(undo.seq, undo.step), x(last.atSeq, last.step)];
  expect(places).toEqual([right - 52, right - 26, right]);
  const curve = report.sizes.map(({ seq, step }) => x(seq, step));
  expect(curve).toEqual(curve.toSorted((a, b) => a - b));
  expect(curve).toEqual(expect.arrayContaining(places));
});

test("no recall handle reaches the page, from a checkpoint, a call or a pin", async (context) => {
  const agent = await keptWords(context);
  const [handle] = /rh_\w+/.exec((await agent.session.history()).at(-1).text);
  await agent.say(`open {"handle": "${handle}"}`);
  await agent.session.pin(`Use ${handle}.`);
  const report = await reportOf(agent);
  expect(report.now.checkpoint).toContain("rh_…");
  expect([...htmlOf(report)].join("")).not.toMatch(/rh_\w/);
});
