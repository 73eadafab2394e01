import type { ApiMessage, CompactAnswer, CompactEvent, ContextUsage, ModelAnswer, ModelCall } from "./api.ts";

/** `throughline.json` in the plugin's folder, which `install` writes. */
export interface Installed {
  /** Starts the worker: the process that holds the engine, since a plugin can't. */
  readonly argv: readonly string[];
  readonly tools: readonly { readonly name: string; readonly description: string; readonly inputSchema: unknown }[];
}

/** The main conversation of a session, or one of its sub-agents. */
export interface Loop {
  readonly session: string;
  readonly agentId?: string;
}

/** A loop's messages: all that Claude Code holds, or only those after the last update. */
export interface Update extends Loop {
  readonly messages: readonly ApiMessage[];
  readonly isWhole: boolean;
}

/** What the plugin asks of the worker. Calls about one loop are carried out in the order made. */
export interface WorkerCalls {
  /** A request that ended with these messages has been answered. */
  answered(call: Update & { readonly model: string; readonly usage: unknown }): Promise<void>;
  store(call: Update): Promise<void>;
  compact(call: Update & { readonly event: CompactEvent }): Promise<CompactAnswer>;
  /** Stops the compaction that is under way, at once. */
  interrupt(call: Loop): void;
  command(call: Update & { readonly typed: string }): Promise<string>;
  recall(call: Update & { readonly tool: string; readonly input: unknown }): Promise<string>;
  /** Resolves when no summary is being written. */
  idle(call: null): Promise<void>;
}

/** What the worker asks of the plugin. */
export interface PluginCalls {
  complete(call: { readonly id: number; readonly request: ModelCall }): Promise<ModelAnswer>;
  cancel(id: number): void;
  /** The main conversation's model, and where Claude Code compacts it. */
  limits(call: null): Promise<ContextUsage & { readonly model: string }>;
  tell(text: string): void;
}

/** The focus of a `/compact` that takes the last compaction back. A plugin can replace messages at no other time. */
export const UNDO = "undo";
