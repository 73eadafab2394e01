import type { Config } from "../config/schema.ts";
import { configuredModels, nameOf, recogniseModel } from "../models/names.ts";
import type { Request } from "../request/request.ts";
import type { Services } from "../services/services.ts";

/**
 * The session's model as the config can reach it. A name that only a host knows, such as the model of a proxied
 * request, must not send the conversation to a provider that the user never set up.
 */
export function reachableModel(config: Config, model: string | undefined): string | undefined {
  if (model === undefined || model === config.model.primary) return config.model.primary;
  const known = recogniseModel(model, config);
  const isSetUp =
    known &&
    (known.provider in config.providers ||
      configuredModels(config).some(({ provider }) => provider === known.provider));
  return isSetUp ? nameOf(known) : config.model.primary;
}

/** Whether any model may write the summary. If none may, code writes the whole checkpoint. */
export function hasWriter({ extensions }: Services, { config, aside, summarizer, namedModel }: Request): boolean {
  if (aside) return true;
  if (summarizer === false) return false;
  return Boolean(extensions.provider() ?? summarizer ?? config.compaction.model ?? reachableModel(config, namedModel));
}
