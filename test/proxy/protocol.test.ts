import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { expect, it } from "vitest";
import { roleAndContent } from "../../src/hosts/proxy/protocols/common.ts";
import { pastTurns, prose } from "./clients.ts";
import { before } from "./raw.ts";

/** An API unlike the built-in ones: the model and streaming in the URL, a nested cap, and a line of JSON an event. */
const lines = {
  format: "openai-chat",
  shape: roleAndContent,
  framing: {
    contentType: "application/x-ndjson",
    isStream: (type) => type === "application/x-ndjson",
    async *read(chunks) {
      for await (const data of createInterface(Readable.from(chunks))) yield [{ text: `${data}\n`, data }];
    },
    write: ({ data }) => `${data}\n`,
  },
  route: ({ pathname }) => (/^\/models\/\w+:stream$/.test(pathname) ? "turn" : undefined),
  read: ({ turns, settings }, { pathname }) => ({
    messages: turns,
    model: /(\w+):/.exec(pathname)[1],
    stream: pathname.endsWith(":stream"),
    cap: settings.limit,
    capName: "limit",
    history: "whole",
    acts: false,
  }),
  withMessages: (body, turns) => ({ ...body, turns }),
  withCap: (body, limit) => ({ ...body, settings: { ...body.settings, limit } }),
  freeForm: (body) => body,
  plain: (body, { system, prompt }) => ({ ...body, turns: [{ role: "user", content: `${system}\n${prompt}` }] }),
  assemble() {
    let text = "";
    return {
      take(event) {
        text += event.text ?? "";
        return event.done ? "last" : "content";
      },
      body: () => ({ text }),
    };
  },
  readReply: ({ text }) => ({ messages: [{ role: "assistant", content: text }], text, stop: "end" }),
  writeReply: (text, { model }) => ({
    body: { text },
    events: [{ data: JSON.stringify({ model, text, done: true }) }],
  }),
  writeError: ({ message }) => ({ body: { error: message }, event: { data: JSON.stringify({ error: message }) } }),
};

it("compacts, lowers the cap and answers commands for an API that only a protocol describes", async () => {
  const stream = `${JSON.stringify({ text: prose(1, 80) })}\n{"done":true}\n`;
  const { proxy, seen } = await before(
    ({ body }, response) => {
      const refusal = { error: "max_tokens is too large: this model supports at most 1000 completion tokens" };
      if (JSON.parse(body).settings.limit > 1_000) response.writeHead(400).end(JSON.stringify(refusal));
      else response.setHeader("content-type", "application/x-ndjson").end(stream);
    },
    { protocols: [lines] },
  );
  const say = async (history, content) => {
    const body = JSON.stringify({ turns: [...history, { role: "user", content }], settings: { limit: 1_200, top: 3 } });
    return (await fetch(`${proxy.url}/models/heron:stream`, { method: "POST", body })).text();
  };

  const history = pastTurns(30);
  expect(await say(history, "Go on.")).toBe(stream);
  const { turns, settings } = seen
    .map(({ body }) => JSON.parse(body))
    .findLast((sent) => sent.turns.at(-1).content === "Go on.");
  expect(turns.length).toBeLessThan(history.length / 2);
  expect(settings).toEqual({ limit: 1_000, top: 3 });

  history.push({ role: "user", content: "Go on." }, { role: "assistant", content: prose(1, 80) });
  expect(JSON.parse(await say(history, "/status"))).toMatchObject({
    model: "heron",
    text: expect.stringMatching(/Compactions: 1/),
  });
});
