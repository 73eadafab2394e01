import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isSummaryRequest, SUMMARY_MARKER } from "../support/provider/summaries.ts";
import { type Agent, CHAT_RULE, DETAIL, expectPromises, runLongTask, startAgent } from "./support/long-task.ts";
import { addPi, pi } from "./support/pi.ts";

const WINDOW = 32_000;
const STORE = ".local/share/throughline/sessions.sqlite";

const withExtension = (model = {}): Agent => ({
  ...pi,
  provider: { window: WINDOW },
  chapters: 30,
  thinks: true,
  async setUp(sandbox) {
    addPi(sandbox, { window: WINDOW, ...model });
    expect(await sandbox.run("throughline", "install", "pi")).toContain("active");
  },
  leave: (sandbox) => sandbox.run("throughline", "uninstall", "pi"),
  recall: (query) => ({ name: "recall_search", input: { query } }),
});

/** Without a terminal, the extension answers on standard error. */
const command = async (sandbox, line) => (await sandbox.attempt(pi.command(line, { resume: true }))).stderr;
const isBuiltInSummary = ({ tools, system }) => tools.length === 0 && /summarization assistant/.test(system);

test.each([
  // As pi's own catalog describes the Claude models that bind their thinking.
  { api: "anthropic-messages", compat: { supportsMidConvoEffort: true } },
  { api: "openai-responses" },
])("pi keeps every promise with the extension, over $api", async (model) => {
  const task = await runLongTask(withExtension(model));
  expectPromises(task);
  expect(task.provider.requests.filter(isBuiltInSummary)).toEqual([]);
});

test("a user pins, compacts, sees the status and undoes, beside another extension's changes", async () => {
  const { sandbox, model, provider, say, reads } = await startAgent(withExtension());
  const note = `{ role: "user", content: "Mind the step.", timestamp: 1 }`;
  const other = `export default (pi) => pi.on("context", ({ messages }) => ({ messages: [${note}, ...messages] }));`;
  sandbox.write(".pi/agent/extensions/a-note.js", other);
  await say(`Read three chapters. ${CHAT_RULE}`, reads.slice(0, 3));
  expect(await command(sandbox, "/throughline pin Tea is at five.")).toContain("Tea is at five.");
  await command(sandbox, "/throughline compact");
  expect(await command(sandbox, "/throughline")).toContain("Compactions: 1");
  await say("Go on.");
  for (const kept of [SUMMARY_MARKER, CHAT_RULE, "Tea is at five."]) expect(model.turns.at(-1).text).toContain(kept);
  expect(model.turns.at(-1).text).not.toContain(DETAIL);

  await command(sandbox, "/throughline undo");
  await say("And now?");
  expect(model.turns.at(-1).text).not.toContain(SUMMARY_MARKER);
  expect(model.turns.at(-1).text).toContain(DETAIL);
  for (const { text } of model.turns) expect(text.split("Mind the step.")).toHaveLength(2);
  // A summary straight after a restart lacks the note, so it is refused and then asked for in plain text.
  expect(model.turns).toHaveLength(6);
  expect(provider.invalid.filter((request) => !isSummaryRequest(request))).toEqual([]);
});

test("pi's own /compact makes a checkpoint", async () => {
  const { sandbox, model, provider, say, reads } = await startAgent({
    ...withExtension({ window: 200_000 }),
    provider: { window: 200_000 },
  });
  await say("Read on.", reads.slice(0, 14));
  const rpc = sandbox.spawn(["pi", "--model", "local/test-model:low", "--continue", "--mode", "rpc"]);
  let printed = "";
  rpc.stdout.on("data", (text) => (printed += text));
  rpc.stdin.write(`${JSON.stringify({ type: "compact", customInstructions: "the stairs" })}\n`);
  await expect.poll(() => printed, { timeout: 120_000 }).toMatch(/"command":"compact","success":true/);
  rpc.stdin.end();
  const [summary] = provider.requests.filter(isSummaryRequest);
  expect(summary.lastUserText).toContain("the stairs");
  expect(summary.cachedTokens / summary.tokens).toBeGreaterThan(0.8);

  await sandbox.run("throughline", "uninstall", "pi");
  await say("Go on.");
  expect(model.turns.at(-1).text).toContain(SUMMARY_MARKER);
  expect(model.turns.at(-1).text).not.toContain(DETAIL);
});

test("a turn goes on when the window is smaller than pi believes", async () => {
  const { model, provider, say, reads } = await startAgent(withExtension({ window: 200_000 }));
  expect(await say(`Read on. ${CHAT_RULE}`, reads.slice(0, 22))).toBe("Finished.");
  expect(model.steps).toEqual([]);
  expect(provider.requests.filter(({ outcome }) => outcome === "overflow")).toHaveLength(1);
  expect(provider.invalid.map(({ reason }) => reason)).toEqual([]);
  expect(provider.requests.filter(isBuiltInSummary)).toEqual([]);
  for (const kept of [SUMMARY_MARKER, CHAT_RULE]) expect(model.turns.at(-1).text).toContain(kept);
});

test("with a broken store pi compacts by itself and says so, and Throughline later goes on from there", async () => {
  const agent = { ...withExtension({ window: 48_000 }), provider: { window: 48_000 }, thinks: false };
  const { sandbox, model, provider, say, reads } = await startAgent(agent);
  provider.respond = (request) => (isBuiltInSummary(request) ? "They read by candlelight." : model.respond(request));
  sandbox.write(STORE, "This is not a database.");
  await say("Read on.", reads.slice(0, 17));
  expect(await command(sandbox, "Go on.")).toMatch(
    /^Throughline failed, so pi compacts by itself: [^\n]*sessions\.sqlite[^\n]*\n$/,
  );
  expect(model.turns.at(-1).text).toContain("candlelight");

  await sandbox.run("rm", join(sandbox.home, STORE));
  await say("Where is the lantern?", [() => agent.recall("spare lantern")]);
  expect(model.turns.at(-2).text.split("candlelight").length).toBeGreaterThan(1);
  expect(model.turns.at(-2).text).not.toContain(DETAIL);
  expect(model.turns.at(-1).text).toContain(DETAIL);
});

test("pi starts, and says why it is on its own, once the package has gone", async () => {
  const { sandbox } = await startAgent(withExtension());
  const loader = ".pi/agent/extensions/throughline/index.js";
  sandbox.write(loader, readFileSync(join(sandbox.home, loader), "utf8").replace("/dist/", "/gone/"));
  const { stdout, stderr } = await sandbox.attempt(pi.command("Hello.", {}));
  expect(stdout).toContain("Finished.");
  expect(stderr).toContain("Throughline didn't load");
});

test("a session that pi doesn't save isn't stored", async () => {
  const { sandbox } = await startAgent(withExtension());
  expect(await sandbox.run(...pi.command("Hello.", {}), "--no-session")).toBe("Finished.");
  expect(await sandbox.sessions()).toEqual([]);
});
