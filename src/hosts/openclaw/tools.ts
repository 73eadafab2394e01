import { ThroughlineError } from "../../error.ts";
import { RECALL_TOOLS } from "../../recall/tools.ts";
import { parametersOf } from "../tool-parameters.ts";
import type { HostTool, PluginApi, SessionRef } from "./api.ts";
import { engineFor } from "./engines.ts";
import { conversationsOf } from "./sessions.ts";
import { settingsOf } from "./settings.ts";

/** The recall tools, bound to the conversation that a session is in when they are called. */
export function recallTools(api: PluginApi, ref: SessionRef): HostTool[] {
  return RECALL_TOOLS.map((tool) => {
    const { name, description, run } = tool;
    return {
      name,
      label: name,
      description,
      parameters: parametersOf(tool),
      // A checkpoint tells the agent to call these by name, so they can't wait behind a tool search.
      catalogMode: "direct-only",
      async execute(_id, input) {
        const engine = await engineFor(api, settingsOf(api.runtime.config.current()), ref);
        const [present] = await conversationsOf(engine, ref);
        if (!present) throw new ThroughlineError("not_found", "This conversation has no earlier messages.");
        const result = await run(await engine.find(present.id, present.owner), input);
        return { content: [{ type: "text", text: JSON.stringify(result) }], details: {} };
      },
    };
  });
}
