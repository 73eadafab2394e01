import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import OpenAI from "openai";
import { chatUsage } from "../../src/formats/usage.ts";
import { createEngine } from "../../src/index.ts";
import { startProvider } from "./provider/provider.ts";
import { isSideCall, withSummarizer } from "./provider/summaries.ts";

const STOPS = { stop: "end", length: "length", tool_calls: "tool" };

/**
 * An agent loop as a user would write it: the official OpenAI client, a real engine and the loopback provider.
 * `request` is added to every turn; `share: false` leaves out `aside`, so that summaries go as flat text.
 */
export async function startAgent(setup = {}) {
  const { window = 4_096, config = {}, provider: served = {}, request = {}, share = true, ...engineOptions } = setup;
  const provider = await startProvider({ window, minCacheTokens: 128, respond: withSummarizer(), ...served });
  const client = new OpenAI({ baseURL: provider.baseURL, apiKey: "dummy", maxRetries: 0 });
  const workspace = config.workspace ?? mkdtempSync(join(tmpdir(), "throughline-"));
  const models = [{ id: "m", contextWindow: window }, ...(setup.models ?? [])];
  const providers = { mock: { baseUrl: provider.baseURL, apiKey: "dummy", api: "openai-completions", models } };
  const events = [];
  const notices = [];
  const logs = [];
  const record = (_, message) => logs.push(message);
  const open = () =>
    createEngine({
      store: ":memory:",
      logger: { info: record, warn: record },
      onNotice: (text) => notices.push(text),
      ...engineOptions,
      onEvent: (event) => {
        events.push(event);
        engineOptions.onEvent?.(event);
      },
      config: { model: "mock/m", providers, workspace, ...config },
    });

  const send = async (messages, { system, tools, model = "mock/m" }, max_tokens, signal) => {
    const body = { model: model.split("/")[1], tools, max_tokens };
    const opening = system ? [{ role: "system", content: system }] : [];
    const { choices, usage } = await client.chat.completions.create(
      { ...body, messages: [...opening, ...messages] },
      { signal },
    );
    return { message: choices[0].message, stop: STOPS[choices[0].finish_reason], usage: chatUsage(usage) };
  };

  const agent = {
    provider,
    workspace,
    events,
    notices,
    logs,
    engine: await open(),
    session: undefined,
    /** Every message that was handed to the engine or answered, and the context of the last call. */
    sent: [],
    context: [],
    options(more = {}) {
      const options = { ...request, ...more };
      const aside = async (messages, { maxOutputTokens, signal }) => {
        const { message, ...rest } = await send(messages, options, maxOutputTokens, signal);
        return { text: message.content ?? "", ...rest };
      };
      const call = async ({ messages, maxOutputTokens }) => {
        agent.context = messages;
        const { message, usage } = await send(messages, options, maxOutputTokens, options.signal);
        return { messages: [message], usage };
      };
      return { call, ...(share && { aside }), ...options };
    },
    async step(add, more) {
      agent.sent.push(...add);
      const { messages } = await agent.session.turn({ add, ...agent.options(more) });
      agent.sent.push(...messages);
      return messages[0];
    },
    say: (content, more) => agent.step([{ role: "user", content }], more),
    eventsOf: (type) => events.filter((event) => event.type === type),
    checkpoints: () => agent.eventsOf("compaction-complete").map((event) => event.checkpoint),
    summaryCalls: () => provider.requests.filter(isSideCall),
    chatCalls: () => provider.requests.filter((one) => !isSideCall(one)),
    async stored() {
      const raws = [];
      for await (const { raw } of agent.session.messages()) raws.push(raw);
      return raws;
    },
    async restart() {
      await agent.engine.close();
      agent.engine = await open();
      agent.session = await agent.engine.session("s", { format: "openai-chat" });
    },
    async close() {
      await agent.engine.close();
      await provider.close();
      if (!config.workspace) rmSync(workspace, { recursive: true, force: true });
    },
  };
  agent.session = await agent.engine.session("s", { format: "openai-chat" });
  return agent;
}
