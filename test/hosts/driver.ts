import type { ConfigInput, Engine, EngineEvent, Logger } from "../../src/index.ts";
import type { Provider } from "../support/provider/provider.ts";

/** A message of OpenAI's Chat Completions. The suites speak this format, and a driver translates. */
export interface ChatMessage {
  role: "user" | "assistant" | "tool";
  content: unknown;
  tool_calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

/** What a host is started on. It stays the same across a restart. */
export interface Site {
  /** Serves the model `m` in every protocol. */
  provider: Provider;
  /** A config's `providers`, in which that model is `mock/m`. */
  providers: ConfigInput["providers"];
  window: number;
  /** A scratch folder. */
  folder: string;
  store: string;
  config: ConfigInput;
  logger: Logger;
  onEvent(event: EngineEvent): void;
  now(): number;
}

export interface Request {
  /** The whole history. A host that keeps its own reads only what follows the last reply. */
  messages: ChatMessage[];
  system?: string;
  session?: string;
  owner?: string;
  /** For the provider, whose script may have to tell identical requests apart. */
  headers?: Record<string, string>;
}

export interface Host {
  /**
   * Calls the model and runs its calls of `recall_search`. It returns what that added to the history, and is asked
   * again if that ends in a tool's result.
   */
  ask(request: Request): Promise<ChatMessage[]>;
  /** Both act as the host's user would, and reject if that fails. */
  compact(request: Request): Promise<unknown>;
  undo(request: Request): Promise<unknown>;
  /** Waits for background work. */
  idle(): Promise<unknown>;
  close(): Promise<unknown>;
  /** Only test/safety needs it. */
  engine?: Engine;
}

export type Driver = (site: Site) => Promise<Host>;
