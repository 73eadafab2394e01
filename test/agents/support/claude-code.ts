import { join } from "node:path";
import { outsidePackage } from "../../support/outside-package.ts";
import { PROVIDER_URL, type Sandbox } from "./sandbox.ts";

/** Puts Claude Code on the sandbox's PATH, with a dummy key for its provider. */
export function addClaudeCode(sandbox: Sandbox) {
  sandbox.link("claude", join(outsidePackage("@anthropic-ai/claude-code", "2.1.358"), "../../.bin/claude"));
  Object.assign(sandbox.env, {
    ANTHROPIC_BASE_URL: PROVIDER_URL,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
  });
}

/** How its model calls its tools, and how it is run for one prompt. */
export const claudeCode = {
  rulesFile: "CLAUDE.md",
  shell: (command) => ({ name: "Bash", input: { command, description: "Run a command" } }),
  write: (file_path, content) => ({ name: "Write", input: { file_path, content } }),
  command: (prompt, { resume }) => [
    ...["claude", "--print", prompt, "--permission-mode", "default", "--allowedTools", "Bash,Write,Skill,Agent"],
    ...(resume ? ["--continue"] : []),
  ],
};
