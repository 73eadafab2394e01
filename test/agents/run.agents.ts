import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { CHAT_RULE, DETAIL, expectPromises, runLongTask, startAgent } from "./support/long-task.ts";
import { CODEX_CONFIG, claude, codex, GEMINI_SETTINGS, gemini, openCode } from "./support/run-clients.ts";
import { PROVIDER_URL } from "./support/sandbox.ts";

test.for([
  ["claude", claude],
  ["codex", codex],
  ["opencode", openCode],
  ["gemini", gemini],
])("run -- %s keeps every promise through a long task, and --last reads its log", async ([, agent]) => {
  const task = await runLongTask(agent);
  expectPromises(task);

  const { sandbox } = task;
  const { summary } = JSON.parse(await sandbox.run("throughline", "compact", "--last", "--json"));
  for (const kept of [CHAT_RULE, "Add the reading plan", "Is anything left?"]) expect(summary).toContain(kept);
});

/** Starts an agent whose user has set it up further, and has it read one chapter. */
async function readOnce(agent, setUp, calls = undefined) {
  const started = await startAgent({ ...agent, chapters: 1 });
  setUp(started.sandbox);
  expect(await started.say("Read the chapter.", calls ?? started.reads)).toContain("Finished.");
  return { ...started, sessions: await started.sandbox.sessions() };
}

