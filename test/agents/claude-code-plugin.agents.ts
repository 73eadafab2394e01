import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { isSummaryRequest, SUMMARY_MARKER, summarizers } from "../support/provider/summaries.ts";
import { addClaudeCode, claudeCode } from "./support/claude-code.ts";
import { type Agent, CHAT_RULE, DETAIL, expectPromises, runLongTask, startAgent } from "./support/long-task.ts";

const withPlugin: Agent = {
  ...claudeCode,
  provider: { window: 100_000 },
  chapters: 70,
  thinks: true,
  async setUp(sandbox) {
    addClaudeCode(sandbox);
    // The least that it takes. It then compacts at 67,000 tokens.
    sandbox.env.CLAUDE_CODE_AUTO_COMPACT_WINDOW = "100000";
    expect(await sandbox.run("throughline", "install", "claude-code")).toContain("active");
  },
  leave: (sandbox) => sandbox.run("throughline", "uninstall", "claude-code"),
  recall: (query) => ({ name: "recall_search", input: { query } }),
};

test("Claude Code keeps every promise with the plugin", async () => {
  expectPromises(await runLongTask(withPlugin));
});

const PLUGIN = ".claude/skills/throughline";
const SKILL = "Right-align every number.";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const STREAMED = ["--output-format", "stream-json", "--verbose"];
const recallLantern = () => withPlugin.recall("spare lantern");
const refusals = ({ invalid }) => invalid.map(({ reason }) => reason);
const isBuiltInSummary = ({ lastUserText }) => /create a detailed summary/i.test(lastUserText);

