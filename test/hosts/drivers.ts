import type { Driver } from "./driver.ts";
import { middleware } from "./drivers/ai-sdk.ts";
import { claudeCode } from "./drivers/claude-code.ts";
import { langchain } from "./drivers/langchain.ts";
import { engineTurn, sessionTurn, stepwise } from "./drivers/library.ts";
import { openAiAgents } from "./drivers/openai-agents.ts";
import { openclaw } from "./drivers/openclaw.ts";
import { pi } from "./drivers/pi.ts";
import { geminiProxy, ollamaProxy, proxy } from "./drivers/proxy.ts";
import { terminal } from "./drivers/terminal.ts";

/** Hosts whose clients hold the history, and needn't name a session. test/safety runs on these too. */
export const RESENDING: Record<string, Driver> = {
  "engine.turn": engineTurn,
  "the stepwise turn": stepwise,
  "the proxy": proxy,
  "the AI SDK middleware": middleware,
  "the LangChain middleware": langchain,
  "the Agents SDK's model": openAiAgents,
};

/** Hosts that serve several people, each in a named session. */
export const NAMING: Record<string, Driver> = {
  "session.turn": sessionTurn,
  "the OpenClaw plugin": openclaw,
};

/** Plugins in one person's coding agent. */
const NATIVE: Record<string, Driver> = { "the Claude Code plugin": claudeCode, "the pi extension": pi };

export const DRIVERS: Record<string, Driver> = { ...RESENDING, ...NAMING, ...NATIVE };

/** Hosts in a process of their own, and further APIs of the proxy. `npm run test:package` runs the contract on these. */
export const SLOW: Record<string, Driver> = {
  "the terminal chat": terminal,
  "the proxy, with Gemini's API": geminiProxy,
  "the proxy, with Ollama's API": ollamaProxy,
};
