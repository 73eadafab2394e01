import { LRUCache } from "lru-cache";
import type { Config } from "../config/schema.ts";
import { remembered } from "../remembered.ts";
import type { Connection } from "./connect.ts";
import { type Opener, openNext, withFallbacks } from "./fallback.ts";
import type { Learned } from "./guard-summarizer.ts";
import { exactModel, type ModelRef, nameOf, recogniseModel, summarizerChain } from "./names.ts";
import type { Summarizer } from "./summarizer.ts";

interface KnownModel {
  readonly connection: Connection;
  readonly learned: Learned;
}

/** Long enough to span compactions, short enough that a server restarted with another window is noticed. */
const KEEP_MS = 60 * 60_000;
const MOST_KEPT = 256;
const LONGEST_UNSTREAMED_SECONDS = 300;

/** Connections and what they have shown, for as long as their caller keeps its config object. */
const knownFor = remembered<Config, LRUCache<string, KnownModel>>(() => new LRUCache({ max: MOST_KEPT, ttl: KEEP_MS }));

function openerFor(ref: ModelRef, config: Config, hasSessionWindow: boolean): Opener {
  return async () => {
    const { connect } = await import("./connect.ts");
    const { languageModelSummarizer } = await import("./language-model-summarizer.ts");
    const window = hasSessionWindow ? config.window : undefined;
    const key = `${nameOf(ref)} ${window}`;
    const models = knownFor(config);
    let model = models.get(key);
    if (!model) {
      model = { connection: await connect(ref, { ...config, window }), learned: {} };
      models.set(key, model);
    }
    const { thinkingLevel, timeoutSeconds } = config.compaction;
    const stream = timeoutSeconds > LONGEST_UNSTREAMED_SECONDS;
    return languageModelSummarizer(model.connection, { thinkingLevel, learned: model.learned, stream });
  };
}

function isSessionModel(ref: ModelRef, config: Config, sessionModel = config.model.primary): boolean {
  if (sessionModel === undefined) return false;
  const own = recogniseModel(sessionModel, config);
  return own ? nameOf(own) === nameOf(ref) : sessionModel === ref.id;
}

/**
 * The summariser for one compaction, or undefined when no model is named. A fallback lasts as long as the object does.
 * Opening again with the same config object is cheap, and keeps the windows and caps that were learned.
 */
export async function openSummarizer(config: Config, sessionModel?: string): Promise<Summarizer | undefined> {
  const chain = summarizerChain(config, sessionModel);
  if (chain.length === 0) return undefined;
  const queue = chain.map((ref) => openerFor(ref, config, isSessionModel(ref, config, sessionModel)));
  const failures: unknown[] = [];
  return withFallbacks(await openNext(queue, failures), queue, failures);
}

/** The one model that `name` stands for, with no fallbacks. */
export async function exactSummarizer(config: Config, name: string, sessionModel?: string): Promise<Summarizer> {
  const ref = exactModel(config, name, sessionModel);
  return openerFor(ref, config, isSessionModel(ref, config, sessionModel))();
}

/** For a host that brings the session's model itself. The others are connected only if it fails. */
export function chainSummarizers(first: Summarizer, rest: readonly ModelRef[], config: Config): Summarizer {
  return withFallbacks(
    first,
    rest.map((ref) => openerFor(ref, config, false)),
  );
}
