import type { Config } from "../config/schema.ts";
import { demandsAlternation, readyForUser } from "../conversation/alternation.ts";
import type { Message } from "../conversation/message.ts";
import { viewOf } from "../conversation/view.ts";
import type { State } from "../log/state.ts";
import { isOutOfTurn } from "../models/diagnose.ts";
import { openNext } from "../models/fallback.ts";
import { type ModelRef, nameOf, sessionChain } from "../models/names.ts";
import { chainSummarizers, exactSummarizer, openSummarizer } from "../models/open-summarizer.ts";
import type { Completion, CompletionLimits, Summarizer } from "../models/summarizer.ts";
import { budgetFor, windowOf } from "../request/budget.ts";
import type { Request } from "../request/request.ts";
import { sizeOf } from "../request/size.ts";
import { reachableModel } from "./has-writer.ts";
import type { SharedRequest } from "./write.ts";

function fallbacksOf({ config, namedModel }: Request): ModelRef[] {
  return config.model.primary === undefined ? [] : sessionChain(config, reachableModel(config, namedModel)).slice(1);
}

async function openFallbacks(refs: readonly ModelRef[], config: Config): Promise<Summarizer | undefined> {
  if (refs.length === 0 || config.compaction.model !== undefined) return undefined;
  const queue = refs.map((ref) => () => exactSummarizer(config, nameOf(ref)));
  const first = await openNext(queue, []);
  return chainSummarizers(first, refs.slice(refs.length - queue.length), config);
}

/** The session may know of a smaller window than the config does. */
function within(summarizer: Summarizer, window: number): Summarizer {
  const first = summarizer.name;
  return {
    get name(): string {
      return summarizer.name;
    },
    get window(): number {
      return summarizer.name === first ? Math.min(summarizer.window, window) : summarizer.window;
    },
    complete: (request) => summarizer.complete(request),
  };
}

/** The model that reads flat text, with its fallbacks, or with `othersOnly` the fallbacks alone. */
export async function openWriter(state: State, request: Request, othersOnly: boolean): Promise<Summarizer | undefined> {
  const { config, namedModel, summarizer: hosted } = request;
  if (hosted === false) return undefined;
  if (othersOnly) return openFallbacks(fallbacksOf(request), config);
  const window = request.summarizerWindow ?? windowOf(state, request);
  const isOwn = config.compaction.model === undefined;
  if (hosted && isOwn) return chainSummarizers(await hosted(window), fallbacksOf(request), config);
  const model = reachableModel(config, namedModel);
  const summarizer = await openSummarizer(config, model);
  return summarizer && isOwn && (namedModel ?? model) === model ? within(summarizer, window) : summarizer;
}

/** The exact model that `memoryFlush.model` names. */
export function openFlushModel({ config, namedModel }: Request, name: string): Promise<Summarizer> {
  return exactSummarizer(config, name, reachableModel(config, namedModel));
}

/** A checkpoint without a full narrative doesn't show the model all that the next one has to cover. */
export function showsAll({ context: { checkpoint } }: State): boolean {
  return !checkpoint || (checkpoint.narrative?.through ?? 0) >= checkpoint.through;
}

/** The view up to `through` with room for one more message, where the host can send that. */
export function sharedRequest(state: State, request: Request, through: number): SharedRequest | undefined {
  const { aside, config, model } = request;
  const { context } = state;
  const { codec } = context;
  const isOwnModel = config.compaction.model === undefined || config.compaction.model === model;
  if (!aside || !isOwnModel) return undefined;

  const shown = viewOf({ ...context, messages: context.messages.filter(({ seq }) => seq <= through) });
  const { alternates, plain } = context.boundary;
  const view = alternates || plain || demandsAlternation(model) ? readyForUser(codec, shown) : shown;
  const askAfter = (
    prefix: readonly Message[],
    instructions: string,
    limits: CompletionLimits,
  ): Promise<Completion> => {
    const messages = [...(request.history?.system ?? []), ...prefix].map((message) => message.raw);
    return aside([...messages, codec.write("user", instructions, request.now)], limits);
  };
  const budget = budgetFor(state, request);
  const tokens = sizeOf(budget, view);
  return {
    model: model ?? "the session's model",
    tokens,
    spare: budget.window - tokens,
    // A session's first summary comes before any of its turns could have shown that they have to alternate.
    ask: (instructions, limits) =>
      askAfter(view, instructions, limits).catch((error: unknown) => {
        if (view !== shown || !isOutOfTurn(error)) throw error;
        return askAfter(readyForUser(codec, view), instructions, limits);
      }),
  };
}
