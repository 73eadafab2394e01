import { brotliCompressSync, constants, gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { Chat } from "./clients.ts";
import { before } from "./raw.ts";

const many = (item, count) => `${item},`.repeat(count - 1) + item;
const saying = (content) => `{"messages":[{"role":"user","content":${content}}]}`;
const calling = (key, input) =>
  `{"messages":[{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f",${key} : ${JSON.stringify(input)}}}]}]}`;
const ENCODINGS = {
  identity: Buffer.from,
  gzip: (text) => gzipSync(text, { level: 1 }),
  br: (text) => brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } }),
};

async function post(body, encoding = "identity") {
  const { proxy, seen } = await before((_, response) => response.end("{}"));
  const headers = { "content-encoding": encoding };
  const response = await new Chat(proxy.url, "openai-chat").post(ENCODINGS[encoding](body), { headers });
  return { status: response.status, text: await response.text(), seen };
}

it.each([
  ["empty objects", "gzip", () => `{"messages":[${many("{}", 3e6)}]}`, /objects and arrays/],
  ["nested arrays", "br", () => saying("[".repeat(2e6) + "]".repeat(2e6)), /objects and arrays/],
  ["numbers", "identity", () => `{"messages":[],"x":[${many("0", 3e6)}]}`, /JSON values/],
  ["messages", "gzip", () => `{"messages":[${many('{"role":"user"}', 200_001)}]}`, /200,000 messages/],
  ["objects in a call's arguments", "gzip", () => calling('"arguments"', `[${many("{}", 2e6)}]`), /objects/],
  ["objects under an escaped key", "gzip", () => calling('"\\u0061rguments"', `[${many("{}", 2e6)}]`), /objects/],
  ["objects after a backslash", "gzip", () => `{"a":"\\\\","messages":[${many("{}", 2e6)}]}`, /objects/],
])("refuses too many %s (%s), and names the limit", async (_, encoding, body, limit) => {
  const { status, text, seen } = await post(body(), encoding);
  expect([status, seen]).toEqual([413, []]);
  expect(text).toMatch(limit);
});

it("doesn't count what is only text, in a message or in a call's arguments", async () => {
  const text = many('"{}\\', 2.1e6);
  const body = `{"messages":[],"a":${JSON.stringify(text)},"arguments":${JSON.stringify(JSON.stringify({ text: many("{}", 2.1e6) }))}}`;
  const { status, seen } = await post(body);
  expect([status, seen[0].body.length]).toEqual([200, body.length]);
});
