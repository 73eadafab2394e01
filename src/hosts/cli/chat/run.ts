import { loadConfig } from "../../../config/load.ts";
import type { Config } from "../../../config/schema.ts";
import { counted } from "../../../conversation/text.ts";
import { hasCode, ThroughlineError } from "../../../error.ts";
import type { EngineEvent, Session } from "../../../index.ts";
import { ModelChain } from "../../../models/model-chain.ts";
import { nameOf, sessionChain, summarizerChain } from "../../../models/names.ts";
import { createEngine, type Engine } from "../../../session/engine.ts";
import type { CommonOptions } from "../command.ts";
import { Assistant, reasonOf } from "./assistant.ts";
import { type Chat, newSessionId, runCommand } from "./commands.ts";
import { pipedInput, TerminalInput } from "./input.ts";
import { chatLogger } from "./log.ts";
import { Screen } from "./screen.ts";

export interface ChatOptions extends CommonOptions {
  readonly session?: string;
  readonly model?: string;
  readonly window?: number;
  readonly verbose?: boolean;
}

/** Long enough for a summary that is nearly done to be stored for the next run. */
const LAST_WAIT_MILLISECONDS = 3_000;
const EXIT_CODES = { SIGINT: 130, SIGTERM: 143 } as const;

/** The flags go into the config, so that the summariser and the fallbacks see the same model and window. */
async function configFor(options: ChatOptions): Promise<Config> {
  const config = await loadConfig(options.config);
  const [primary, ...fallbacks] = sessionChain(config, options.model).map(nameOf);
  if (primary === undefined) {
    const remedy = "Give one with --model, such as anthropic/claude-sonnet-4-6 or ollama/llama3.1:8b";
    throw new ThroughlineError("invalid_config", `No model is named. ${remedy}, or set model in the config.`);
  }
  // A summariser's name that can't be resolved should stop the chat now, and not its first compaction.
  summarizerChain(config, primary);
  return { ...config, model: { primary, fallbacks }, window: options.window ?? config.window };
}

async function openSession(engine: Engine, id: string = newSessionId()): Promise<Session> {
  try {
    return await engine.find(id);
  } catch (error) {
    if (!hasCode(error, "not_found")) throw error;
    return engine.session(id, { format: "ai-sdk" });
  }
}

function resumeCommand({ model, window, config, store }: ChatOptions, session: string): string {
  const quoted = (text: string): string => (/^[\w@:./+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  // A database's URL may hold its password.
  const flags = Object.entries({ session, model, window, config, store: store?.includes("://") ? "URL" : store });
  const given = flags.flatMap(([flag, value]) => (value === undefined ? [] : `--${flag} ${quoted(String(value))}`));
  return ["throughline chat", ...given].join(" ");
}

async function respond(chat: Chat, screen: Screen, line: string, signal: AbortSignal): Promise<void> {
  const answer = await runCommand(chat, line, signal);
  if (answer === undefined) await chat.assistant.reply(chat.session, line.replace(/^\/\//, "/"), signal);
  else screen.answer(answer);
}

async function converse(chat: Chat, screen: Screen): Promise<void> {
  const interactive = process.stdin.isTTY && process.stderr.isTTY;
  let current: AbortController | undefined;
  let stopped = false;
  const stop = (name?: keyof typeof EXIT_CODES): void => {
    if (name) process.exitCode = EXIT_CODES[name];
    stopped = true;
    current?.abort();
    input.close();
  };
  const interrupt = (): void => (current && !current.signal.aborted ? current.abort() : stop());
  const input = interactive ? new TerminalInput(interrupt) : pipedInput();
  screen.overlay = input;
  process.once("SIGINT", stop).once("SIGTERM", stop);

  while (!chat.over && !stopped) {
    const line = await input.next();
    if (line === undefined || stopped) break;
    if (line.trim() === "") continue;
    current = new AbortController();
    const { signal } = current;
    await respond(chat, screen, line, signal).catch((error: unknown) => {
      screen.tell(signal.aborted ? "Stopped." : `Error: ${reasonOf(error)}`);
      if (!interactive && !stopped) process.exitCode = 1;
    });
    current = undefined;
  }
  input.close();
  process.off("SIGINT", stop).off("SIGTERM", stop);
  if (!interactive && !stopped) await chat.engine.idle(LAST_WAIT_MILLISECONDS);
}

export async function runChat(options: ChatOptions): Promise<void> {
  Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });
  const config = await configFor(options);
  const screen = new Screen();
  const logger = chatLogger(screen);
  const assistant = new Assistant(new ModelChain(config), screen, logger);
  // A missing key or an unknown provider stops the chat before a session is made for it.
  await assistant.options({ format: "ai-sdk" });
  const onEvent = (event: EngineEvent): void => {
    if (!options.verbose || event.type !== "compaction-complete" || event.checkpoint.trigger === "manual") return;
    screen.tell(`🧹 Auto-compaction complete (count ${event.count}).`);
  };
  const engine = await createEngine({
    config,
    store: options.store,
    logger,
    onEvent,
    onNotice: (text) => screen.tell(text),
  });
  try {
    const session = await openSession(engine, options.session);
    const { messages, model } = await session.status(await assistant.options(session));
    const opening =
      messages > 0 ? `Resumed session ${session.id} (${counted(messages, "message")})` : `New session ${session.id}`;
    screen.tell(`${opening} with ${model}. /help lists the commands.`);
    const chat: Chat = { engine, assistant, session, over: false };
    await converse(chat, screen);
    screen.tell(`To resume: ${resumeCommand(options, chat.session.id)}`);
  } finally {
    await engine.close();
  }
}
