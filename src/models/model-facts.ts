import { LRUCache } from "lru-cache";
import type { Config } from "../config/schema.ts";
import { type Prices, pricesOf } from "./catalog.ts";
import { type KnownWindow, type WindowOptions, windowOf } from "./window.ts";

/** For a model that nothing knows. If it is too high, the first overflow corrects it. */
const ASSUMED_WINDOW = 128_000;

const FRESH_MILLISECONDS = 60_000;
const MOST_REMEMBERED = 256;

/** Looks up windows and prices, and remembers a window for a minute so that no turn has to probe its server. */
export class ModelFacts {
  readonly #config: Config;
  readonly #windows: LRUCache<string, Promise<KnownWindow | undefined>>;

  /** For each model whose window is assumed, the most that it has been seen to take. */
  readonly #assumed = new LRUCache<string, number>({ max: MOST_REMEMBERED });
  readonly #onAssumed: (model: string, window: number) => void;

  constructor(config: Config, now: () => number, onAssumed: (model: string, window: number) => void) {
    this.#onAssumed = onAssumed;
    this.#config = config;
    this.#windows = new LRUCache({ max: MOST_REMEMBERED, ttl: FRESH_MILLISECONDS, ttlResolution: 0, perf: { now } });
  }

  /** `clientWindow` is what a client works to, which only the config can raise. */
  async window(model: string | undefined, server?: WindowOptions, clientWindow?: number): Promise<number> {
    const found = model === undefined ? undefined : await this.#lookUp(model, server);
    if (!found) return this.#config.window ?? clientWindow ?? this.#assume(model);
    return found.source === "config" ? found.tokens : Math.min(found.tokens, clientWindow ?? Infinity);
  }

  /** A call that was answered shows that the window holds at least its prompt and its answer. */
  answered(model: string | undefined, tokens: number): void {
    if (model !== undefined && tokens > (this.#assumed.get(model) ?? Infinity)) this.#assumed.set(model, tokens);
  }

  #assume(model: string | undefined): number {
    if (model !== undefined && !this.#assumed.has(model)) {
      this.#assumed.set(model, ASSUMED_WINDOW);
      this.#onAssumed(model, ASSUMED_WINDOW);
    }
    return this.#assumed.get(model ?? "") ?? ASSUMED_WINDOW;
  }

  #lookUp(model: string, server?: WindowOptions): Promise<KnownWindow | undefined> {
    const key = `${server?.baseUrl} ${model}`;
    const known = this.#windows.get(key);
    if (known) return known;
    const window = windowOf(model, this.#config, server);
    this.#windows.set(key, window);
    return window;
  }

  async prices(model: string | undefined): Promise<Prices | undefined> {
    return model === undefined ? undefined : pricesOf(model, this.#config);
  }
}
