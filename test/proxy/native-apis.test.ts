import { GoogleGenAI } from "@google/genai";
import { describe, expect, it } from "vitest";
import { SUMMARY_MARKER } from "../support/provider/summaries.ts";
import { pastTurns, prose } from "./clients.ts";
import { setUp } from "./setup.ts";

const outcomes = ({ requests }) => [...new Set(requests.map(({ outcome }) => outcome))];

describe("Ollama's own API", () => {
  it("takes the window from num_ctx, and keeps that option in summary calls", async () => {
    const { provider, chat, talk, compactions } = await setUp({ proxy: { window: undefined } });
    const app = chat("ollama");
    app.extra = { options: { num_ctx: 5_000 } };
    await talk(app, 2);
    expect(outcomes(provider)).toEqual(["ok"]);
    expect(compactions()[0].checkpoint.window).toBe(5_000);
    for (const { body } of provider.requests)
      expect(body).toMatchObject({ options: { num_ctx: 5_000 }, truncate: false });
  });

  it("leaves truncation on for an app that asks for it", async () => {
    const { chat, lastTurn } = await setUp();
    await chat("ollama").post({ truncate: true });
    expect(lastTurn().body.truncate).toBe(true);
  });
});

describe("Gemini's own API", () => {
  it("keeps the thought signatures of a tool loop through compactions", async () => {
    const { provider, chat, talk, lastTurn } = await setUp();
    const app = chat("gemini", { stream: true });
    app.extra = { model: "gemini-3-pro-preview" };
    await talk(app, 2);
    expect(outcomes(provider)).toEqual(["ok"]);
    expect(lastTurn().rawBody).toContain("thoughtSignature");
  });

  it("follows the client's own chat, which keeps each piece of a stream as a message", async () => {
    const { provider, proxy, compactions } = await setUp();
    const client = new GoogleGenAI({ apiKey: "test-key", vertexai: false, httpOptions: { baseUrl: proxy.url } });
    const chat = client.chats.create({ model: "gemini-3-pro-preview" });
    for (let turn = 0; turn < 30; turn++) {
      for await (const _ of await chat.sendMessageStream({ message: `Part ${turn}: ${prose(turn, 300)}` }));
      await proxy.engine.idle();
    }
    expect(outcomes(provider)).toEqual(["ok"]);
    expect(compactions().length).toBeGreaterThanOrEqual(2);
    for (const { checkpoint } of compactions()) expect(checkpoint.waitedMilliseconds).toBeUndefined();
    expect(await proxy.engine.sessions()).toHaveLength(1);
  });

  it.each([false, true])("counts the tokens of the compacted view, in a whole request: %s", async (wrapped) => {
    const { provider, proxy, chat } = await setUp();
    const app = chat("gemini");
    app.history = pastTurns(30);
    await app.say("Go on.");
    const request = app.body();
    const response = await fetch(`${proxy.url}/v1beta/models/test-model:countTokens`, {
      method: "POST",
      headers: { "x-goog-api-key": app.apiKey },
      body: JSON.stringify(wrapped ? { generateContentRequest: request } : { contents: request.contents }),
    });
    expect((await response.json()).totalTokens).toBeLessThan(8_000);
    expect(provider.requests.at(-1).text).toContain(SUMMARY_MARKER);
  });
});

it("says once why it steps aside from each conversation", async () => {
  const { proxy, chat } = await setUp();
  const odd = (content) => ({
    messages: [
      { role: "user", content },
      { role: "critic", content: "No." },
    ],
  });
  for (let turn = 0; turn < 2; turn++) {
    await chat("openai-responses").post({ previous_response_id: `resp_${turn}` });
    await chat("gemini").post({ cachedContent: "cachedContents/1" });
    await chat("openai-chat").post(odd("One."));
    await chat("openai-chat").post(odd("Two."));
    await fetch(`${proxy.url}/model/m/converse`, { method: "POST", body: "{}" });
    await fetch(`${proxy.url}/v1/embeddings`, { method: "POST", body: "{}" });
  }
  const reasons = proxy.logs.filter(({ msg }) => msg.includes("passed through")).map(({ reason }) => reason);
  expect(reasons).toEqual(
    [/provider keeps/, /provider keeps/, /role/, /role/, /converse/].map((words) => expect.stringMatching(words)),
  );
});
