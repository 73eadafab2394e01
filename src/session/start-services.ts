import { setMaxListeners } from "node:events";
import { defaultStorePath, defaultWorkspace } from "../config/paths.ts";
import type { Config, ConfigInput } from "../config/schema.ts";
import { messageOf } from "../error.ts";
import { ModelFacts } from "../models/model-facts.ts";
import { type EngineEvent, type Logger, logEvent, noticeFor } from "../services/events.ts";
import { Extensions } from "../services/extensions.ts";
import type { Services } from "../services/services.ts";
import { traced } from "../services/tracing.ts";
import { openStore } from "../store/open.ts";
import { IN_MEMORY, type SessionKey, type Store } from "../store/store.ts";
import { configFrom } from "./arguments.ts";

export interface EngineOptions {
  /** Settings, or the path of a config file. */
  readonly config?: ConfigInput | Config | string;
  /** A SQLite file, ":memory:" or a PostgreSQL URL. It defaults to the config's, then to the user's data folder. */
  readonly store?: string;
  /** Any pino logger will do. Without one, nothing is logged. */
  readonly logger?: Logger;
  readonly onEvent?: (event: EngineEvent) => void;
  /** Gets the lines that are meant for the user, if `compaction.notifyUser` is set. */
  readonly onNotice?: (text: string, session: SessionKey) => void;
  /** The clock, in milliseconds since the epoch. */
  readonly now?: () => number;
}

export interface Started {
  readonly services: Services;
  readonly store: Store;
  /** Resolves once no background work is left. */
  readonly settled: () => Promise<void>;
  /** Cancels background work and closes the store. */
  readonly close: () => Promise<void>;
}

const SILENT: Logger = { info: () => {}, warn: () => {} };

function reporter({ onEvent, onNotice, logger = SILENT }: EngineOptions, config: Config): Services["report"] {
  return (event) => {
    logEvent(logger, event);
    const notice = config.compaction.notifyUser ? noticeFor(event) : undefined;
    try {
      onEvent?.(event);
      if (notice) onNotice?.(notice, event.session);
    } catch (error) {
      logger.warn({ reason: messageOf(error) }, "event listener failed");
    }
  };
}

/** Loads the config and its plugins, and opens the store. */
export async function startServices(options: EngineOptions): Promise<Started> {
  const { logger = SILENT, now = Date.now } = options;
  const config = await configFrom(options.config);
  const extensions = new Extensions(config, (message) => logger.warn({}, message));
  await extensions.loadPlugins();
  const location = options.store ?? config.store ?? defaultStorePath();
  const store = await openStore(location);

  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const background = new Set<Promise<unknown>>();
  const services: Services = {
    config,
    workspace: config.workspace ?? defaultWorkspace(),
    // Files would outlive a store in memory, and with it the record that lets `forget` find them.
    writesNotes: config.workspace !== undefined || location !== IN_MEMORY,
    extensions,
    models: new ModelFacts(config, now, (model, window) =>
      logger.info({ model, window }, "window assumed; set it if it is wrong"),
    ),
    logger,
    now,
    report: reporter(options, config),
    traced,
    closing: closing.signal,
    detach(work) {
      const tracked = work
        .catch((error: unknown) => logger.warn({ reason: messageOf(error) }, "background work failed"))
        .finally(() => background.delete(tracked));
      background.add(tracked);
    },
  };

  async function settled(): Promise<void> {
    while (background.size > 0) await Promise.all(background);
  }
  let closed: Promise<void> | undefined;
  function close(): Promise<void> {
    closing.abort();
    closed ??= settled().then(() => store.close());
    return closed;
  }
  return { services, store, settled, close };
}
