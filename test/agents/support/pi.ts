import { join } from "node:path";
import { outsidePackage } from "../../support/outside-package.ts";
import { PROVIDER_URL, type Sandbox } from "./sandbox.ts";

/** Puts pi on the sandbox's PATH, with one model, `local/test-model`, which thinks. */
export function addPi(sandbox: Sandbox, { api = "anthropic-messages", window = 32_000, compat = undefined } = {}) {
  sandbox.script("pi", join(outsidePackage("@earendil-works/pi-coding-agent", "1.11.0"), "dist/bundle/cli.js"));
  Object.assign(sandbox.env, { PI_OFFLINE: "1", PI_TELEMETRY: "0" });
  const baseUrl = api === "anthropic-messages" ? PROVIDER_URL : `${PROVIDER_URL}/v1`;
  const models = [{ id: "test-model", reasoning: true, contextWindow: window, maxTokens: 4_096, compat }];
  sandbox.write(".pi/agent/models.json", { providers: { local: { api, baseUrl, apiKey: "dummy", models } } });
}

/** How its model calls its tools, and how it is run for one prompt. */
export const pi = {
  rulesFile: "AGENTS.md",
  shell: (command) => ({ name: "bash", input: { command } }),
  write: (path, content) => ({ name: "write", input: { path, content } }),
  command: (prompt, { resume }) => [
    "pi",
    "--model",
    "local/test-model:low",
    "--print",
    ...(resume ? ["--continue"] : []),
    prompt,
  ],
};
