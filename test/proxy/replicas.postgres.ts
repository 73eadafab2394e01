import { afterAll, expect, it, onTestFinished, vi } from "vitest";
import { queryPostgres, startPostgres } from "../support/postgres.ts";
import { startProvider } from "../support/provider/provider.ts";
import { isSummaryRequest, withSummarizer } from "../support/provider/summaries.ts";
import { startTestProxy } from "../support/proxy.ts";
import { Chat, PROTOCOLS, pastTurns, prose, worker } from "./clients.ts";

const server = await startPostgres();
afterAll(() => server.stop());

async function replicas() {
  const store = await server.createDatabase();
  const provider = await startProvider({ window: 8_000, respond: withSummarizer(undefined, worker) });
  const proxies = await Promise.all([1, 2].map(() => startTestProxy({ upstream: provider.url, window: 8_000, store })));
  onTestFinished(() => Promise.all([...proxies, provider].map((one) => one.close())));
  return {
    provider,
    proxies,
    compactions: () => proxies.flatMap(({ events }) => events).filter(({ type }) => type === "compaction-complete"),
    stored: async () => Number((await queryPostgres(store, "select count(*) from messages"))[0].count),
  };
}

it.each(PROTOCOLS)("two replicas take turns at one %s conversation", async (protocol) => {
  const { provider, proxies, compactions, stored } = await replicas();
  const history = [];
  const apps = proxies.map(({ url }) => Object.assign(new Chat(url, protocol, { stream: true }), { history }));
  for (let turn = 0; turn < 24; turn++) await apps[turn % 2].say(`Read part ${turn}: ${prose(turn, 300)}`);

  expect(provider.requests.filter(({ outcome }) => !/ok|pending/.test(outcome))).toEqual([]);
  expect(compactions().length).toBeGreaterThanOrEqual(3);
  expect(provider.requests.filter(isSummaryRequest).length).toBeLessThanOrEqual(compactions().length + 1);
  expect(await proxies[0].engine.sessions()).toHaveLength(1);
  expect(await stored()).toBe(history.length);
});

it("stores and summarises once when a new named history reaches both replicas at once", async () => {
  const { proxies, compactions, stored } = await replicas();
  const apps = [...proxies, ...proxies].map(({ url }) => new Chat(url, "openai-chat", { session: "s" }));
  await Promise.all(apps.map((app) => Object.assign(app, { history: pastTurns(30) }).say("Go on.")));
  expect(await stored()).toBeLessThanOrEqual(61 + apps.length);
  expect(compactions()).toHaveLength(1);
});

it("serves while the server is down, and catches up when it is back", async () => {
  const { proxies, stored } = await replicas();
  const app = new Chat(proxies[0].url, "anthropic");
  await app.say("Hello.");
  const { session } = app;
  await server.down();
  expect(await app.say("Still there?")).toMatch(/^Done/);
  await server.up();
  await vi.waitUntil(async () => (await fetch(`${proxies[0].url}/readyz`)).ok, { timeout: 30_000 });
  await app.say("Go on.");
  expect([app.session, await stored()]).toEqual([session, 6]);
});
