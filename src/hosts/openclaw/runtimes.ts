import { fieldsOf, listOf, stringOf } from "../../formats/fields.ts";
import type { HostConfig } from "./api.ts";
import { isEngine } from "./settings.ts";

/** The runtime that the config gives a model: its own setting, then its provider's wildcard, then its provider's. */
function runtimeOf(host: HostConfig, agent: unknown, model: string): string {
  const [provider = "", ...id] = model.split("/");
  const served = fieldsOf(host.models?.providers?.[provider]);
  const under = (key: string): unknown[] =>
    [agent, host.agents?.defaults].map((scope) => fieldsOf(fieldsOf(scope).models)[key]);
  const listed = listOf(served.models).find((entry) => fieldsOf(entry).id === id.join("/"));
  const chosen = [...under(model), listed, ...under(`${provider}/*`), served]
    .map((settings) => stringOf(fieldsOf(fieldsOf(settings).agentRuntime).id))
    .find((runtime) => runtime !== "" && runtime !== "auto");
  // OpenAI's own address goes to Codex unless something says otherwise.
  return chosen ?? (provider === "openai" && !served.baseUrl ? "codex" : "openclaw");
}

/** The Codex and CLI runtimes compact by themselves, and never ask a context engine to. */
export function runtimeWarning(host: HostConfig): string | undefined {
  if (!isEngine(host)) return undefined;
  const elsewhere = [host.agents?.defaults, ...Object.values(host.agents?.entries ?? {})].flatMap((agent) => {
    const choice = agent?.model ?? host.agents?.defaults?.model;
    const model = typeof choice === "string" ? choice : choice?.primary;
    return model && !/^(?:openclaw|pi)$/.test(runtimeOf(host, agent, model)) ? model : [];
  });
  if (elsewhere.length === 0) return undefined;
  const models = [...new Set(elsewhere)].join(", ");
  return `${models} may run in a runtime that compacts by itself, without this plugin. To use the plugin, set agentRuntime: { id: "openclaw" } on the model or its provider.`;
}
