import { diagnose, lowerCap } from "./diagnose.ts";

/** Output tokens to add for a model that reasons, since its reasoning counts against the cap. */
export const LEAST_REASONING_ROOM = 4_096;
export const MOST_REASONING_ROOM = 16_384;

/** These models refuse `max_tokens`, on Azure too, while many other servers know nothing else. */
const NEWER_CAP = /^(?:o\d|gpt-(?:[5-9]|(?!35)\d\d))/i;

/** What Chat Completions calls the output cap for this model. */
export const capNameFor = (modelId: string): string =>
  NEWER_CAP.test(modelId) ? "max_completion_tokens" : "max_tokens";

/** The output settings of an app's own request. */
export interface OutputSettings {
  readonly cap?: number;
  /** Tokens that the model is told to think for; 0 if it reasons with no stated budget. */
  readonly reasoning?: number;
}

/** The cap of a host that has none of its own: the model's, but leaving most of the window to the conversation. */
export function defaultCap(model: { readonly window: number; readonly maxOutputTokens?: number }): number | undefined {
  return model.maxOutputTokens && Math.min(model.maxOutputTokens, Math.floor(model.window / 4));
}

/** A provider refuses a cap that the thinking budget fills. */
export const leavesRoomToAnswer = ({ cap = Infinity, reasoning = 0 }: OutputSettings): boolean => cap > reasoning;

/** The model is known to accept the app's cap, so that is kept unless it is too small, or needlessly large. */
function capFor(wanted: number, { cap, reasoning }: OutputSettings): number | undefined {
  if (cap === undefined) return undefined;
  if (cap >= wanted + (reasoning ?? 0)) return Math.min(cap, wanted + Math.max(reasoning ?? 0, MOST_REASONING_ROOM));
  return wanted + (reasoning === undefined ? 0 : reasoning || LEAST_REASONING_ROOM);
}

/**
 * Repeats an app's request with room for an answer of `wanted` tokens. If that is refused for its size, it is tried
 * once more with no room to spare. A request that sets no cap is given none.
 */
export async function withRoomFor<T>(
  wanted: number,
  settings: OutputSettings,
  call: (cap: number | undefined) => Promise<T>,
): Promise<T> {
  const cap = capFor(wanted, settings);
  try {
    return await call(cap);
  } catch (error) {
    const { kind, room = Infinity } = diagnose(error);
    const needed = Math.min(room, wanted + (settings.reasoning ?? 0));
    const mayHelp = (kind === "output_cap" || kind === "overflow") && cap !== undefined && needed < cap;
    const lower = mayHelp ? lowerCap(cap, needed, 1) : undefined;
    if (lower === undefined) throw error;
    return call(lower);
  }
}
