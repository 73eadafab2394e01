import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Config } from "../config/schema.ts";
import type { Trigger } from "../conversation/entry.ts";
import { withDeadline } from "../deadline.ts";
import { messageOf, ThroughlineError } from "../error.ts";

export interface ProviderRequest {
  /** The original messages to summarise, in the session's format. */
  readonly messages: readonly unknown[];
  readonly signal: AbortSignal;
  /** The instructions that the built-in summariser gets, with the focus. */
  readonly customInstructions: string;
  readonly summarizationInstructions: Pick<Config["compaction"], "identifierPolicy" | "identifierInstructions">;
  readonly previousSummary?: string;
}

/** A plugin's summariser. If it throws, times out or writes what the audit refuses, the built-in one runs. */
export interface CompactionProvider {
  readonly id: string;
  readonly label?: string;
  summarize(request: ProviderRequest): Promise<string> | string;
}

export interface BeforeCompaction {
  readonly sessionId?: string;
  readonly trigger: Trigger;
  /** The messages in the context, and how many of them are about to leave it. */
  readonly messageCount: number;
  readonly compactingCount: number;
  readonly tokenCount: number;
  readonly messages: readonly unknown[];
}

export interface AfterCompaction {
  readonly sessionId?: string;
  readonly trigger: Trigger;
  readonly messageCount: number;
  readonly compactedCount: number;
  readonly tokenCount: number;
  readonly summary: string;
  readonly degraded: boolean;
}

export interface Hooks {
  readonly before_compaction: BeforeCompaction;
  readonly after_compaction: AfterCompaction;
}

export interface ContextRequest {
  readonly sessionId: string;
  /** Every original message of the session. */
  readonly messages: readonly unknown[];
  readonly tokenBudget: number;
  readonly signal?: AbortSignal;
}

/** Replaces the built-in view and compaction. The session is still stored, and what it throws fails the turn. */
export interface ContextEngine {
  readonly id: string;
  /** The messages to send. */
  assemble(request: ContextRequest): Promise<readonly unknown[]> | readonly unknown[];
  /** Called on a manual compaction and after an overflow. The next `assemble` should return less. */
  compact?(request: ContextRequest & { readonly trigger: Trigger; readonly focus?: string }): Promise<void> | void;
}

/** What a plugin module's default export, a function or an object with `register`, is called with. */
export interface PluginApi {
  registerCompactionProvider(provider: CompactionProvider): void;
  registerContextEngine(engine: ContextEngine): void;
  /** Hooks run in order and are awaited. They only observe: a throw or a timeout is logged and changes nothing. */
  on<K extends keyof Hooks>(name: K, hook: (event: Hooks[K]) => unknown): void;
}

const HOOK_MILLISECONDS = 30_000;

export class Extensions implements PluginApi {
  readonly #config: Config;
  readonly #warn: (message: string) => void;
  readonly #providers = new Map<string, CompactionProvider>();
  readonly #engines = new Map<string, ContextEngine>();
  readonly #hooks: { [K in keyof Hooks]: ((event: Hooks[K]) => unknown)[] } = {
    before_compaction: [],
    after_compaction: [],
  };

  constructor(config: Config, warn: (message: string) => void) {
    this.#config = config;
    this.#warn = warn;
  }

  registerCompactionProvider = (provider: CompactionProvider): void => {
    this.#providers.set(provider.id, provider);
  };

  registerContextEngine = (engine: ContextEngine): void => {
    this.#engines.set(engine.id, engine);
  };

  on = <K extends keyof Hooks>(name: K, hook: (event: Hooks[K]) => unknown): void => {
    if (!Object.hasOwn(this.#hooks, name)) {
      throw new ThroughlineError(
        "invalid_config",
        `There is no hook "${name}". Use before_compaction or after_compaction.`,
      );
    }
    this.#hooks[name].push(hook);
  };

  async loadPlugins(): Promise<void> {
    for (const path of this.#config.plugins) {
      try {
        const module = await import(pathToFileURL(resolve(path)).href);
        const plugin = module.default ?? module;
        await (typeof plugin === "function" ? plugin(this) : plugin.register(this));
      } catch (cause) {
        const remedy = "Its default export must be a function that takes the plugin API.";
        throw new ThroughlineError("invalid_config", `The plugin ${path} failed: ${messageOf(cause)}. ${remedy}`, {
          cause,
        });
      }
    }
  }

  /** The selected provider. An unknown id only warns, since an OpenClaw config may name one of OpenClaw's own. */
  provider(): CompactionProvider | undefined {
    const { provider: id } = this.#config.compaction;
    if (id === undefined || id === "throughline") return undefined;
    if (!this.#providers.has(id)) this.#warn(`No compaction provider "${id}" is registered; using the built-in one.`);
    return this.#providers.get(id);
  }

  contextEngine(): ContextEngine | undefined {
    const { contextEngine: id } = this.#config;
    const engine = id === undefined ? undefined : this.#engines.get(id);
    if (engine || id === undefined) return engine;
    throw new ThroughlineError(
      "invalid_config",
      `No context engine "${id}" is registered. Add its module to "plugins".`,
    );
  }

  /** `event` is built only if somebody listens, and anew for each, so that no hook can change what the engine holds. */
  async run<K extends keyof Hooks>(name: K, event: () => Hooks[K]): Promise<void> {
    for (const hook of this.#hooks[name]) {
      try {
        await withDeadline({ milliseconds: HOOK_MILLISECONDS }, async () => hook(event()));
      } catch (error) {
        this.#warn(`A ${name} hook failed: ${messageOf(error)}`);
      }
    }
  }
}
