import { expect, it } from "vitest";
import { runtimeWarning } from "../../src/hosts/openclaw/runtimes.ts";

const runtime = (id) => ({ agentRuntime: { id } });

it.each([
  ["openai/gpt-5", {}, {}, true],
  ["openai/gpt-5", { "openai/*": runtime("openclaw") }, {}, false],
  ["openai/gpt-5", {}, { openai: runtime("openclaw") }, false],
  ["openai/gpt-5", {}, { openai: { baseUrl: "http://127.0.0.1:1/v1" } }, false],
  ["anthropic/opus", {}, {}, false],
  ["anthropic/opus", { "anthropic/opus": runtime("claude-cli") }, { anthropic: runtime("openclaw") }, true],
])("warns of a runtime that compacts %s by itself, given %j and %j: %s", (model, models, providers, warns) => {
  const plugins = { slots: { contextEngine: "throughline" } };
  const warning = runtimeWarning({ plugins, agents: { defaults: { model, models } }, models: { providers } });
  expect(warning?.startsWith(model) ?? false).toBe(warns);
});
