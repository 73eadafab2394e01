import type { Request } from "./request.ts";

/** However full the window, a cap is not lowered under this, or under a quarter of a small window. */
const AMPLE_ANSWER = 32_000;
/** What an answer needs beyond the thinking that it was promised. */
const AFTER_THINKING = 4_096;
/** The prompt's size is an estimate, and some providers refuse a cap that is one token too high. */
const SIZE_MARGIN = 1.05;

/** The room that the prompt has to leave for the answer: the whole cap, unless the host lets it be lowered. */
export function reservedOutput({ maxOutputTokens: cap, minOutputTokens: least, window }: Request): number | undefined {
  if (cap === undefined || least === undefined) return cap;
  const ample = Math.min(AMPLE_ANSWER, Math.floor(window / 4));
  return Math.min(cap, Math.max(ample, least > 0 ? least + AFTER_THINKING : 0));
}

interface Prompt {
  readonly request: Request;
  readonly budget: { readonly window: number };
  readonly tokens: number;
}

/** The cap to send with a prompt: the request's own while the window has room for it, and then what is left. */
export function outputCap({ request, budget: { window }, tokens }: Prompt): number | undefined {
  const cap = request.maxOutputTokens;
  const reserved = reservedOutput(request);
  if (cap === undefined || reserved === undefined) return undefined;
  // A cap above the whole window suggests that the window is the user's limit, and that the model has more.
  if (cap >= window && tokens <= window / 2) return cap;
  return Math.min(cap, Math.max(reserved, Math.floor(window - tokens * SIZE_MARGIN)));
}
