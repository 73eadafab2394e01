import { timedOut, withDeadline } from "../../deadline.ts";
import { hasCode, messageOf, ThroughlineError } from "../../error.ts";
import { isFields } from "../../formats/fields.ts";
import { checkNumbers, configFrom } from "../../session/arguments.ts";
import { bounded } from "../../session/bounded.ts";
import { createEngine, type Engine, type EngineOptions } from "../../session/engine.ts";
import { IN_MEMORY } from "../../store/store.ts";

/** What every adapter that runs inside an app takes. */
export interface HostOptions extends Omit<EngineOptions, "store"> {
  /** A SQLite file or a PostgreSQL URL. Without one here or in the config, sessions are cached in memory. */
  readonly store?: string;
  /** An engine of your own, in place of the options that make one. It is yours to close. */
  readonly engine?: Engine;
  /** The model's context window. It defaults to the config, then to what its server or the catalog says. */
  readonly window?: number;
  /** Without it, the session is found from the messages. A call can name its own. */
  readonly session?: string;
}

export interface HostEngine {
  /** The engine behind it, for hooks, status, pins and manual compaction. */
  engine(): Promise<Engine>;
  /** Cancels background work and closes the store. A process can end without it. */
  close(): Promise<void>;
}

/** How long a call waits to learn whether a store that couldn't be opened is back. */
const RECHECK_MILLISECONDS = 500;

async function ownEngine(options: HostOptions, isStandIn = false): Promise<Engine> {
  const config = structuredClone(await configFrom(options.config));
  // A library writes no files that it wasn't asked to.
  if (config.workspace === undefined || isStandIn) config.compaction.memoryFlush.enabled = false;
  const store = isStandIn ? undefined : (options.store ?? config.store);
  const engine = await createEngine({ ...options, config, store: store ?? IN_MEMORY });
  return store === undefined ? bounded(engine) : engine;
}

function checkOptions(options: HostOptions): void {
  checkNumbers(options);
  const clash = (["store", "config", "logger", "onEvent", "onNotice", "now"] as const).find((key) => options[key]);
  if (!options.engine || !clash) return;
  throw new ThroughlineError("invalid_input", `Give \`${clash}\` to createEngine: it can't be set beside \`engine\`.`);
}

/** Opens the engine at the first call, so that adopting an adapter takes no `await`. */
export function hostEngine(options: HostOptions): HostEngine & { engineForTurn(): Promise<Engine> } {
  checkOptions(options);
  let opening: Promise<Engine> | undefined;
  let standIn: Promise<Engine> | undefined;

  async function engine(): Promise<Engine> {
    if (options.engine) return options.engine;
    opening ??= ownEngine(options).catch((error: unknown) => {
      // A database that was down may be up for the next call.
      opening = undefined;
      throw error;
    });
    return opening;
  }

  /** The app holds the history, so until its store can be opened its calls go through an engine in memory. */
  async function engineForTurn(): Promise<Engine> {
    try {
      return await (standIn ? withDeadline({ milliseconds: RECHECK_MILLISECONDS }, engine) : engine());
    } catch (error) {
      if (!hasCode(error, "store_failed") && !timedOut(error)) throw error;
      const reason = messageOf(error);
      options.logger?.warn({ reason }, "store unavailable");
      options.onEvent?.({ type: "store-unavailable", session: { owner: "", id: "" }, reason });
      // An app that listens to neither would never learn of a mistyped location.
      if (!standIn && !options.logger && !options.onEvent) process.emitWarning(reason, "ThroughlineWarning");
      standIn ??= ownEngine(options, true);
      return standIn;
    }
  }

  async function close(): Promise<void> {
    await (await standIn)?.close();
    await (await opening)?.close();
  }
  return { engine, engineForTurn, close };
}

/**
 * Reads a call's `{ session, owner }`, which the app wrote at `place`. A misspelt or numeric owner must not pass for no
 * owner, which would put different users' sessions together.
 */
export function identityOf(place: string, given: unknown = {}): { session?: string; owner?: string } {
  const refusal = (name: string): ThroughlineError =>
    new ThroughlineError("invalid_input", `${name} can't be used. It takes session and owner, both strings.`);
  if (!isFields(given)) throw refusal(place);
  for (const [key, value] of Object.entries(given)) {
    const isKnown = key === "session" || key === "owner";
    if (!isKnown || (typeof value !== "string" && value !== undefined)) throw refusal(`${place}.${key}`);
  }
  return given;
}
