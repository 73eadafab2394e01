import type { Config } from "../config/schema.ts";
import { type Connection, connect } from "./connect.ts";
import { type FallbackOptions, tryInOrder } from "./fallback.ts";
import { type ModelRef, nameOf, sessionChain } from "./names.ts";

export interface ChainAttempt<T> extends Pick<FallbackOptions<ModelRef>, "mayMoveOn"> {
  readonly work: (connection: Connection) => Promise<T>;
  readonly onFallback?: (failed: string, next: string, error: unknown) => void;
}

/** The session's model and its fallbacks, for a host that calls the model by the config. */
export class ModelChain {
  readonly #config: Config;
  readonly #refs: readonly ModelRef[];
  readonly #connections = new Map<ModelRef, Connection>();

  constructor(config: Config) {
    this.#config = config;
    this.#refs = sessionChain(config);
  }

  /** Tries each model in turn, from the first every time: a fallback is never remembered. Throws the last failure. */
  run<T>({ work, mayMoveOn, onFallback }: ChainAttempt<T>): Promise<T> {
    return tryInOrder(this.#refs, async (ref) => work(await this.#connect(ref)), {
      mayMoveOn,
      onFailure: (error, failed, next) => next && onFallback?.(nameOf(failed), nameOf(next), error),
    });
  }

  async #connect(ref: ModelRef): Promise<Connection> {
    const window = ref === this.#refs[0] ? this.#config.window : undefined;
    const connection = this.#connections.get(ref) ?? (await connect(ref, { ...this.#config, window }));
    this.#connections.set(ref, connection);
    return connection;
  }
}
