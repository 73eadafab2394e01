import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../cli/run.ts";
import { prose } from "../hosts/stage.ts";
import { pythonWith } from "../support/outside-package.ts";
import { startProvider } from "../support/provider/provider.ts";
import { isSideCall, SUMMARY_MARKER, withSummarizer } from "../support/provider/summaries.ts";
import { spawnProxy } from "../support/proxy.ts";

const FILES = 24;
const DETAIL = "under the blue flowerpot";
const QUESTION = "Where is the spare key?";

/** A model that reads every file, and answers the question from what recall gives it. */
function reader() {
  let read = 0;
  return ({ messages, lastUserText, text }) => {
    if (read < FILES) return { toolCalls: [{ name: "read_file", input: { name: `${read++}.md` } }] };
    if (!lastUserText.endsWith(QUESTION)) return "I have read them all.";
    if (messages.at(-1).role === "tool") return `Found: ${messages.at(-1).text}`;
    if (text.includes(DETAIL)) return "It never left my view.";
    return { toolCalls: [{ name: "recall_search", input: { handle: /rh_\w+/.exec(text)?.[0], query: "spare key" } }] };
  };
}

async function setUp() {
  const folder = mkdtempSync(join(tmpdir(), "throughline-recipe-"));
  const provider = await startProvider({ window: 8_000, respond: withSummarizer(undefined, reader()) });
  onTestFinished(() => provider.close().then(() => rmSync(folder, { recursive: true })));
  for (let file = 0; file < FILES; file++) {
    const middle = file === 0 ? `The spare key is ${DETAIL}.` : "";
    writeFileSync(join(folder, `${file}.md`), `${prose(file, 500)} ${middle} ${prose(file + 1, 500)}`);
  }
  async function expectRecall(program, example, env) {
    const keyless = {
      MODEL: "m",
      OPENAI_API_KEY: "dummy",
      OPENAI_AGENTS_DISABLE_TRACING: "1",
      LANGSMITH_TRACING: "false",
    };
    const args = [join(ROOT, "examples", example), folder, QUESTION];
    const { stdout } = await promisify(execFile)(program, args, { env: { ...keyless, ...env } });
    expect(stdout).toMatch(new RegExp(`^I have read them all.\\nFound: .*${DETAIL}`));
    expect(stdout).not.toContain(SUMMARY_MARKER);
    const turns = provider.requests.filter((request) => !isSideCall(request));
    expect(turns.map(({ outcome }) => outcome)).toEqual(Array(FILES + 3).fill("ok"));
    const checkpoints = turns.flatMap(({ text }) => text.match(/# Checkpoint of messages \S+/) ?? []);
    expect(new Set(checkpoints).size).toBeGreaterThanOrEqual(3);
    expect(turns.at(-1).text).toContain(SUMMARY_MARKER);
  }
  return { provider, expectRecall };
}

test.each(["langgraph.mjs", "openai-agents.mjs"])(
  "%s gets a detail back after several compactions",
  async (example) => {
    const { provider, expectRecall } = await setUp();
    await expectRecall(process.execPath, example, { OPENAI_BASE_URL: provider.baseURL });
  },
);

test("python-openai.py does the same through the proxy", async () => {
  const python = pythonWith("openai", "3.77.0");
  const { provider, expectRecall } = await setUp();
  const proxy = await spawnProxy(["--upstream", provider.url, "--window", "8000"]);
  onTestFinished(() => proxy.stop());
  await expectRecall(python, "python-openai.py", { PROXY_URL: proxy.url });
});

test.each([
  ["ollama-agent.mjs", [], {}],
  ["gemini-agent.mjs", ["--window", "8000"], { GEMINI_API_KEY: "dummy", MODEL: "gemini-3-flash" }],
])("%s does the same on its provider's own API", async (example, options, env) => {
  const { provider, expectRecall } = await setUp();
  const proxy = await spawnProxy(["--upstream", provider.url, ...options]);
  onTestFinished(() => proxy.stop());
  await expectRecall(process.execPath, example, { ...env, PROXY_URL: proxy.url });
});
