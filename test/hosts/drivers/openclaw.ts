import { runCommand } from "../../../src/hosts/openclaw/command.ts";
import { ContextEngine } from "../../../src/hosts/openclaw/context-engine.ts";
import { closeEngines, engineFor } from "../../../src/hosts/openclaw/engines.ts";
import { settingsOf } from "../../../src/hosts/openclaw/settings.ts";
import { recallTools } from "../../../src/hosts/openclaw/tools.ts";
import type { Driver } from "../driver.ts";
import { chatClient, withRecall } from "../openai.ts";

const MOST_RECOVERIES = 3;
const EPOCH = 1_700_000_000_000;

function toPi({ role, content }, index) {
  const timestamp = EPOCH + index;
  if (role === "user") return { role, content, timestamp };
  const text = [{ type: "text", text: content }];
  return { role, content: text, provider: "mock", model: "m", stopReason: "stop", timestamp };
}

function fromPi({ role, content, summary }) {
  const text = typeof content === "string" ? content : (summary ?? content.map(({ text }) => text).join("\n"));
  return { role: role === "assistant" ? role : "user", content: text };
}

/** The plugin under the calls that OpenClaw makes in a turn. test/openclaw has it in the real gateway. */
export const openclaw: Driver = async ({ provider, window, folder, logger }) => {
  const send = chatClient(provider.baseURL);
  const config = {
    agents: { defaults: { model: "mock/m" } },
    models: { providers: { mock: { models: [{ id: "m", contextWindow: window }] } } },
    plugins: { slots: { contextEngine: "throughline" } },
  };
  const complete = async ({ systemPrompt, messages }) => {
    const { text } = await send({ system: systemPrompt }, messages.map(fromPi));
    return { text, stopReason: "stop" };
  };
  const api = {
    logger: { info: (line) => logger.info({}, line), warn: (line) => logger.warn({}, line) },
    runtime: {
      agent: { defaults: { provider: "openai", model: "built-in" } },
      llm: { complete },
      config: { current: () => config },
      state: { resolveStateDir: () => folder },
    },
  };
  const engine = await engineFor(api, settingsOf(config), {});

  function chatOf({ messages, session, owner = "main" }) {
    const transcript = messages.map(toPi);
    const events = () => [
      { type: "session", version: 4, id: session },
      ...transcript.map((message, index) => ({ type: "message", id: `e${index}`, message })),
    ];
    // Each request brings a transcript of its own, to which no earlier cursor applies.
    const readSessionTranscriptRawDelta = async ({ cursor }) =>
      cursor ? { kind: "reset" } : { kind: "page", cursor: "end", events: events().map((event) => ({ event })) };
    const host = { api, transcripts: async () => ({ readSessionTranscriptRawDelta }) };
    const ref = { sessionId: session, sessionKey: `agent:main:${owner}:${session}` };
    return { transcript, host, ref, plugin: new ContextEngine(host, config) };
  }

  async function answer(request, { transcript, ref, plugin }) {
    const runtimeSettings = { model: { provider: "mock", resolved: "m" }, limits: { promptTokenBudget: window } };
    const view = async (messages) =>
      (await plugin.assemble({ ...ref, messages, tokenBudget: window, runtimeSettings })).messages.map(fromPi);
    let context = [...(await view(transcript.slice(0, -1))), request.messages.at(-1)];
    const search = (query) => recallTools(api, ref)[0].execute("call", { query });
    for (let attempt = 1; ; ) {
      try {
        const added = await withRecall((await send(request, context)).messages, search);
        if (added.length === 1) return added[0];
        context.push(...added);
      } catch (error) {
        if (!/context length/.test(error.message) || attempt > MOST_RECOVERIES) throw error;
        const runtimeContext = { trigger: "overflow", attempt: attempt++ };
        await plugin.compact({ ...ref, tokenBudget: window, compactionTarget: "budget", runtimeContext });
        context = await view(transcript);
      }
    }
  }

  return {
    engine,
    async ask(request) {
      const chat = chatOf(request);
      const reply = await answer(request, chat);
      chat.transcript.push(toPi(reply, chat.transcript.length));
      await chat.plugin.commitTurn({ ...chat.ref, runtimeContext: { tokenBudget: window } });
      await chat.plugin.maintain(chat.ref);
      return [reply];
    },
    async compact(request) {
      const { ref, plugin } = chatOf(request);
      const { ok, reason } = await plugin.compact({ ...ref, tokenBudget: window, compactionTarget: "threshold" });
      if (!ok) throw new Error(reason);
    },
    undo(request) {
      const { host, ref } = chatOf(request);
      return runCommand(host, { ...ref, config, args: "undo" });
    },
    idle: () => engine.idle(),
    close: closeEngines,
  };
};
