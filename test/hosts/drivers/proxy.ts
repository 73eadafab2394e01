import { startTestProxy } from "../../support/proxy.ts";
import type { Driver, Host, Site } from "../driver.ts";
import { geminiClient, ollamaClient } from "../native-clients.ts";
import { chatClient, withRecall } from "../openai.ts";

/** The suites' model copies no handle, so recall goes to the session that the answer names. */
async function start({ provider, window, store, config, logger, onEvent }: Site, connect): Promise<Host> {
  const served = { upstream: provider.url, window, store, config, logger, onEvent };
  const { baseURL, engine, close } = await startTestProxy(served);
  const client = connect(baseURL);

  async function send(request, ...more) {
    const headers = { ...request.headers, "x-session-id": request.session, "x-throughline-owner": request.owner };
    const reply = await client({ ...request, headers }, [...request.messages, ...more]);
    const session = async () => {
      const found = await engine.sessions({ id: reply.headers.get("x-session-id") });
      const { id, owner } = found.find(({ owner }) => !request.owner || owner.endsWith(`/${request.owner}`));
      return engine.find(id, owner);
    };
    return { ...reply, session };
  }

  return {
    engine,
    async ask(request) {
      const { messages, session } = await send(request);
      return withRecall(messages, async (query) => (await session()).search(query));
    },
    async compact(request) {
      const { text } = await send(request, { role: "user", content: "/compact" });
      if (/failed/.test(text)) throw new Error(text);
    },
    async undo(request) {
      const { text } = await send(request, { role: "user", content: "/undo" });
      if (/failed/.test(text)) throw new Error(text);
    },
    idle: () => engine.idle(),
    close,
  };
}

export const proxy: Driver = (site) => start(site, chatClient);
export const geminiProxy: Driver = (site) => start(site, geminiClient);
export const ollamaProxy: Driver = (site) => start(site, ollamaClient);
