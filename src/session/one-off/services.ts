import { defaultWorkspace } from "../../config/paths.ts";
import type { Config } from "../../config/schema.ts";
import type { ModelFacts } from "../../models/model-facts.ts";
import { Extensions } from "../../services/extensions.ts";
import type { Services } from "../../services/services.ts";

/** Services for work that has no engine: it keeps no notes, and loads only what it comes to use. */
export async function oneOffServices(given: Config, warn: (text: string) => void): Promise<Services> {
  const { compaction } = given;
  const memoryFlush = { ...compaction.memoryFlush, enabled: false };
  const config: Config = { ...given, compaction: { ...compaction, memoryFlush, strategy: "window" } };
  const extensions = new Extensions(config, warn);
  await extensions.loadPlugins();
  const facts = async (): Promise<ModelFacts> =>
    new (await import("../../models/model-facts.ts")).ModelFacts(config, Date.now, () => {});
  return {
    config,
    workspace: config.workspace ?? defaultWorkspace(),
    writesNotes: false,
    extensions,
    models: {
      window: async (model) => (await facts()).window(model),
      prices: async () => undefined,
      answered: () => {},
    },
    logger: {
      info: () => {},
      warn(fields) {
        // The summary's own failure is thrown, unless a fallback makes up for it.
        const { what, reason } = fields as { what?: string; reason?: string };
        if (what !== "summary") warn(`The ${what} failed: ${reason}`);
      },
    },
    now: Date.now,
    report: () => {},
    traced: (_name, _attributes, work) => work(() => {}),
    closing: new AbortController().signal,
    detach: () => {},
  };
}
