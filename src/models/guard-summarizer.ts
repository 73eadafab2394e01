import { addUsage, type Usage } from "../conversation/message.ts";
import { withDeadline } from "../deadline.ts";
import { type ErrorDetails, ThroughlineError } from "../error.ts";
import { redact } from "../secrets/redact.ts";
import { estimateText } from "../tokens/estimate.ts";
import { familyOf } from "../tokens/family.ts";
import { describeFailure } from "./describe-failure.ts";
import { diagnose, lowerCap } from "./diagnose.ts";
import { LEAST_REASONING_ROOM, MOST_REASONING_ROOM } from "./output-cap.ts";
import { type SentPrompt, wasLeftNoRoom, wasTruncated } from "./silent-overflow.ts";
import type { Completion, CompletionLimits, Summarizer, SummaryRequest } from "./summarizer.ts";
import { withoutThinking } from "./without-thinking.ts";

/** What calls have shown about one model. Summarisers that are given the same object share it. */
export interface Learned {
  window?: number;
  maxOutputTokens?: number;
  reasoningRoom?: number;
  refusesReasoning?: boolean;
}

export interface RawSummarizer {
  readonly name: string;
  readonly window: number;
  readonly maxOutputTokens?: number;
  /** Output tokens to add from the first call, for a model that is expected to reason. */
  readonly reasoningRoom?: number;
  readonly learned?: Learned;
  /** Makes one call, and throws what the provider or its client throws. */
  complete(request: SummaryRequest): Promise<Completion>;
}

const MOST_CALLS = 5;
const LEAST_WINDOW = 512;
const LEAST_OUTPUT = 64;
const LONGEST_QUOTE = 600;

/** A provider's words, without the JSON body that repeats them or a credential that they quote. */
function quoteOf(message: string): string {
  const [first = "", ...rest] = message.split(/\n(?=[[{])/);
  const opening = JSON.stringify(first).slice(1, -1).slice(0, 40);
  const parts = [first, ...rest.filter((body) => !body.includes(opening))];
  return redact(parts.join(" ")).replace(/\s+/g, " ").slice(0, LONGEST_QUOTE).toWellFormed();
}

/** Makes a `Summarizer` of a raw text call. Usage is the sum over the calls that one answer took. */
export function guardSummarizer(raw: RawSummarizer): Summarizer {
  const { name, learned = {} } = raw;
  const family = familyOf(name);
  /** Inferred rather than stated, so it is shared only once a call has worked with it. */
  let guessed = Infinity;
  const window = (): number => Math.min(raw.window, learned.window ?? Infinity, guessed);

  function learnWindow(limit: number): void {
    if (limit >= LEAST_WINDOW && limit < (learned.window ?? raw.window)) learned.window = limit;
  }

  function overflow(size: number, why: string, options: ErrorOptions & { details: ErrorDetails }): ThroughlineError {
    const { limit = Infinity, requested = size } = options.details;
    learnWindow(limit);
    // Pieces are sized by our estimate, so the window has to shrink by as much as that ran low.
    const scaled = requested > size ? (0.95 * limit * size) / requested : limit;
    guessed = Math.min(guessed, Math.max(LEAST_WINDOW, Math.floor(scaled < size ? scaled : 0.6 * size)));
    return new ThroughlineError("overflow", `The summary request was too large for ${name}: ${why}`, options);
  }

  /** Returns a smaller output cap to try, or throws what the failure means. */
  function recover(cause: unknown, call: { sent: number; asked: number; wanted: number; tries: number }): number {
    const { sent, asked, wanted, tries } = call;
    const { kind, limit, requested, room: stated } = diagnose(cause);
    const { status, message } = describeFailure(cause);
    const quote = quoteOf(message);
    if (kind === "overflow") {
      const onlyReasoningRoomOver = asked > wanted && limit && requested && requested - (asked - wanted) <= limit;
      if (!onlyReasoningRoomOver) throw overflow(sent + wanted, quote, { cause, details: { limit, requested } });
      learnWindow(limit);
      return wanted;
    }
    const room = stated ?? (limit === undefined ? undefined : limit - sent);
    const limitIsWindow = kind === "output_cap" && room !== undefined && limit !== undefined && room < limit;
    if (limitIsWindow) {
      learnWindow(limit);
      const details = { limit, requested: limit - room + wanted };
      if (room < wanted / 2) throw overflow(sent + wanted, quote, { cause, details });
    }
    const next = lowerCap(asked, room, tries) ?? 0;
    if (kind === "output_cap" && tries < MOST_CALLS && next >= LEAST_OUTPUT) {
      if (!limitIsWindow) learned.maxOutputTokens = Math.min(next, learned.maxOutputTokens ?? next);
      return next;
    }
    throw new ThroughlineError("summary_failed", `${name} failed${status ? ` (${status})` : ""}: ${quote}`, { cause });
  }

  async function complete(request: SummaryRequest): Promise<Completion> {
    const { signal, maxOutputTokens: wanted } = request;
    const text = `${request.system}\n${request.prompt}`;
    const sent: SentPrompt = { text, family, tokens: estimateText(text, family) };
    let ceiling = Math.max(wanted, window() - sent.tokens);
    let extra = learned.reasoningRoom ?? raw.reasoningRoom ?? 0;
    const allowance = (): number =>
      Math.min(wanted + extra, ceiling, raw.maxOutputTokens ?? Infinity, learned.maxOutputTokens ?? Infinity);
    let usage: Usage | undefined;
    for (let tries = 1; ; tries++) {
      signal.throwIfAborted();
      const asked = allowance();
      let reply: Completion;
      try {
        reply = await withDeadline({ signal }, () => raw.complete({ ...request, maxOutputTokens: asked }));
      } catch (error) {
        signal.throwIfAborted();
        ceiling = recover(error, { sent: sent.tokens, asked, wanted: Math.min(wanted, asked), tries });
        continue;
      }
      const { input = 0, output = 0 } = reply.usage ?? {};
      if (wasTruncated(sent, input)) {
        guessed = Math.min(guessed, Math.max(LEAST_WINDOW, input));
        const details = { requested: sent.tokens };
        throw overflow(sent.tokens, `it read only ${input} of about ${sent.tokens} tokens.`, { details });
      }
      const answer = withoutThinking(reply.text);
      const empty = answer.trim() === "";
      if (empty && wasLeftNoRoom(sent, reply, window())) {
        const details = { requested: input || sent.tokens };
        throw overflow(sent.tokens + wanted, `it wrote nothing after ${details.requested} tokens.`, { details });
      }
      usage = usage && reply.usage ? addUsage(usage, reply.usage) : (usage ?? reply.usage);
      const reasoned = empty || answer !== reply.text || output > 2 * estimateText(answer, family);
      if (reply.stop === "length" && reasoned && tries < MOST_CALLS) {
        extra = Math.min(Math.max(4 * extra, LEAST_REASONING_ROOM), MOST_REASONING_ROOM);
        learned.reasoningRoom = extra;
        if (allowance() > asked) continue;
      }
      if (!empty && guessed < Infinity) learned.window = window();
      return { text: answer, stop: reply.stop, ...(usage && { usage }) };
    }
  }

  return {
    name,
    get window(): number {
      return window();
    },
    complete,
  };
}

/** The engine has sized an aside's prompt, so the guard is given none: it is here for the output cap and for reasoning. */
export function guardedAside(raw: Omit<RawSummarizer, "window">, limits: CompletionLimits): Promise<Completion> {
  return guardSummarizer({ ...raw, window: Infinity }).complete({ system: "", prompt: "", ...limits });
}
