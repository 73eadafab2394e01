// The part of Claude Code's function hooks that the plugin uses, as of 2.1.358.

export type Block = { readonly type: string } & Readonly<Record<string, unknown>>;

/** A message of the Messages API. One may span several rows, and the reminders that Claude Code adds to them. */
export interface ApiMessage {
  readonly role: "user" | "assistant";
  readonly content: readonly Block[];
}

/** A row of the transcript. With its `handle` it stands as Claude Code has it, and without one it is built anew. */
export interface Row {
  readonly role: "user" | "assistant";
  readonly text: string;
  readonly toolUses: readonly { readonly tool_use_id: string; readonly tool: string; readonly input: unknown }[];
  readonly toolResults?: readonly { readonly tool_use_id: string; readonly text: string; readonly isError: boolean }[];
  readonly handle?: string;
}

export interface ModelCall {
  readonly prompt: string;
  readonly maxTokens: number;
  readonly model?: string;
  readonly system?: string;
  /** Sends the prompt after the last request of the main conversation, or of this agent. */
  readonly from?: { readonly agentId?: string };
}

export type ModelAnswer =
  | { readonly isAnswered: true; readonly text: string; readonly content?: readonly Block[]; readonly usage: unknown }
  | { readonly isAnswered: false; readonly reason: string; readonly status?: number | null; readonly error?: string };

export interface ContextUsage {
  readonly window: number;
  readonly breakdown?: { readonly rawMaxTokens: number; readonly autoCompactThreshold?: number };
}

export type Piece = { readonly stream: "stdout" | "stderr"; readonly text: string } | { readonly exit: unknown };

/** The `$` of a hook. Claude Code reads a plugin's source for its calls, so each is spelled out in full. */
export interface Client {
  readonly plugin: { readonly root: string };
  readonly fs: { read(path: string): Promise<string> };
  readonly ui: { log(text: string): void };
  readonly clock: { after(milliseconds: number, run: () => unknown): unknown };
  readonly agent: { list(): Promise<readonly { readonly id: string }[]> };
  readonly model: { complete(call: ModelCall, options: { signal: AbortSignal }): Promise<ModelAnswer> };
  readonly command: {
    register(command: { name: string; description: string; argumentHint: string }): Promise<unknown>;
    run(command: { command: string; args: string }): Promise<unknown>;
  };
  readonly process: {
    open(request: { argv: readonly string[] }): Promise<{ token: unknown }>;
    send(request: { token: unknown; text: string }): Promise<void>;
    read(request: { token: unknown }): Promise<Piece>;
  };
  readonly session: {
    id(): Promise<string>;
    model(): Promise<string>;
    usage(options: { breakdown: "summary" }): Promise<{ context: ContextUsage }>;
    messages(options: { as: "api"; agentId?: string }): Promise<ApiMessage[] | { deny: string }>;
    waitUntil(work: Promise<unknown>): void;
  };
}

export interface CompactEvent {
  readonly trigger: "manual" | "auto" | "plugin" | "precompute";
  readonly agentId?: string;
  readonly instructions?: string;
  readonly messages: readonly Row[];
}

export type CompactAnswer =
  | { readonly messages: readonly Row[]; readonly tokensBefore?: number; readonly tokensAfter?: number }
  | { readonly skip: string };

export interface StepEvent {
  readonly model: string;
  readonly agentId?: string;
}

export type Step = AsyncGenerator<unknown, { readonly usage: unknown }>;
export type ToolEvent = { readonly tool: string; readonly agentId?: string } & Readonly<Record<string, unknown>>;

/** Runs what Claude Code would have done. Its signal aborts when the user interrupts. */
type Next<Event, Result> = ((event: Event) => Result) & { readonly signal: AbortSignal };
type Hook<Event, Result> = ($: Client, event: Event, next: Next<Event, Result>) => Result;

export interface On {
  (name: "session.start" | "turn.complete", hook: Hook<{ readonly agentId?: string }, Promise<unknown>>): void;
  (name: "turn.step", hook: Hook<StepEvent, Step>): void;
  (name: "session.compact", hook: Hook<CompactEvent, Promise<CompactAnswer>>): void;
  (name: "tool.list", hook: Hook<unknown, Promise<{ readonly value: readonly unknown[] }>>): void;
  (name: "tool.call", matcher: { tool: RegExp }, hook: Hook<ToolEvent, Promise<unknown>>): void;
  (name: "command.run", matcher: { command: string }, hook: Hook<{ readonly args: string }, Promise<unknown>>): void;
}