describe("run finds the upstream and keeps the login", () => {
  test("of Codex with a provider of the user's, whose config it leaves alone", async () => {
    const config = `${CODEX_CONFIG}model_provider = "team"
      [model_providers.team]
      name = "Team"
      base_url = "${PROVIDER_URL}/team/v1"
      env_key = "TEAM_KEY"
      query_params = { api-version = "1" }`;
    const { model, sandbox, sessions } = await readOnce(codex, (sandbox) => {
      sandbox.write(".codex/config.toml", config);
      sandbox.env.TEAM_KEY = "dummy-team";
    });
    expect(model.turns[1]).toMatchObject({
      path: "/team/v1/responses",
      headers: { authorization: "Bearer dummy-team" },
    });
    expect(sessions).toMatchObject([{ id: model.turns[0].headers["thread-id"] }]);
    expect(readFileSync(join(sandbox.home, ".codex/config.toml"), "utf8")).not.toMatch(/mcp_servers|compact|\/to\//);
  });

  test("of Codex with a ChatGPT login", async () => {
    const claims = { exp: 4e9, "https://api.openai.com/auth": { chatgpt_account_id: "a1", chatgpt_plan_type: "plus" } };
    const token = `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.dummy`;
    const tokens = { id_token: token, access_token: token, refresh_token: "dummy", account_id: "a1" };
    const { model, sessions } = await readOnce(codex, (sandbox) => {
      delete sandbox.env.CODEX_API_KEY;
      sandbox.write(".codex/auth.json", { auth_mode: "chatgpt", tokens, last_refresh: new Date().toISOString() });
      const urls = `openai_base_url = "${PROVIDER_URL}/codex"\nchatgpt_base_url = "${PROVIDER_URL}"\n`;
      sandbox.write(".codex/config.toml", urls + CODEX_CONFIG);
    });
    expect(model.turns[1]).toMatchObject({ path: "/codex/responses", headers: { "chatgpt-account-id": "a1" } });
    expect(sessions).toHaveLength(1);
  });

  test("of Claude Code with a base URL in its settings, and a sub-agent gets a session of its own", async () => {
    const delegate = () => ({ name: "Agent", input: { description: "Look", prompt: "Look around." } });
    const env = { ANTHROPIC_BASE_URL: `${PROVIDER_URL}/team` };
    const { model, sessions } = await readOnce(claude, (box) => box.write(".claude/settings.json", { env }), [
      delegate,
    ]);
    expect(new Set(model.turns.map(({ path }) => path))).toEqual(new Set(["/team/v1/messages"]));
    const main = model.turns[0].headers["x-claude-code-session-id"];
    expect(sessions.map(({ id }) => id).sort()).toEqual([main, expect.stringContaining(`${main}/`)]);
  });

  test("of Gemini CLI with nothing but a key, whose calls to choose a model start no session", async () => {
    const command = (prompt) => [
      "throughline",
      "run",
      "--",
      "gemini",
      "--yolo",
      "--resume",
      "latest",
      "--prompt",
      prompt,
    ];
    const { sandbox, provider, model, say, reads } = await startAgent({ ...gemini, chapters: 1 });
    sandbox.write(".gemini/settings.json", GEMINI_SETTINGS);
    const verdict = JSON.stringify({ complexity_reasoning: "Easy.", complexity_score: 5, model_choice: "flash" });
    provider.respond = (request) => (request.tools.length > 0 ? model.respond(request) : verdict);
    await say("Read the chapter.", reads);
    expect(await sandbox.run(...command("Thanks."))).toContain("Finished.");
    expect(provider.requests.length).toBeGreaterThan(model.turns.length);
    expect(model.turns.at(-1).headers["x-goog-api-key"]).toBe("dummy");
    expect(await sandbox.sessions()).toHaveLength(1);
  });

  test("of OpenCode with a provider of the user's, and the window that it has for the model", async () => {
    const models = { small: { limit: { context: 90_000, output: 4_000 } } };
    const team = { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${PROVIDER_URL}/team/v1` }, models };
    const agent = { ...openCode, command: (prompt) => ["throughline", "run", "--", "opencode", "run", prompt] };
    const { model, sandbox, sessions } = await readOnce(agent, (box) =>
      box.write("project/opencode.json", { model: "team/small", provider: { team } }),
    );
    expect(model.turns[1].path).toBe("/team/v1/chat/completions");
    expect(sessions).toMatchObject([{ id: model.turns[0].headers["x-opencode-session-id"] }]);
    expect(await sandbox.run("throughline", "status", "--session", sessions[0].id)).toContain("90,000");
  });
});

test.for([
  [
    "claude",
    claude,
    (box) =>
      Object.assign(box.env, { CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: "1", CLAUDE_CODE_AUTO_COMPACT_WINDOW: "100000" }),
  ],
  [
    "codex",
    codex,
    (box) => {
      const team = `[model_providers.team]\nname = "Team"\nbase_url = "${PROVIDER_URL}/v1"`;
      box.write(
        ".codex/config.toml",
        `${CODEX_CONFIG}model_provider = "team"\nmodel_auto_compact_token_limit = 14000\n${team}`,
      );
    },
  ],
  [
    "opencode",
    openCode,
    (box) => {
      const models = { "claude-sonnet-4-6": { limit: { context: 10_000, output: 1_000 } } };
      box.write("project/opencode.json", { provider: { anthropic: { models } } });
    },
  ],
])("%s compacts by itself when it is set to do so early, but not under run", async ([, agent, setUp]) => {
  const { sandbox, model, say, reads } = await startAgent({ ...agent, chapters: 2 });
  setUp(sandbox);
  const keepsFirstChapter = () => model.turns.at(-1).text.includes(DETAIL);
  await say("Read the chapters.", reads);
  expect(keepsFirstChapter()).toBe(true);
  await say("Go on.", [], { plain: true });
  expect(keepsFirstChapter()).toBe(false);
});

test("Codex's terminal UI goes through the proxy", async () => {
  const { sandbox, model } = await startAgent({ ...codex, chapters: 1 });
  const trust = `[projects."${sandbox.project}"]\ntrust_level = "trusted"\n`;
  sandbox.write(".codex/config.toml", `openai_base_url = "${PROVIDER_URL}/v1"\n${CODEX_CONFIG}${trust}`);
  sandbox.write(".codex/auth.json", { auth_mode: "apikey", OPENAI_API_KEY: "dummy" });
  const command = "stty rows 40 cols 120; throughline run -- codex Hello";
  const terminal = sandbox.spawn(["script", "--quiet", "--return", "--command", command, "/dev/null"], {
    TERM: "xterm",
  });
  let screen = "";
  terminal.stdout.on("data", (text) => (screen += text));
  // The reply may be drawn over several frames, so this waits for Codex's own report to the terminal.
  await vi.waitFor(() => expect(screen).toContain("state=done:app=codex"), { timeout: 60_000, interval: 250 });
  // Ctrl-D, since a Ctrl-C that came after Codex had gone would be a signal.
  const quitting = setInterval(() => terminal.stdin.write("\x04"), 500);
  const [code] = await once(terminal, "exit").finally(() => clearInterval(quitting));
  expect(code).toBe(0);
  const id = model.turns[0].headers["thread-id"];
  expect(await sandbox.run("throughline", "export", "--session", id, "--json")).toContain("Finished.");
});