/** One Claude Code that stays open. `type` sends it a line and returns all that it printed up to the next result. */
function openClaude(sandbox) {
  const [, , , ...options] = claudeCode.command("", {});
  const child = sandbox.spawn(["claude", "--print", "--input-format", "stream-json", ...STREAMED, ...options]);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function result() {
    for (let printed = ""; ; ) {
      const { value } = await lines.next();
      printed += value;
      if (JSON.parse(value).type === "result") return printed;
    }
  }
  function type(content) {
    child.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`);
    return result();
  }
  const interrupt = () =>
    child.stdin.write(
      `${JSON.stringify({ type: "control_request", request_id: "1", request: { subtype: "interrupt" } })}\n`,
    );
  return { type, result, interrupt, close: () => once(child.stdin.end() && child, "exit") };
}

test("a user pins, compacts with a slow model, sees the status and undoes", async () => {
  const { sandbox, model, provider, reads } = await startAgent(withPlugin);
  // Longer than a hook may take by itself.
  provider.respond = (request) =>
    isSummaryRequest(request) ? sleep(12_000, summarizers.good(request)) : model.respond(request);
  const claude = openClaude(sandbox);
  model.steps = reads.slice(0, 3).map((read) => (request) => ({ thinking: "Next.", toolCalls: [read(request)] }));
  await claude.type(`Read three chapters. ${CHAT_RULE}`);
  expect(await claude.type("/throughline pin Tea is at five.")).toContain("Tea is at five.");
  await claude.type("/compact the stairs");
  const [summary, ...others] = provider.requests.filter(isSummaryRequest);
  expect(others).toEqual([]);
  expect(summary.lastUserText).toContain("the stairs");
  expect(summary.cachedTokens / summary.tokens).toBeGreaterThan(0.8);
  expect(await claude.type("/throughline")).toContain("Compactions: 1");

  await claude.type("Go on.");
  for (const kept of [SUMMARY_MARKER, CHAT_RULE, "Tea is at five."]) expect(model.turns.at(-1).text).toContain(kept);
  for (const gone of [DETAIL, "Compactions: 1"]) expect(model.turns.at(-1).text).not.toContain(gone);

  await claude.type("/throughline undo");
  await claude.result();
  await claude.type("And now?");
  const { text } = model.turns.at(-1);
  expect(text).not.toContain(SUMMARY_MARKER);
  for (const back of [DETAIL, "Go on.", CHAT_RULE, "three spaces"]) expect(text.split(back), back).toHaveLength(2);
  await claude.close();
  expect(provider.requests.filter(isBuiltInSummary)).toEqual([]);
  expect(refusals(provider)).toEqual([]);
  expect(await sandbox.sessions()).toHaveLength(1);
});

test("a session that Claude Code doesn't save can be recalled, and isn't stored", async () => {
  const { sandbox, model, reads } = await startAgent(withPlugin);
  model.steps = [(request) => ({ toolCalls: [reads[0](request)] }), () => ({ toolCalls: [recallLantern()] })];
  await sandbox.run(...claudeCode.command("Read a chapter.", {}), "--no-session-persistence");
  expect(model.turns.at(-1).messages.at(-1).text).toContain(DETAIL);
  expect(await sandbox.sessions()).toEqual([]);
});

test("an interrupted compaction changes nothing", async () => {
  const { sandbox, model, provider, reads } = await startAgent(withPlugin);
  const claude = openClaude(sandbox);
  provider.respond = (request) =>
    isSummaryRequest(request) ? claude.interrupt() && { hang: true } : model.respond(request);
  model.steps = [(request) => ({ toolCalls: [reads[0](request)] })];
  await claude.type("Read a chapter.");
  await claude.type("/compact");
  expect(await claude.type("/throughline")).toContain("Compactions: 0");
  await claude.type("Go on.");
  expect(model.turns.at(-1).text).toContain(DETAIL);
  expect(provider.requests.filter(isSummaryRequest).map(({ outcome }) => outcome)).toEqual(["aborted"]);
  expect(provider.requests.filter(isBuiltInSummary)).toEqual([]);
  await claude.close();
});

test("an invoked skill, a loaded tool and a recent image outlast a compaction", async () => {
  // The loopback provider takes a newly loaded tool for a change of prefix, and would refuse earlier thinking.
  const { sandbox, model, provider, say, reads } = await startAgent({ ...withPlugin, thinks: false });
  sandbox.env.ENABLE_TOOL_SEARCH = "true";
  sandbox.write(".claude/skills/tables/SKILL.md", `---\nname: tables\ndescription: Lays tables out\n---\n${SKILL}\n`);
  await sandbox.run("node", "-e", `fs.writeFileSync("dot.png", Buffer.from("${PIXEL}", "base64"))`);
  await say("Read on.", [
    () => ({ name: "Skill", input: { skill: "tables" } }),
    () => ({ name: "ToolSearch", input: { query: "select:NotebookEdit" } }),
    ...reads.slice(0, 22),
    () => ({ name: "Read", input: { file_path: join(sandbox.project, "dot.png") } }),
    ...reads.slice(22, 30),
  ]);
  const last = model.turns.at(-1);
  expect(last.text).toContain(SUMMARY_MARKER);
  for (const { text } of model.turns.slice(1)) expect(text.split(SKILL)).toHaveLength(2);
  expect(last.rawBody.includes('"type":"image"')).toBe(true);
  expect(last.tools).toContain("NotebookEdit");
  expect(refusals(provider)).toEqual([]);
});

test("a request keeps its image for as long as it is being worked on", async () => {
  const { sandbox, model, provider, reads } = await startAgent(withPlugin);
  const claude = openClaude(sandbox);
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } };
  model.steps = reads.slice(0, 60).map((read) => (request) => ({ toolCalls: [read(request)] }));
  await claude.type([{ type: "text", text: "Find the chapter with this picture." }, image]);
  await claude.close();
  for (const { rawBody } of model.turns) expect(rawBody.split('"type":"image"')).toHaveLength(2);
  const [session] = await sandbox.sessions();
  expect(session.compactions).toBeGreaterThan(1);
  expect(session.messages).toBe(2 * model.turns.length);
  expect(refusals(provider)).toEqual([]);
});

test("a sub-agent is compacted from its own cache, in a session of its own", async () => {
  const { sandbox, model, provider, say, reads } = await startAgent(withPlugin);
  const input = {
    description: "Read",
    prompt: `Read on. ${CHAT_RULE}`,
    subagent_type: "general-purpose",
    run_in_background: false,
  };
  await say("Have an agent read.", [() => ({ name: "Agent", input }), ...reads.slice(0, 34), recallLantern]);
  const [asked, answered, parent] = model.turns.slice(-3);
  for (const kept of [SUMMARY_MARKER, CHAT_RULE]) expect(asked.text).toContain(kept);
  expect(asked.text).not.toContain(DETAIL);
  expect(answered.text).toContain(DETAIL);
  expect(parent.text).not.toContain(SUMMARY_MARKER);
  const [summary] = provider.requests.filter(isSummaryRequest);
  expect(summary.cachedTokens / summary.tokens).toBeGreaterThan(0.8);
  expect(model.waitedFor).toEqual([]);
  expect(refusals(provider)).toEqual([]);
  expect((await sandbox.sessions()).map(({ compactions }) => compactions).sort()).toEqual([0, 1]);
});

test("compacts straight after a resume, and a fork recalls what its parent compacted", async () => {
  const { sandbox, model, say, reads } = await startAgent(withPlugin);
  await say("Read two chapters.", reads.slice(0, 2));
  await say("/compact");
  model.steps = [() => ({ toolCalls: [recallLantern()] })];
  await sandbox.run(...claudeCode.command("Where is the lantern?", { resume: true }), "--fork-session");
  expect(model.turns.at(-2).text).toContain(SUMMARY_MARKER);
  expect(model.turns.at(-2).text).not.toContain(DETAIL);
  expect(model.turns.at(-1).text).toContain(DETAIL);
  expect(await sandbox.sessions()).toHaveLength(2);
});

test("with automatic compaction off no summary is prepared, and under `run` the plugin stands aside", async () => {
  const { sandbox, model, provider, say, reads } = await startAgent(withPlugin);
  sandbox.env.DISABLE_AUTO_COMPACT = "1";
  await say("Read on.", reads.slice(0, 26));
  expect(provider.requests.filter(isSummaryRequest)).toEqual([]);

  await sandbox.run("throughline", "run", "--", ...claudeCode.command("Hello.", {}));
  expect(model.turns.at(-1).tools).not.toContain("recall_search");
  expect((await sandbox.sessions()).map(({ owner }) => owner).sort()).toEqual(["", "local"]);
});

const FAULTS = {
  "the store can't be opened": [
    (sandbox) => sandbox.write(".local/share/throughline/sessions.sqlite", "This is not a database."),
    /Throughline failed, so Claude Code compacts by itself[^"]*sessions\.sqlite/,
  ],
  "the client loads no function hooks": [
    (sandbox) => {
      const { hooks } = JSON.parse(readFileSync(join(sandbox.home, PLUGIN, "hooks/hooks.json"), "utf8"));
      sandbox.write(`${PLUGIN}/hooks/hooks.json`, { hooks });
    },
    /compacting by itself, without Throughline/,
  ],
};

test.each(Object.entries(FAULTS))(
  "if %s, the built-in compaction runs and the user is told",
  async (_, [cause, notice]) => {
    const { sandbox, model, provider, say, reads } = await startAgent({ ...withPlugin, thinks: false });
    provider.respond = (request) =>
      isBuiltInSummary(request) ? "<summary>Two chapters were read by candlelight.</summary>" : model.respond(request);
    cause(sandbox);
    await say("Read two chapters.", reads.slice(0, 2));
    expect(await sandbox.run(...claudeCode.command("/compact", { resume: true }), ...STREAMED)).toMatch(notice);
    expect((await sandbox.attempt(["throughline", "doctor"])).code).toBe(1);

    // Once it is mended, Throughline goes on from the built-in summary.
    await sandbox.run("rm", "-rf", join(sandbox.home, ".local/share/throughline"));
    await sandbox.run("throughline", "install", "claude-code");
    await say("Read two more.", reads.slice(2, 4));
    expect(model.turns.at(-1).text).toContain("candlelight");
    await say("/compact");
    expect(provider.requests.findLast(isSummaryRequest).text).toContain("candlelight");
    expect(provider.requests.filter(isBuiltInSummary)).toHaveLength(1);
  },
);
