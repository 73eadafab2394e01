import type { ChatCompletionFunctionTool, ChatCompletionMessageParam } from "openai/resources";

export type ChatMessage = ChatCompletionMessageParam;

/** What every contender is given alike. */
export interface Setup {
  /** Any server that speaks OpenAI's Chat Completions, with its `/v1`. It both chats and summarises. */
  readonly baseURL: string;
  readonly model: string;
  readonly window: number;
  /** The recent tokens that a compaction keeps. */
  readonly tail: number;
  readonly maxOutputTokens: number;
  readonly system: string;
  readonly tools: readonly ChatCompletionFunctionTool[];
  /** An empty folder for whatever it stores. */
  readonly folder: string;
}

/** One conversation, kept inside its window by one product. */
export interface Contender {
  /** Adds the user's messages or tool results, compacts as the product would, and returns the text of the reply. */
  turn(add: readonly ChatMessage[]): Promise<string>;
  /** Compacts now, where the product has a command for that. False if it found nothing to compact. */
  compact?(): Promise<boolean>;
  /** What only the product can tell. `trims` counts the times that it cut old results short to avoid a wait. */
  readonly counts?: { degraded: number; trims: number };
  close?(): Promise<void>;
}

export const API_KEY = "dummy";

/** Each loads only when it is started. */
export const CONTENDERS = {
  Throughline: async (setup: Setup) => (await import("./throughline.ts")).startThroughline(setup),
  "Throughline economy": async (setup: Setup) => (await import("./throughline.ts")).startThroughline(setup, "economy"),
  "OpenClaw default": async (setup: Setup) => (await import("./openclaw.ts")).startOpenClaw(setup),
  "OpenClaw safeguard": async (setup: Setup) => (await import("./openclaw-safeguard.ts")).startSafeguard(setup),
  pi: async (setup: Setup) => (await import("./pi.ts")).startPi(setup),
  LangChain: async (setup: Setup) => (await import("./langchain.ts")).startLangChain(setup),
  Mastra: async (setup: Setup) => (await import("./mastra.ts")).startMastra(setup, "scaled"),
  "Mastra unscaled": async (setup: Setup) => (await import("./mastra.ts")).startMastra(setup, "own"),
} satisfies Record<string, (setup: Setup) => Promise<Contender>>;

export type ContenderName = keyof typeof CONTENDERS;
