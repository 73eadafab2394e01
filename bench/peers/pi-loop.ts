import { builderFor } from "../../test/support/conversations.ts";
import { API_KEY, type ChatMessage, type Contender, type Setup } from "./contender.ts";

export interface PiMessage {
  readonly role: string;
  readonly content: readonly { type: string; text?: string; id?: string; name?: string }[];
  readonly stopReason?: string;
  readonly errorMessage?: string;
}

/** The parts of pi, or of OpenClaw, which keeps its sessions the same way. */
export interface PiHost {
  append(message: PiMessage): void;
  /** The messages that the model is sent. */
  context(): PiMessage[];
  isDue(): boolean;
  compact(trigger: "budget" | "overflow" | "manual"): Promise<boolean>;
  complete(model: object, context: object, options: object): Promise<PiMessage>;
  /** The characters of a tool result that the host lets into a session. */
  readonly longestResult?: number;
}

export function piModel({ baseURL, model, window, maxOutputTokens }: Setup) {
  return {
    id: model,
    name: model,
    provider: "bench",
    api: "openai-completions",
    baseUrl: baseURL,
    contextWindow: window,
    maxTokens: maxOutputTokens,
    reasoning: false,
    input: ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    compat: { supportsUsageInStreaming: true },
  };
}

/** What both agents do around a model call: check the threshold first, and after an overflow compact and retry. */
export function piLoop(setup: Setup, host: PiHost): Contender {
  const build = builderFor("pi");
  const tools = setup.tools.map((tool) => tool.function);
  let last: PiMessage | undefined;

  function toPi(message: ChatMessage): unknown[] {
    const text = String(message.content);
    if (message.role === "assistant") return build.assistant(text);
    if (message.role !== "tool") return build.user(text);
    const call = last?.content.find(({ id }) => id === message.tool_call_id);
    return build.results([{ id: message.tool_call_id, name: call?.name, text: text.slice(0, host.longestResult) }]);
  }
  const ask = (): Promise<PiMessage> =>
    host.complete(
      piModel(setup),
      { systemPrompt: setup.system, tools, messages: host.context() },
      { apiKey: API_KEY, maxTokens: setup.maxOutputTokens },
    );

  return {
    async turn(add) {
      for (const message of add.flatMap(toPi)) host.append({ ...(message as PiMessage), timestamp: Date.now() });
      if (host.isDue()) await host.compact("budget");
      let reply = await ask();
      if (/context (length|size)/.test(reply.errorMessage ?? "") && (await host.compact("overflow"))) {
        reply = await ask();
      }
      if (reply.stopReason === "error") throw new Error(reply.errorMessage);
      host.append(reply);
      last = reply;
      return reply.content.map(({ text }) => text ?? "").join("");
    },
    compact: () => host.compact("manual"),
  };
}
