import { createEngine } from "../../../src/index.ts";
import type { Driver } from "../driver.ts";
import { chatClient, withRecall } from "../openai.ts";

const format = "openai-chat";

async function library({ provider, providers, window, store, config, logger, onEvent, now }) {
  const engine = await createEngine({ store, config: { model: "mock/m", providers, ...config }, logger, onEvent, now });
  const send = chatClient(provider.baseURL);
  const optionsOf = (request) => ({
    window,
    system: request.system,
    recall: true,
    aside: (messages, limits) => send(request, messages, limits),
  });
  const conversationOf = (request) => {
    const { messages, session, owner } = request;
    return { format, messages, session, owner, ...optionsOf(request) };
  };
  const host = {
    engine,
    compact: (request) => engine.compact(conversationOf(request)),
    undo: async (request) => (await engine.resume(conversationOf(request))).undo(),
    idle: () => engine.idle(),
    close: () => engine.close(),
  };
  return { engine, send, optionsOf, conversationOf, host };
}

export const engineTurn: Driver = async (site) => {
  const { engine, send, conversationOf, host } = await library(site);
  return {
    ...host,
    async ask(request) {
      const { messages, session } = await engine.turn({
        ...conversationOf(request),
        call: async ({ messages, session }) => ({ ...(await send(request, messages)), session }),
      });
      return withRecall(messages, async (query) => (await engine.find(session, request.owner ?? "")).search(query));
    },
  };
};

export const sessionTurn: Driver = async (site) => {
  const { engine, send, optionsOf, host } = await library(site);
  const sessionOf = ({ session, owner }) => engine.session(session, { format, owner });
  return {
    ...host,
    async ask(request) {
      const session = await sessionOf(request);
      const add = request.messages.slice(request.messages.findLastIndex(({ role }) => role === "assistant") + 1);
      const reply = await session.turn({ ...optionsOf(request), add, call: ({ messages }) => send(request, messages) });
      return withRecall(reply.messages, (query) => session.search(query));
    },
    compact: async (request) => (await sessionOf(request)).compact(optionsOf(request)),
    undo: async (request) => (await sessionOf(request)).undo(),
  };
};

export const stepwise: Driver = async (site) => {
  const { engine, send, conversationOf, host } = await library(site);
  return {
    ...host,
    async ask(request) {
      const turn = await engine.begin(conversationOf(request));
      for (;;) {
        const reply = await send(request, turn.messages).catch(async (error) => {
          if (!(await turn.recover(error))) throw error;
        });
        if (!reply || (await turn.recoverFromReply(reply))) continue;
        await turn.finish(reply);
        return withRecall(reply.messages, (query) => turn.recall.search(query));
      }
    },
  };
};
