import { z } from "zod";
import type { RecallTool } from "../recall/tools.ts";

/** A recall tool's input, as the JSON Schema that agents' tool lists take. */
export function parametersOf({ inputSchema }: Pick<RecallTool, "inputSchema">): Record<string, unknown> {
  const { $schema: _, ...parameters } = z.toJSONSchema(inputSchema);
  return parameters;
}
