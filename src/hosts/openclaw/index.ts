import { RECALL_TOOLS } from "../../recall/tools.ts";
import { type Host, PLUGIN_ID, type PluginApi } from "./api.ts";
import { runCommand } from "./command.ts";
import { ContextEngine } from "./context-engine.ts";
import { engineFor } from "./engines.ts";
import { warnOnce } from "./log.ts";
import { summarize } from "./provider.ts";
import { runtimeWarning } from "./runtimes.ts";
import { service } from "./service.ts";
import { forgetChat } from "./sessions.ts";
import { isEngine, settingsOf } from "./settings.ts";
import { recallTools } from "./tools.ts";

// @ts-expect-error OpenClaw supplies this module to the plugins that it loads.
const transcripts: Host["transcripts"] = () => import("openclaw/plugin-sdk/session-transcript-runtime");

function register(api: PluginApi): void {
  const host: Host = { api, transcripts };
  warnOnce(api, runtimeWarning(api.config));
  api.registerContextEngine(PLUGIN_ID, ({ config = api.config }) => new ContextEngine(host, config));
  api.registerCompactionProvider({
    id: PLUGIN_ID,
    label: "Throughline",
    summarize: (params) => summarize(api, params),
  });
  api.registerTool(
    ({ sessionId, sessionKey }) =>
      sessionId && isEngine(api.runtime.config.current()) ? recallTools(api, { sessionId, sessionKey }) : null,
    { names: RECALL_TOOLS.map(({ name }) => name) },
  );
  api.registerCommand({
    name: PLUGIN_ID,
    description: "Show the context, pin something or undo a compaction",
    acceptsArgs: true,
    requireAuth: true,
    handler: async (context) => ({ text: await runCommand(host, context) }),
  });
  api.on("session_end", async (event) => {
    const config = api.runtime.config.current();
    if (event.reason !== "deleted" || !isEngine(config)) return;
    const engine = await engineFor(api, settingsOf(config), event);
    await forgetChat(api, engine, event);
  });
  api.registerService(service);
}

export default { id: PLUGIN_ID, name: "Throughline", register };
