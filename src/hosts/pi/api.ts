// The part of pi's extension API that the extension uses, as of 1.11.0.

export type PiMessage = { readonly role: string; readonly timestamp?: number } & Readonly<Record<string, unknown>>;

export interface Entry {
  readonly type: string;
  readonly id: string;
  readonly parentId: string | null;
  /** Only a compaction has these. */
  readonly summary?: string;
  readonly firstKeptEntryId?: string;
  readonly details?: unknown;
}

export interface Model {
  readonly provider: string;
  readonly id: string;
  readonly contextWindow: number;
  readonly maxTokens: number;
  readonly reasoning?: boolean;
}

export interface SessionManager {
  getSessionId(): string;
  getSessionFile(): string | undefined;
  getLeafEntry(): Entry | undefined;
  getEntry(id: string): Entry | undefined;
  /** What pi would send by itself: its last compaction, and the messages that it keeps. */
  buildSessionProjection(): { readonly messages: PiMessage[] };
}

export interface ModelRegistry {
  streamSimple(
    model: Model,
    context: { systemPrompt?: string; messages: PiMessage[] },
    options: { signal: AbortSignal; maxTokens: number; reasoning?: string; sessionId?: string },
  ): { result(): Promise<PiMessage> };
}

export interface PiContext {
  readonly hasUI: boolean;
  readonly ui: { notify(text: string, level: "info" | "warning"): void };
  readonly sessionManager: SessionManager;
  readonly modelRegistry: ModelRegistry;
  readonly model: Model | undefined;
  readonly thinkingLevel?: string;
  readonly signal: AbortSignal | undefined;
}

export interface Compaction {
  readonly summary: string;
  /** Null keeps nothing. */
  readonly firstKeptEntryId: string | null;
  readonly tokensBefore: number;
  readonly details: unknown;
}

export interface CompactEvent {
  readonly reason: "manual" | "threshold" | "overflow";
  readonly customInstructions?: string;
  readonly signal: AbortSignal;
}

export interface Events {
  context: { readonly messages: PiMessage[] };
  context_with_system: { readonly messages: PiMessage[] };
  message_end: { readonly message: PiMessage };
  turn_end: { readonly entries: readonly unknown[]; readonly messageEntryId: string };
  agent_before_settle: unknown;
  session_before_compact: CompactEvent;
  session_shutdown: unknown;
}

export interface ExtensionApi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: PiContext) => unknown): void;
  getSettings(): { readonly images?: { readonly blockImages?: boolean } };
  getActiveTools(): string[];
  registerCommand(
    name: string,
    command: { description: string; handler(typed: string, context: PiContext): Promise<void> },
  ): void;
  registerTool(tool: {
    name: string;
    label: string;
    description: string;
    parameters: unknown;
    execute(id: string, input: unknown, signal: unknown, onUpdate: unknown, context: PiContext): Promise<unknown>;
  }): void;
}

/** What the running pi exports. Only a file that pi loads itself can import it, so the installed file passes it on. */
export interface PiLibrary {
  convertToLlm(messages: PiMessage[]): PiMessage[];
  sessionEntryToContextMessages(entry: Entry): PiMessage[];
}
