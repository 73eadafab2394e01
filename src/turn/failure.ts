import { hasMedia, type Reading, type Usage } from "../conversation/message.ts";
import { holdsProviderSummary, lastSeq } from "../conversation/view.ts";
import { describeFailure } from "../models/classify-error.ts";
import { diagnose, isOutOfTurn } from "../models/diagnose.ts";
import type { Reply } from "../request/options.ts";
import { looksTruncated } from "../tokens/gauge.ts";
import type { View } from "./view.ts";

/** A request that was too large. `limit` is a window that the provider stated, `guess` one that we inferred. */
export interface Overflow {
  readonly kind: "overflow";
  readonly limit?: number;
  readonly guess?: number;
  readonly requested?: number;
  readonly bytes?: boolean;
  /** Nothing points to it but an empty reply far under the limit, which models also give by chance. */
  readonly doubtful?: boolean;
}

/** A request that was refused for its form, and what the provider's words point to, if anything. */
export interface Rejection {
  readonly kind: "rejection";
  readonly about?: "media" | "order" | "thinking";
}

/** What went wrong with a call, where the engine can do something about it. */
export type Failure =
  Overflow | Rejection | { readonly kind: "output"; readonly room?: number } | { readonly kind: "thinking" };

/** No server is run with a smaller window, so nothing below this is taken for silent overflow. */
const SMALLEST_WINDOW = 2_048;
const VOID_THINKING = /bound to a different conversation|invalid .?signature.? in .?thinking/i;
const MEDIA = /\b(?:media|images?|image\(s\)|documents?|pdf pages|attachments?)(?!\w)/i;
const TOO_MANY = /too (?:many|much)|at most|up to \d|more than|exceed|maximum|limit|\d > \d/i;
const LOST_THINKING = /thinking|reasoning_content/i;
/** llama.cpp reports what a chat template raises as a fault of its own. */
const TEMPLATE = /jinja|raise_exception|chat.template/i;

/** The size of the last prompt that the same model accepted, or 0. */
export function acceptedBefore({ state, request }: View): number {
  const last = state.latest.call?.data;
  return last && last.model === request.model ? (last.usage?.input ?? last.tokens) : 0;
}

/** Whether a request is about as large as the window, or near it and only larger than one that has just gone through. */
function isNearlyFull(view: View): boolean {
  const { state, budget, tokens } = view;
  const hasOnlyGrown = acceptedBefore(view) > 0 && state.latest.call?.data.standing === state.shapeId && !view.isTrial;
  return (tokens > budget.threshold && tokens > budget.limit * 0.9) || (hasOnlyGrown && tokens > budget.limit * 0.75);
}

export function failureIn(error: unknown, view: View): Failure | undefined {
  if (Object(error).name === "AbortError") return undefined;
  const { tokens } = view;
  const { kind, limit, requested, room, unit, guessed } = diagnose(error, { tokens, accepted: acceptedBefore(view) });
  if (kind === "overflow" && unit === "bytes") return { kind, bytes: true };
  const { status = 0, message } = describeFailure(error);
  const isRefused = status === 400 || status === 422;
  const blamesMedia = MEDIA.test(message) && TOO_MANY.test(message) && !/token|context/i.test(message);
  if (isRefused && blamesMedia && view.messages.filter(hasMedia).length > 1)
    return { kind: "rejection", about: "media" };
  if (kind === "overflow") return guessed ? { kind, guess: limit, requested } : { kind, limit, requested };
  if (kind === "output_cap") return { kind: "output", room };
  if (kind !== "other") return undefined;
  if (VOID_THINKING.test(message)) return { kind: "thinking" };
  if (isOutOfTurn(error)) return { kind: "rejection", about: "order" };
  if (!isRefused) return TEMPLATE.test(message) ? { kind: "rejection" } : undefined;
  if (LOST_THINKING.test(message)) return { kind: "rejection", about: "thinking" };
  return isNearlyFull(view) ? { kind: "overflow" } : { kind: "rejection" };
}

/** Some gateways give one figure for every prompt. So does a server that cuts prompts, but its figure is a window. */
export function isPlaceholder({ input }: Usage, { state }: View): boolean {
  const last = state.latest.call?.data;
  const hasGrown = last !== undefined && last.seq < lastSeq(state.context);
  return hasGrown && input === last.usage?.input && input < SMALLEST_WINDOW * 0.9;
}

const isBlank = ({ parts }: Reading): boolean => parts.every((part) => part.type === "text" && part.text.trim() === "");

/** The window of a server whose usage shows that it read only a part of the prompt. */
function windowBehind({ usage, promptEdited }: Reply, view: View): number | undefined {
  const { request, budget, messages, tokens } = view;
  const accepted = acceptedBefore(view);
  if (!usage || promptEdited || request.providerCompacts || isPlaceholder(usage, view)) return undefined;
  // A count that is tiny and never was larger is a placeholder, not a measurement.
  if (usage.input < SMALLEST_WINDOW / 4 && accepted <= usage.input) return undefined;
  if (!looksTruncated(budget.gauge, { fixed: budget.fixed, messages }, usage)) return undefined;
  if (messages.some(holdsProviderSummary)) return undefined;
  const least = Math.max(usage.input, accepted, SMALLEST_WINDOW * 0.9);
  const usual = 2 ** Math.ceil(Math.log2(least));
  return usual < tokens * 1.05 ? usual : Math.floor(least);
}

/** A reply that reports success although the server ran out of window. */
export function overflowBehind(
  reply: Reply,
  written: readonly Reading[] | undefined,
  view: View,
): Overflow | undefined {
  const { request, budget, tokens } = view;
  const { usage, cutBy } = reply;
  if (reply.windowFull) return { kind: "overflow", guess: usage && usage.input + usage.output };
  if (tokens <= SMALLEST_WINDOW * 0.9 || cutBy === "filter") return undefined;
  const guess = windowBehind(reply, view);
  if (guess !== undefined) return { kind: "overflow", guess };

  const doubtful = tokens < budget.limit * 0.9;
  // With no usage to say otherwise, reasoning that isn't shown may have taken the whole of the request's cap.
  const wroteUnseen = usage ? usage.output > 0 : cutBy === "cap" && request.maxOutputTokens !== undefined;
  const isSilent = written?.every(isBlank) && !(doubtful && wroteUnseen);
  return isSilent ? { kind: "overflow", doubtful } : undefined;
}
