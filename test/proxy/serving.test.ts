import { describe, expect, it, onTestFinished, vi } from "vitest";
import { startProvider } from "../support/provider/provider.ts";
import { withSummarizer } from "../support/provider/summaries.ts";
import { spawnProxy, startTestProxy } from "../support/proxy.ts";
import { Chat, pastTurns } from "./clients.ts";
import { before, rawRequest } from "./raw.ts";
import { setUp } from "./setup.ts";

const ok = (_, response) => response.end("{}");

it("refuses foreign Host and Origin headers, and lets local and named ones in", async () => {
  const { proxy, seen } = await before(ok, { allowOrigins: ["app://notes"] });
  const statusFor = async (headers) => (await rawRequest(proxy.url, { path: "/v1/models", headers })).status;
  for (const host of ["example.test", "localhost.example.test", "127.0.0.1.example.test:80"]) {
    expect(await statusFor({ host })).toBe(403);
  }
  for (const origin of ["https://example.test", "null", "app://other"]) expect(await statusFor({ origin })).toBe(403);
  expect(seen).toEqual([]);
  for (const host of ["localhost:1", "[::1]:1"]) expect(await statusFor({ host })).toBe(200);
  for (const origin of ["http://localhost:3000", "app://notes"]) expect(await statusFor({ origin })).toBe(200);
});

it("answers an allowed page's preflight itself, and lets it read the proxy's own answers", async () => {
  const origin = "https://app.example.test";
  const { proxy, seen } = await before(ok, { allowOrigins: [origin], token: "open-sesame" });
  const asking = { "access-control-request-method": "POST", "access-control-request-headers": "x-throughline-token" };
  const from = (origin, method) =>
    rawRequest(proxy.url, { method, path: "/v1/messages", headers: { origin, ...asking } });
  expect(await from(origin, "OPTIONS")).toMatchObject({
    status: 204,
    headers: { "access-control-allow-origin": origin, "access-control-allow-headers": "x-throughline-token" },
  });
  expect(await from(origin, "POST")).toMatchObject({ status: 401, headers: { "access-control-allow-origin": origin } });
  const foreign = await from("https://example.test", "OPTIONS");
  expect([foreign.status, foreign.headers["access-control-allow-origin"], seen]).toEqual([403, undefined, []]);
});

it("refuses a WebSocket with 426, and serves a request that only offers HTTP/2", async () => {
  const { proxy, seen } = await before(ok);
  const offering = (upgrade) => ({ path: "/v1/responses", headers: { connection: "Upgrade", upgrade } });
  expect((await rawRequest(proxy.url, offering("websocket"))).status).toBe(426);
  expect((await rawRequest(proxy.url, { ...offering("h2c"), method: "POST" }, '{"input":"Hi"}')).status).toBe(200);
  expect(seen.map(({ body }) => String(body))).toEqual(['{"input":"Hi"}']);
});

it.each(["x-api-token", "x-auth-key", "cf-access-client-secret", "?apiKey", "?access_token", "?token"])(
  "separates sessions by a credential in %s",
  async (name) => {
    const { proxy } = await before(ok);
    for (const key of ["one", "two"]) {
      const [query, headers] = name.startsWith("?") ? [`${name}=${key}`, {}] : ["", { [name]: key }];
      await rawRequest(proxy.url, { method: "POST", path: `/v1/responses${query}`, headers }, '{"input":"Hi"}');
    }
    expect(new Set((await proxy.engine.sessions()).map(({ owner }) => owner)).size).toBe(2);
  },
);

