import { hasCode, messageOf, ThroughlineError } from "../error.ts";
import { estimateText } from "../tokens/estimate.ts";
import { familyOf } from "../tokens/family.ts";
import { classifyProviderError, describeFailure } from "./classify-error.ts";
import type { Completion, Summarizer, SummaryRequest } from "./summarizer.ts";

/**
 * Whether another model could succeed where this one failed: it is down, throttled, unpaid, unknown or has no key.
 * A cancelled call, or a request that is too large or malformed, is not the model's fault.
 */
export function allowsFallback(error: unknown): boolean {
  if (hasCode(error, "summary_failed")) return error.cause === undefined || allowsFallback(error.cause);
  if (error instanceof ThroughlineError) return error.code === "invalid_config";
  if (Object(error).name === "AbortError") return false;
  const failure = describeFailure(error);
  const { kind } = classifyProviderError(failure);
  if (kind !== "other") return kind !== "overflow" && kind !== "output_cap";
  if (failure.status !== 400 && failure.status !== 422) return true;
  return /\bmodel\b.{0,80}(?:not found|not exist|invalid|not a valid)|(?:unknown|invalid|valid) model/i.test(
    failure.message,
  );
}

export interface FallbackOptions<Model> {
  /** False once the user has seen part of an answer or has cancelled, when no other model may take over. */
  readonly mayMoveOn?: () => boolean;
  /** Hears of each failure that another model could make up for. `next` is undefined after the last model. */
  readonly onFailure?: (error: unknown, failed: Model, next: Model | undefined) => void;
}

/** Gives `work` each model in turn until one succeeds. Throws the last failure, or one that allows no fallback. */
export async function tryInOrder<Model, T>(
  models: readonly Model[],
  work: (model: Model) => Promise<T>,
  { mayMoveOn = () => true, onFailure }: FallbackOptions<Model>,
): Promise<T> {
  let last: unknown;
  for (const [index, model] of models.entries()) {
    try {
      return await work(model);
    } catch (error) {
      if (!mayMoveOn() || !allowsFallback(error)) throw error;
      onFailure?.(error, model, models[index + 1]);
      last = error;
    }
  }
  throw last;
}

export type Opener = () => Promise<Summarizer>;

function exhausted(failures: readonly unknown[]): unknown {
  const [cause] = failures;
  if (failures.length === 1) return cause;
  const code = failures.every((failure) => hasCode(failure, "invalid_config")) ? "invalid_config" : "summary_failed";
  return new ThroughlineError(code, `Every model failed.\n${failures.map(messageOf).join("\n")}`, { cause });
}

/** Takes openers off the queue until one opens, and notes why the others didn't. */
export function openNext(queue: Opener[], failures: unknown[]): Promise<Summarizer> {
  const take = (open: Opener): Promise<Summarizer> => {
    queue.shift();
    return open();
  };
  return tryInOrder([...queue], take, {
    onFailure(error, _, next) {
      failures.push(error);
      if (!next) throw exhausted(failures);
    },
  });
}

/** The request was sized for the model before, and a server that truncates wouldn't refuse it. */
function checkFit({ name, window }: Summarizer, { system, prompt, maxOutputTokens }: SummaryRequest): void {
  const requested = estimateText(`${system}\n${prompt}`, familyOf(name)) + maxOutputTokens;
  if (requested <= window) return;
  throw new ThroughlineError("overflow", `The fallback ${name} has a window of only ${window} tokens.`, {
    details: { limit: window, requested },
  });
}

/** One summariser that moves along `queue` as models fail, and never back. */
export function withFallbacks(first: Summarizer, queue: Opener[], failures: unknown[] = []): Summarizer {
  if (queue.length === 0) return first;
  const openers = [async () => first, ...queue];
  const opened: Promise<Summarizer>[] = [];
  /** By position. Calls run in parallel, and those that fail together take one step together. */
  const failed: unknown[] = [];
  let current = first;

  async function ask([index, open]: [number, Opener], request: SummaryRequest): Promise<Completion> {
    if (index < failed.length) throw failed[index];
    opened[index] ??= open();
    current = await opened[index];
    if (current.window < first.window) checkFit(current, request);
    return current.complete(request);
  }

  return {
    get name(): string {
      return current.name;
    },
    get window(): number {
      return current.window;
    },
    complete: (request) =>
      tryInOrder([...openers.entries()], (entry) => ask(entry, request), {
        mayMoveOn: () => !request.signal.aborted,
        onFailure(error, [index], next) {
          failed[index] ??= error;
          if (!next) throw exhausted([...failures, ...failed]);
        },
      }),
  };
}
