import { join } from "node:path";
import { outsidePackage } from "../../support/outside-package.ts";
import { addClaudeCode, claudeCode } from "./claude-code.ts";
import type { Agent } from "./long-task.ts";
import { PROVIDER_URL, type Sandbox } from "./sandbox.ts";

/** The provider has room for the whole history, so that the session can go on without `run`. */
const provider = { window: 200_000 };
const recallInput = (query, { text }) => ({ handle: text.match(/rh_\w+/g)?.at(-1), query });

function underRun(window: string, command: Agent["command"]): Agent["command"] {
  return (prompt, options) => [
    ...(options.plain ? [] : ["throughline", "run", "--window", window, "--"]),
    ...command(prompt, options),
  ];
}

export const claude: Agent = {
  ...claudeCode,
  provider,
  thinks: true,
  setUp: addClaudeCode,
  command: underRun("44k", claudeCode.command),
  recall: (query, request) => ({ name: "mcp__throughline__recall_search", input: recallInput(query, request) }),
};

export const CODEX_CONFIG = "check_for_update_on_startup = false\nanalytics.enabled = false\n";

/** In its default code mode the model has one tool, which runs a script. */
const script = (call) => ({ name: "exec", input: `text(await tools.${call});` });

export const codex: Agent = {
  rulesFile: "AGENTS.md",
  provider,
  isTurn: ({ headers }) => JSON.parse(headers["x-codex-turn-metadata"]).request_kind === "turn",
  setUp(sandbox: Sandbox) {
    sandbox.script("codex", join(outsidePackage("@openai/codex", "0.177.4"), "bin/codex.js"));
    sandbox.write(".codex/config.toml", `openai_base_url = "${PROVIDER_URL}/v1"\n${CODEX_CONFIG}`);
    sandbox.env.CODEX_API_KEY = "dummy";
  },
  command: underRun("40k", (prompt, { resume }) => [
    ...["codex", "exec", "--sandbox", "danger-full-access"],
    ...(resume ? ["resume", "--last"] : []),
    prompt,
  ]),
  shell: (cmd) => script(`exec_command(${JSON.stringify({ cmd, login: false })})`),
  write(path, content) {
    const patch = `*** Begin Patch\n*** Add File: ${path}\n+${content}*** End Patch`;
    return script(`apply_patch(${JSON.stringify(patch)})`);
  },
  recall(query, request) {
    const [tool] = /(?<=tools\.)\w*recall_search/.exec(request.text) ?? [];
    return script(`${tool}(${JSON.stringify(recallInput(query, request))})`);
  },
};

export const openCode: Agent = {
  rulesFile: "AGENTS.md",
  provider,
  setUp(sandbox: Sandbox) {
    sandbox.link("opencode", join(outsidePackage("opencode-ai", "1.19.5"), "../.bin/opencode"));
    sandbox.write(".config/opencode/opencode.json", {
      $schema: "https://opencode.ai/config.json",
      model: "anthropic/claude-sonnet-4-6",
      share: "disabled",
      snapshot: false,
      provider: { anthropic: { options: { baseURL: `${PROVIDER_URL}/v1` } } },
    });
    Object.assign(sandbox.env, {
      ANTHROPIC_API_KEY: "dummy",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      // It installs its plugin types from npm, and would retry for a minute with no network.
      npm_config_offline: "true",
    });
  },
  command: underRun("40k", (prompt, { resume }) => ["opencode", "run", ...(resume ? ["--continue"] : []), prompt]),
  shell: (command) => ({ name: "bash", input: { command, description: "Run a command" } }),
  write: (filePath, content) => ({ name: "write", input: { filePath, content } }),
  recall: (query, request) => ({ name: "throughline_recall_search", input: recallInput(query, request) }),
};

export const GEMINI_SETTINGS = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
};

const geminiShell = (command) => ({ name: "run_shell_command", input: { command } });

export const gemini: Agent = {
  rulesFile: "GEMINI.md",
  provider,
  setUp(sandbox: Sandbox) {
    sandbox.script("gemini", join(outsidePackage("@google/gemini-cli", "0.72.0"), "bundle/gemini.js"));
    const security = { auth: { selectedType: "gemini-api-key" } };
    // The scripted model reads chapter after chapter, which looks like a loop.
    sandbox.write(".gemini/settings.json", { ...GEMINI_SETTINGS, security, model: { disableLoopDetection: true } });
    Object.assign(sandbox.env, {
      GEMINI_API_KEY: "dummy",
      GOOGLE_GEMINI_BASE_URL: PROVIDER_URL,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
    });
  },
  command: underRun("40k", (prompt, { resume }) => [
    ...["gemini", "--yolo", "--model", "gemini-2.5-pro", "--prompt", prompt],
    ...(resume ? ["--resume", "latest"] : []),
  ]),
  shell: geminiShell,
  write: (file_path, content) => ({ name: "write_file", input: { file_path, content } }),
  recall: (query, request) => geminiShell(`recall_search '${JSON.stringify(recallInput(query, request))}'`),
};