describe("an access token", () => {
  const token = "open-sesame";

  it("is needed before any address but loopback is opened", async () => {
    await expect(startTestProxy({ upstream: "http://127.0.0.1", host: "0.0.0.0" })).rejects.toThrow("access token");
  });

  it("guards all but the health check, under any host name, and never goes upstream", async () => {
    const { proxy, seen } = await before(ok, { token });
    const statusFor = async (path, headers) =>
      (await rawRequest(proxy.url, { path, headers: { host: "proxy.test", ...headers } })).status;
    expect(await statusFor("/healthz")).toBe(200);
    expect(await statusFor("/metrics")).toBe(401);
    expect(await statusFor("/v1/models", { "x-throughline-token": "wrong" })).toBe(401);
    expect(seen).toEqual([]);

    expect(await statusFor("/v1/models", { "x-throughline-token": token, authorization: "Bearer mine" })).toBe(200);
    expect(await statusFor("/v1/models", { "x-api-key": token })).toBe(200);
    expect(seen[0].headers.authorization).toBe("Bearer mine");
    expect(JSON.stringify(seen)).not.toContain(token);
  });

  it("stays out of probes and summary calls when it is sent as the API key", async () => {
    const { chat, provider, summaries } = await setUp({
      provider: { pose: "llama.cpp" },
      proxy: { token, window: undefined },
    });
    await Object.assign(chat("openai-chat", { apiKey: token }), { history: pastTurns(30) }).say("Go on.");
    expect([summaries().length, provider.otherRequests.length]).not.toContain(0);
    expect(JSON.stringify([provider.requests, provider.otherRequests])).not.toContain(token);
  });
});

it("counts requests and compactions for Prometheus", async () => {
  const { chat, proxy } = await setUp();
  await Object.assign(chat("anthropic"), { history: pastTurns(30) }).say("Go on.");
  await chat("openai-chat").post("{");
  const lines = (await (await fetch(`${proxy.url}/metrics`)).text()).trimEnd().split("\n");
  expect(lines).toEqual(
    expect.arrayContaining([
      'throughline_requests_total{api="anthropic",status="200"} 1',
      'throughline_requests_total{api="openai-chat",status="400"} 1',
      'throughline_compactions_total{trigger="threshold",degraded="false"} 1',
      "throughline_compaction_waits_total 1",
      "throughline_requests_in_flight 0",
    ]),
  );
  for (const line of lines) expect(line).toMatch(/^(# (HELP|TYPE) \w+ .+|\w+(\{[^}]+\})? [\d.e-]+)$/);
});

describe("throughline serve", () => {
  it("logs compactions to stderr, and on SIGTERM finishes an open stream before it exits", async () => {
    const provider = await startProvider({ window: 8_000 });
    const proxy = await spawnProxy(["--upstream", provider.baseURL, "--window", "8k"]);
    onTestFinished(() => Promise.all([proxy.stop("SIGKILL"), provider.close()]));
    let exit: Promise<number>;
    const gate = async (piece) => {
      if (piece === 0) return;
      exit = proxy.stop();
      await vi.waitUntil(() => proxy.stderr().includes("draining"), 20_000);
      await expect(fetch(`${proxy.url}/healthz`)).rejects.toThrow();
    };
    provider.respond = withSummarizer(undefined, () => ({ text: ["Still ", "here."], gate }));
    const app = Object.assign(new Chat(proxy.url, "openai-chat", { stream: true }), { history: pastTurns(30) });

    expect(await app.say("Go on.")).toBe("Still here.");
    expect(await exit).toBe(0);
    const logged = proxy
      .stderr()
      .split("\n")
      .filter((line) => line.startsWith("{"));
    expect(logged.map((line) => JSON.parse(line).msg).filter((text) => !text.startsWith("side call"))).toEqual([
      "listening",
      "embedded run auto-compaction start",
      "embedded run auto-compaction complete",
      "draining",
    ]);
  });

  it("names what is wrong with an upstream or a port", async () => {
    const { proxy, provider } = await setUp();
    await expect(spawnProxy(["--upstream", "localhost:11434"])).rejects.toThrow(/exited with 1.*must be a URL/s);
    const taken = { upstream: provider.url, port: Number(new URL(proxy.url).port) };
    await expect(startTestProxy(taken)).rejects.toThrow(/already in use.*--port/);
  });
});
