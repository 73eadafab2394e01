import type { Reply } from "../index.ts";

const FILTERS = /^(?:refusal|content[-_]filter|safety|sensitive)$/i;
const CAPS = /^(?:length|max_(?:output_)?tokens)$/i;

/** Reads a stop reason as any of the APIs, or the AI SDK, spells it. */
export function cutBy(reason: unknown): Reply["cutBy"] {
  if (typeof reason !== "string") return undefined;
  return FILTERS.test(reason) ? "filter" : CAPS.test(reason) ? "cap" : undefined;
}
