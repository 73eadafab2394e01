import { z } from "zod";
import { hasCode } from "../../../error.ts";
import type { Session } from "../../../index.ts";
import { classifyProviderError, describeFailure } from "../../../models/classify-error.ts";
import type { CallOptions } from "../../../models/sdk-model.ts";
import { RECALL_TOOLS, type Recall } from "../../../recall/tools.ts";
import type { Call, Outcome } from "./stored-messages.ts";

/** Below this, the tools' full descriptions would take a tenth of the window or more. */
const SMALL_WINDOW = 6_000;
const USUAL_HITS = 10;
const LEAST_HITS = 3;
const WINDOW_A_HIT = 1_000;

/** A small window has no room for these arguments. */
const FILTERS = ["speaker", "since", "until"];

const BRIEF = {
  recall_search: "Search all earlier messages of this conversation by words, also those no longer shown.",
  recall_read: "Read earlier messages by number (seq).",
};

export function toolsFor(window: number): NonNullable<CallOptions["tools"]> {
  const small = window < SMALL_WINDOW;
  return RECALL_TOOLS.map(({ name, description, inputSchema }) => {
    const { properties = {}, required } = z.toJSONSchema(inputSchema);
    const offered = Object.entries(properties).filter(([key]) => !small || !FILTERS.includes(key));
    const plain = offered.map(([key, schema]) => {
      const { type, description } = Object(schema);
      return [key, small ? { type } : { type, description }];
    });
    return {
      type: "function",
      name,
      description: small ? BRIEF[name] : description,
      inputSchema: { type: "object", properties: Object.fromEntries(plain), required },
      strict: false,
    };
  });
}

/** Servers word it in many ways, so this is only a reason to try once without tools. */
export function blamesTools(error: unknown): boolean {
  const failure = describeFailure(error);
  const refused = [400, 404, 422, 500, 501].includes(failure.status ?? 0);
  return refused && /tool|function/i.test(failure.message) && classifyProviderError(failure).kind === "other";
}

/** A mistake of the model's is told to the model. */
export async function runTool(session: Session, call: Call, window: number): Promise<Outcome> {
  const tool = RECALL_TOOLS.find(({ name }) => name === call.toolName);
  if (!tool) return { call, text: "There is no such tool here, only recall_search and recall_read.", isError: true };
  const most = Math.max(Math.floor(window / WINDOW_A_HIT), LEAST_HITS);
  const recall: Recall = {
    search: (query, options) => session.search(query, { limit: Math.min(options?.limit ?? USUAL_HITS, most) }),
    read: (request) => session.read(request),
  };
  try {
    return { call, text: JSON.stringify(await tool.run(recall, call.input)), isError: false };
  } catch (error) {
    if (!hasCode(error, "invalid_input") && !hasCode(error, "not_found") && !hasCode(error, "too_large")) throw error;
    return { call, text: error.message, isError: true };
  }
}
