import dns from "node:dns";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { compactMessages } from "../../src/index.ts";
import { type Provider, startProvider } from "../support/provider/provider.ts";
import { SUMMARY_MARKER, withSummarizer } from "../support/provider/summaries.ts";
import { startTestProxy } from "../support/proxy.ts";
import { Chat, pastTurns, worker } from "./clients.ts";

const tunnels = [];
let provider: Provider;
let port: number;

/** A company's proxy. Whatever host is asked for, it leads to the loopback provider, and it refuses port 443. */
const gateway = createServer().on("connect", ({ url, headers }, client) => {
  tunnels.push({ url, login: headers["proxy-authorization"] });
  if (url.endsWith(":443")) return client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  const server = connect(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
  for (const socket of [client, server]) socket.on("error", () => {}).unref();
  client.pipe(server).pipe(client);
});

beforeAll(async () => {
  provider = await startProvider({ window: 8_000, respond: withSummarizer(undefined, worker) });
  port = Number(new URL(provider.url).port);
  await once(gateway.listen(0, "127.0.0.1"), "listening");
  const address = `ann:open%20up@127.0.0.1:${gateway.address().port}`;
  const settings = { HTTPS_PROXY: `http://${address}`, HTTP_PROXY: address, NO_PROXY: "other.test, .inside.test" };
  for (const [name, value] of Object.entries(settings)) vi.stubEnv(name, value).stubEnv(name.toLowerCase(), undefined);
  // No name is looked up outside this process.
  vi.spyOn(dns, "lookup").mockImplementation((_, options, done = options) => {
    const found = options.all ? [[{ address: "127.0.0.1", family: 4 }]] : ["127.0.0.1", 4];
    process.nextTick(done, null, ...found);
  });
});
beforeEach(() => void tunnels.splice(0));
afterAll(async () => {
  vi.unstubAllEnvs();
  gateway.close();
  await provider.close();
});

async function chatThrough(upstream) {
  const proxy = await startTestProxy({ upstream, window: 8_000 });
  onTestFinished(() => proxy.close());
  return new Chat(proxy.url, "anthropic", { stream: true });
}

it("sends turns, summaries and other paths through the proxy that the environment names", async () => {
  const app = await chatThrough(`http://models.test:${port}`);
  app.history = pastTurns(30);
  expect(await app.say("Read the parser.")).toMatch(/^Done/);
  expect(provider.requests.at(-1).text).toContain(SUMMARY_MARKER);
  expect((await fetch(`${app.url}/v1/models`)).status).toBe(200);
  expect(tunnels[0]).toEqual({ url: `models.test:${port}`, login: `Basic ${btoa("ann:open up")}` });
  expect(provider.requests.at(-1).headers).not.toHaveProperty("proxy-authorization");
});

it("asks for a tunnel to an HTTPS upstream, and reports a refusal as the upstream being out of reach", async () => {
  const response = await (await chatThrough("https://models.test")).post();
  expect([response.status, tunnels.map(({ url }) => url)]).toEqual([502, ["models.test:443"]]);
});

it.each(["127.0.0.1", "localhost", "llm.inside.test"])("goes straight to %s", async (host) => {
  const app = await chatThrough(`http://${host}:${port}`);
  expect(await app.say("Hello.")).toMatch(/^Done/);
  expect(tunnels).toEqual([]);
});

it("sends a configured summariser's calls the same way", async () => {
  const config = { providers: { far: { baseUrl: `http://writer.test:${port}/v1`, contextWindow: 8_000 } } };
  const { summary } = await compactMessages(pastTurns(6), { config, model: "far/test-model" });
  expect(summary).toContain(SUMMARY_MARKER);
  expect(tunnels[0].url).toBe(`writer.test:${port}`);
});
