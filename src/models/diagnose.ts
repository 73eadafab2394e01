import { hasCode } from "../error.ts";
import { type Classification, classifyProviderError, describeFailure } from "./classify-error.ts";

export interface Diagnosis extends Classification {
  /** The overflow is of a per-minute allowance, which is then the `limit`. The model's window may be larger. */
  readonly guessed?: boolean;
}

/** Sizes in tokens, for an error that doesn't say how large the request was. */
export interface SentSize {
  readonly tokens: number;
  /** The last prompt that the same model accepted, or 0. */
  readonly accepted: number;
}

/** A smaller figure in an overflow's wording counts something other than the window. */
const SMALLEST_WINDOW = 256;
/** No conversation could be fitted to a smaller allowance. */
const SMALLEST_ALLOWANCE = 2_048;
const SMALLEST_CAP = 16;
const DEEPEST_CAUSE = 8;

function limitsInputPerMinute(message: string): boolean {
  return (
    /tokens?[ _/-]*(?:per|a|every)?[ _-]*min|\bi?tpm\b/i.test(message) &&
    !/output[ _]tokens[ _]per|\botpm\b/i.test(message)
  );
}

function exceedsAllowance({ limit = 0, requested }: Classification, sent: SentSize | undefined): boolean {
  if (limit < SMALLEST_ALLOWANCE) return false;
  if (requested !== undefined) return requested > limit;
  // A larger request that went through shows that not all of it counts, as cached tokens don't at Anthropic.
  return sent !== undefined && sent.tokens > limit && sent.accepted <= limit;
}

/**
 * Says why a model call failed, whatever was thrown. Waiting can't help a request that is larger than a whole minute's
 * allowance, so that counts as an overflow.
 */
export function diagnose(error: unknown, sent?: SentSize): Diagnosis {
  if (hasCode(error, "overflow")) return { kind: "overflow", ...error.details };
  if (Object(error).name === "AbortError") return { kind: "other" };
  const failure = describeFailure(error);
  const found = classifyProviderError(failure);
  if (found.kind === "rate_limit" && limitsInputPerMinute(failure.message) && exceedsAllowance(found, sent)) {
    return { ...found, kind: "overflow", guessed: true };
  }
  const { limit = Infinity, ...withoutLimit } = found;
  return found.kind === "overflow" && limit < SMALLEST_WINDOW ? withoutLimit : found;
}

/**
 * The output cap to try after the provider refused `asked` and said that it has `room`, or undefined when no useful
 * one is left. `tries` counts the calls so far. A server that refuses the figure it named meant it as exclusive, or as
 * a loose upper bound.
 */
export function lowerCap(asked: number | undefined, room: number | undefined, tries: number): number | undefined {
  if (asked === undefined) return undefined;
  let cap = Math.min(room ?? asked, Math.floor(asked / 2));
  if (room !== undefined && room < asked && tries === 1) cap = room;
  if (room === asked && tries <= 2) cap = asked - 1;
  return cap >= SMALLEST_CAP ? cap : undefined;
}

const OUT_OF_TURN =
  /\balternat(?:e|ing|ion)\b|(?:consecutive|successive) (?:\w+ )?(?:user|messages|turns|roles)|role \W?user\W? after/i;

/** Whether a call was refused because its user and assistant turns don't alternate. */
export const isOutOfTurn = (error: unknown): boolean => OUT_OF_TURN.test(describeFailure(error).message);

/** An error and those behind it. The AI SDK keeps the last of its retries as `lastError`. */
function causesOf(error: unknown): unknown[] {
  const chain: unknown[] = [];
  for (let at = error; at && chain.length < DEEPEST_CAUSE; at = Object(at).lastError ?? Object(at).cause) {
    chain.push(at);
  }
  return chain;
}

function waitIn(error: unknown): number | undefined {
  const { headers, responseHeaders, $response } = Object(error);
  const given = Object(responseHeaders ?? headers ?? $response?.headers);
  const header = (name: string): string => String((given.get ? given.get(name) : given[name]) ?? "").trim();
  const amount = (text: string): number => (text === "" ? Number.NaN : Number(text));
  const after = header("retry-after");
  const wait = [amount(header("retry-after-ms")), amount(after) * 1_000, Date.parse(after) - Date.now()].find(
    Number.isFinite,
  );
  return wait === undefined ? undefined : Math.max(wait, 0);
}

/** The milliseconds that the provider asked its caller to wait, however the error has been wrapped. */
export function retryAfter(error: unknown): number | undefined {
  return causesOf(error)
    .map(waitIn)
    .find((wait) => wait !== undefined);
}

/** Whether the provider throttled the call, however the error has been wrapped. */
export function isRateLimit(error: unknown): boolean {
  return causesOf(error).some((cause) => diagnose(cause).kind === "rate_limit");
}
