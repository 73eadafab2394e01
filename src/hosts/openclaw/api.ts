/** The part of OpenClaw's plugin interface that we use, as of 2026.9.6. OpenClaw is not a dependency. */

export type ModelChoice = string | { readonly primary?: string };

export interface HostConfig {
  readonly agents?: {
    readonly defaults?: {
      readonly model?: ModelChoice;
      readonly models?: Readonly<Record<string, { readonly alias?: string }>>;
      readonly compaction?: Readonly<Record<string, unknown>>;
    };
    readonly entries?: Readonly<Record<string, { readonly model?: ModelChoice }>>;
  };
  readonly models?: {
    readonly providers?: Readonly<Record<string, { readonly models?: readonly HostModel[] }>>;
  };
  readonly plugins?: {
    readonly slots?: { readonly contextEngine?: string };
    readonly entries?: Readonly<Record<string, PluginEntry>>;
  };
}

interface HostModel {
  readonly id: string;
  readonly contextWindow?: number;
  readonly contextTokens?: number;
  readonly maxTokens?: number;
}

interface PluginEntry {
  readonly config?: unknown;
  readonly llm?: { readonly allowModelOverride?: boolean };
}

export interface Llm {
  complete(request: {
    readonly messages: readonly { readonly role: "user"; readonly content: string }[];
    readonly systemPrompt: string;
    readonly purpose: string;
    readonly maxTokens: number;
    readonly signal: AbortSignal;
    readonly model?: string;
    readonly reasoning?: string;
  }): Promise<{
    readonly text: string;
    readonly stopReason?: string;
    readonly usage?: Partial<Record<"inputTokens" | "outputTokens" | "cacheReadTokens" | "cacheWriteTokens", number>>;
  }>;
}

export interface SessionRef {
  readonly sessionId: string;
  readonly sessionKey?: string;
  readonly sessionTarget?: { readonly agentId?: string; readonly storePath?: string };
}

/** What every callback of a context engine may be given. */
export interface EngineParams extends SessionRef {
  readonly tokenBudget?: number;
  readonly runtimeSettings?: {
    readonly model: { readonly provider: string | null; readonly resolved: string | null };
    readonly limits: { readonly promptTokenBudget: number | null; readonly maxOutputTokens: number | null };
  };
  readonly runtimeContext?: {
    readonly llm?: Llm;
    readonly tokenBudget?: number;
    readonly trigger?: string;
    readonly attempt?: number;
  };
}

export interface AssembleParams extends EngineParams {
  readonly messages: unknown[];
  readonly availableTools?: ReadonlySet<string>;
}

export interface CompactParams extends EngineParams {
  readonly compactionTarget?: "budget" | "threshold";
  readonly currentTokenCount?: number;
  readonly customInstructions?: string;
  readonly abortSignal?: AbortSignal;
}

export interface CompactAnswer {
  readonly ok: boolean;
  readonly compacted: boolean;
  readonly reason?: string;
  readonly result?: { readonly summary: string; readonly tokensBefore: number; readonly tokensAfter: number };
}

export interface SummarizeParams {
  readonly messages: readonly unknown[];
  readonly previousSummary?: string;
  readonly customInstructions?: string;
  readonly signal?: AbortSignal;
}

export interface HostTool {
  readonly name: string;
  readonly label: string;
  readonly description: string;
  readonly parameters: object;
  readonly catalogMode: "direct-only";
  execute(id: string, input: unknown): Promise<{ content: { type: "text"; text: string }[]; details: object }>;
}

export interface CommandContext extends Partial<SessionRef> {
  readonly args?: string;
  readonly config: HostConfig;
}

export interface PluginApi {
  readonly config: HostConfig;
  readonly logger: { info(line: string): void; warn(line: string): void };
  readonly runtime: {
    readonly llm: Llm;
    /** The model that OpenClaw uses when its config names none. */
    readonly agent: { readonly defaults: { readonly provider: string; readonly model: string } };
    readonly config: { current(): HostConfig };
    readonly state: { resolveStateDir(): string };
  };
  registerContextEngine(id: string, factory: (context: { readonly config?: HostConfig }) => object): void;
  registerCompactionProvider(provider: {
    readonly id: string;
    readonly label: string;
    summarize(params: SummarizeParams): Promise<string>;
  }): void;
  registerTool(factory: (context: Partial<SessionRef>) => HostTool[] | null, options: { names: string[] }): void;
  registerCommand(command: {
    readonly name: string;
    readonly description: string;
    readonly acceptsArgs: boolean;
    readonly requireAuth: boolean;
    handler(context: CommandContext): Promise<{ text: string }>;
  }): void;
  registerService(service: { readonly id: string; start(): void; stop(): Promise<void> }): void;
  on(hook: "session_end", handler: (event: SessionRef & { readonly reason?: string }) => Promise<void>): void;
}

export type Target = Pick<SessionRef, "sessionId" | "sessionKey"> & SessionRef["sessionTarget"];

type Delta =
  | { readonly kind: "missing" | "reset" }
  | {
      readonly kind: "page";
      readonly cursor: string;
      readonly events: readonly { readonly event: unknown }[];
      readonly hasMore: boolean;
      /** The next event alone is larger than a page. */
      readonly requiredBytes?: number;
    };

interface Transcripts {
  /** During a turn, that turn is left out. */
  readSessionTranscriptEvents(target: Target): Promise<unknown[]>;
  /** The same events in pages. A cursor lasts until the transcript is rewritten. */
  readSessionTranscriptRawDelta(
    page: Target & { cursor?: string; maxEvents: number; maxBytes: number },
  ): Promise<Delta>;
  /** Adds a line that the user sees and the model doesn't. */
  appendAssistantMirrorMessageByIdentity(line: Target & { readonly text: string }): Promise<unknown>;
}

/** OpenClaw as the plugin reaches it. */
export interface Host {
  readonly api: PluginApi;
  readonly transcripts: () => Promise<Transcripts>;
}

export const PLUGIN_ID = "throughline";
