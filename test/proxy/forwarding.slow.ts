import { gzipSync } from "node:zlib";
import { describe, expect, it, vi } from "vitest";
import { Chat, EVERY_WAY, PROTOCOLS, pastTurns } from "./clients.ts";
import { before, rawRequest } from "./raw.ts";
import { setUp } from "./setup.ts";

const stored = async ({ engine }, id) => {
  const raws = [];
  for await (const { raw } of (await engine.find(id)).messages()) raws.push(raw);
  return raws;
};

describe.each(EVERY_WAY)("$protocol, stream $stream", ({ protocol, stream }) => {
  it("forwards the very bytes both ways, and stores the same reply that the client has", async () => {
    const direct = await setUp();
    const { chat, provider, proxy } = await setUp();
    const app = chat(protocol, { stream });
    const request = {
      ...app.body([{ role: "user", content: "Read é." }]),
      stream,
      truncate: false,
      unknown: { seed: 1 },
    };
    const bytes = JSON.stringify(request, null, 3).replace('"seed": 1', '"seed": 9223372036854775807');

    const response = await app.post(bytes, { headers: { "anthropic-beta": "some-beta" } });
    const expected = await new Chat(direct.provider.url, protocol, { stream }).post(bytes);
    expect(await response.text()).toBe(await expected.text());
    expect(response.headers.get("x-request-id")).toBe("req_1");
    expect(provider.requests).toMatchObject([{ rawBody: bytes, headers: { "anthropic-beta": "some-beta" } }]);
    const reply = JSON.stringify((await stored(proxy, response.headers.get("x-session-id"))).slice(1));
    expect(reply).toMatch(/Weighing 1 messages.*src\/file-1\.ts/);
    expect(reply).toMatch(
      { anthropic: /"signature":"loopback/, "openai-responses": /"sealed1"/, gemini: /"functionCall"/ }[protocol] ??
        "call_1_0",
    );
  });

  it("passes other errors on unchanged, with their headers, after one call", async () => {
    const { chat, provider } = await setUp();
    const body = '{ "error": { "message": "Rate limit reached: too many tokens per minute." } }';
    for (const status of [429, 401, 400, 500, 307]) {
      const headers = { "retry-after": "7", "x-ratelimit-remaining": "0", location: "/elsewhere" };
      provider.respond = () => ({ error: { status, message: "", body, headers } });
      const response = await chat(protocol, { stream }).post({}, { redirect: "manual" });
      expect([response.status, await response.text()]).toEqual([status, body]);
      expect(Object.fromEntries(response.headers)).toMatchObject(headers);
    }
    expect(provider.requests).toHaveLength(5);
  });

  it("cancels the upstream call when the client goes away", async () => {
    const { chat, provider } = await setUp();
    const leaving = new AbortController();
    provider.respond = () =>
      stream ? { text: ["One", "two"], gate: (piece) => piece && new Promise(() => {}) } : { hang: true };
    const response = chat(protocol, { stream }).post({}, { signal: leaving.signal });
    await (stream ? response : vi.waitUntil(() => provider.requests.length, 20_000));
    leaving.abort();
    await expect(response.then((begun) => begun.text())).rejects.toThrow("abort");
    await vi.waitFor(() => expect(provider.requests[0].outcome).toBe("aborted"), 20_000);
  });
});

describe.each(PROTOCOLS)("%s", (protocol) => {
  it("forwards a stream as it arrives", async () => {
    const { chat, provider } = await setUp();
    let heard = "";
    const pieces = ["alpha", "bravo", "charlie"];
    provider.respond = () => ({
      text: pieces,
      gate: (at) => at && vi.waitUntil(() => heard.includes(pieces[at - 1]), { timeout: 20_000, interval: 2 }),
    });
    for await (const chunk of (await chat(protocol, { stream: true }).post()).body) heard += Buffer.from(chunk);
    expect(heard).toContain("charlie");
  });

  it.each([false, true])("passes on an error inside a stream, after content: %s", async (afterContent) => {
    const { chat, provider, proxy } = await setUp();
    const message = afterContent ? "prompt is too long: 9000 tokens > 8000 maximum" : "Overloaded";
    provider.respond = () => ({ text: "Half", streamError: { message, afterContent } });
    const app = chat(protocol, { stream: true });
    await expect(app.say("Hello.")).rejects.toThrow(message);
    expect(provider.requests).toHaveLength(1);
    expect(await stored(proxy, app.session)).toHaveLength(1);
  });

  it("breaks off a stream that the upstream broke off, and stores no half reply", async () => {
    const { chat, provider, proxy } = await setUp();
    provider.respond = () => ({ text: "Half", disconnect: true });
    const response = await chat(protocol, { stream: true }).post();
    await expect(response.text()).rejects.toThrow("terminated");
    expect(await stored(proxy, response.headers.get("x-session-id"))).toHaveLength(1);
  });

  it("reports bad JSON, an oversized body, a full system prompt and a dead upstream in the protocol's shape", async () => {
    const { chat, provider, proxy } = await setUp({ proxy: { maxBodyBytes: 2 ** 20 } });
    const app = chat(protocol);
    const expectError = async (request, status, words) => {
      const response = await request;
      const body = await response.json();
      expect([response.status, body.type]).toEqual([status, protocol === "anthropic" ? "error" : undefined]);
      const message = expect.stringContaining(words);
      const shapes = { ollama: message, gemini: { code: status, status: expect.any(String), message } };
      expect(body).toMatchObject({ error: shapes[protocol] ?? { type: expect.any(String), message } });
    };
    const large = JSON.stringify({ input: "x".repeat(3 * 2 ** 20) });

    await expectError(app.post('{"messages": private words'), 400, "not valid JSON");
    await expectError(app.post("[]"), 400, "JSON object");
    await expectError(app.post("{}", { headers: { "content-encoding": "gzip" } }), 400, "can't be read");
    await expectError(app.post(large), 413, "1 MiB");
    await expectError(app.post("", { body: new Blob([large]).stream(), duplex: "half" }), 413, "1 MiB");
    await expectError(app.post(gzipSync(large), { headers: { "content-encoding": "gzip" } }), 413, "1 MiB");
    await expectError(
      Object.assign(chat(protocol), { system: JSON.stringify(pastTurns(30)) }).post(),
      400,
      "system prompt",
    );
    expect(provider.requests).toEqual([]);
    await provider.close();
    await expectError(app.post(), 502, "ECONNREFUSED");
    expect(JSON.stringify(proxy.logs)).not.toContain("private");
  });
});

const hello = { role: "user", content: "Hello." };
const long = [...pastTurns(30), hello];

it.each([
  ["openai-responses", "a previous response", { input: long, previous_response_id: "resp_1" }],
  ["openai-responses", "a conversation", { input: long, conversation: "conv_1" }],
  ["openai-responses", "item references", { input: [{ id: "msg_1" }, ...long] }],
  ["openai-responses", "the provider's summary", { input: [{ type: "compaction", encrypted_content: "x" }, ...long] }],
  ["openai-responses", "no input", { input: undefined, prompt: { id: "pmpt_1" } }],
  ["anthropic", "a thread", { messages: long, thread: { id: "t" } }],
  [
    "anthropic",
    "the provider's summary",
    { messages: [{ role: "assistant", content: [{ type: "compaction" }] }, ...long] },
  ],
  ["anthropic", "a request for the provider's summary", { messages: long, compaction: { type: "summarize" } }],
  ["openai-chat", "content of an unknown shape", { messages: [{ role: "user", content: ["bare"] }, ...long] }],
  ["openai-chat", "an unknown role", { messages: [{ role: "ipython", content: "4" }, ...long] }],
  ["openai-chat", "only a system prompt", { messages: [{ role: "system", content: "Begin." }] }],
])("passes a %s request with %s through and stores nothing", async (protocol, _, fields) => {
  const { chat, provider, proxy } = await setUp({ provider: { window: 200_000 } });
  const bytes = JSON.stringify({ model: "test-model", max_tokens: 100, ...fields }, null, 1);
  await (await chat(protocol).post(bytes)).text();
  expect(provider.requests.map(({ rawBody }) => rawBody)).toEqual([bytes]);
  expect(await proxy.engine.sessions()).toEqual([]);
});

it.each([
  ["anthropic", { messages: long, context_management: { edits: [{ type: "compact_20260112" }] } }],
  ["openai-responses", { input: long, context_management: [{ type: "compaction", compact_threshold: 9_000 }] }],
])("leaves compaction to a %s provider that is told to do it", async (protocol, fields) => {
  const { chat, provider } = await setUp({ provider: { window: 200_000 } });
  expect((await chat(protocol).post(fields)).status).toBe(200);
  expect(provider.requests.map(({ messages }) => messages.length)).toEqual([long.length]);
});

it("takes a Responses input string, a compressed body and a cap of -1", async () => {
  const { chat, provider, proxy } = await setUp();
  const bytes = JSON.stringify({ model: "test-model", input: "Hello." });
  const response = await chat("openai-responses").post(gzipSync(bytes), { headers: { "content-encoding": "gzip" } });
  expect(provider.requests[0]).toMatchObject({ rawBody: bytes, outcome: "ok" });
  expect((await stored(proxy, response.headers.get("x-session-id")))[0]).toEqual(hello);
  await chat("openai-chat").post({ max_tokens: -1 });
  expect(provider.requests[1].body.max_tokens).toBe(-1);
});

it.each([
  ["", "/v1/models?limit=2", "/v1/models?limit=2"],
  ["/v1", "/v1/models", "/v1/models"],
  ["/v1/", "/models", "/v1/models"],
  ["/v1", "/api/tags", "/api/tags"],
  ["/api/v1", "/v1/models", "/api/v1/models"],
  ["/anthropic", "/v1/models", "/anthropic/v1/models"],
  ["/v1beta/openai/", "/v1/models", "/v1beta/openai/models"],
  ["/paas/v4?region=eu", "/v1/models?a=1", "/paas/v4/models?region=eu&a=1"],
  ["/team", "/../other", "/team/other"],
])("with an upstream that ends in %j, sends %s to %s", async (base, path, expected) => {
  const { proxy, seen } = await before((_, response) => response.end(), { base });
  await rawRequest(proxy.url, { path });
  expect(seen.map(({ url }) => url)).toEqual([expected]);
});

it("passes other paths through byte for byte, whatever their size", async () => {
  const zipped = gzipSync("a file");
  const answer = (_, response) =>
    response.writeHead(201, { "content-encoding": "gzip", "set-cookie": ["a=1", "b=2"] }).end(zipped);
  const { proxy, seen } = await before(answer, { maxBodyBytes: 16 });
  const body = Buffer.alloc(100_000, 0xfe);
  const response = await rawRequest(proxy.url, { method: "PUT", path: "/v1/files/1" }, body);
  expect(response).toMatchObject({ status: 201, body: zipped, headers: { "set-cookie": ["a=1", "b=2"] } });
  expect(seen[0].body.equals(body)).toBe(true);
});

it("reads a stream that is compressed, cut at any byte and loosely framed", async () => {
  const chunk = (delta, finish_reason) => `data:${JSON.stringify({ choices: [{ delta, finish_reason }] })}`;
  const call = (id, name, pieces) => ({ tool_calls: [{ index: 0, id, function: { name, arguments: pieces } }] });
  const frames = [
    ": busy",
    chunk({ content: "héllo 🧹" }),
    chunk(call("a", "read", '{"x"')),
    chunk(call("", "", ":1}")),
  ];
  const text = ["retry: 5", ...frames, chunk(call("b", "list", "{}"), "tool_calls")].join("\r\n\r\n");
  const bytes = gzipSync(text, { level: 0 });
  const { proxy } = await before((_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream", "content-encoding": "gzip" });
    for (const byte of bytes) response.write(Buffer.of(byte));
    response.end();
  });
  const response = await new Chat(proxy.url, "openai-chat", { stream: true }).post();
  expect(await response.text()).toBe(text);
  expect((await stored(proxy, response.headers.get("x-session-id")))[1]).toEqual({
    role: "assistant",
    content: "héllo 🧹",
    tool_calls: [
      { id: "a", function: { name: "read", arguments: '{"x":1}' } },
      { id: "b", function: { name: "list", arguments: "{}" } },
    ],
  });
});

it.each(["<html>Sign in</html>", '{"choices":[{"message":{"content":{"odd":true}}}]}'])(
  "hands on a reply that it can't read: %s",
  async (body) => {
    const { proxy } = await before((_, response) => response.end(body));
    expect(await (await new Chat(proxy.url, "openai-chat").post()).text()).toBe(body);
  },
);
