import { describe, expect, onTestFinished, test } from "vitest";
import { createEngine } from "../../src/index.ts";
import { png } from "../support/conversations.ts";
import { isSummaryRequest, SUMMARY_MARKER } from "../support/provider/summaries.ts";
import { agentWith, chatty, contextText, prose, RULE, talk, talkUntil, toolUse } from "./harness.ts";

const outcomes = (agent) => agent.chatCalls().map(({ outcome }) => outcome);
const count = (agent, outcome) => outcomes(agent).filter((other) => other === outcome).length;

/** Makes the next chat request fail like this. */
function failNext(agent, reply, times = 1) {
  const usual = agent.provider.respond;
  let left = times;
  agent.provider.respond = (request) => (!isSummaryRequest(request) && left-- > 0 ? reply : usual(request));
}

describe("an overflow", () => {
  test("teaches the real window, so it happens once", async () => {
    const agent = await agentWith({ window: 100_000, provider: { window: 4_096 } });
    await agent.say(RULE);
    await talk(agent, 40);
    expect(count(agent, "overflow")).toBe(1);
    expect(agent.checkpoints()[0]).toMatchObject({ trigger: "overflow", degraded: false });
    expect(await agent.session.status()).toMatchObject({ window: 4_096 });
    expect(contextText(agent)).toContain(RULE);
    expect(await agent.stored()).toEqual(agent.sent);
  });

  test.each([
    [413, "request_too_large"],
    [400, "context length exceeded"],
    [400, "input exceeds the maximum number of tokens"],
    [400, "input token count exceeds the maximum number of input tokens"],
    [400, "input is too long for the model"],
    [500, "ollama error: context length exceeded"],
  ])("worded as %i %s compacts and retries the call alone", async (status, message) => {
    const agent = await agentWith({ window: 100_000 });
    await talk(agent, 8);
    failNext(agent, { error: { status, message } });
    await agent.step([{ role: "user", content: "Send it." }, ...toolUse("send", "Sent.")]);

    const [failed, retried] = agent.chatCalls().slice(-2);
    expect(retried.tokens).toBeLessThan(failed.tokens * 0.7);
    expect(retried.text).toContain(SUMMARY_MARKER);
    expect(agent.context.slice(-2)).toEqual(toolUse("send", "Sent."));
    expect(await agent.stored()).toEqual(agent.sent);
  });

  test("that never ends is given up on as soon as nothing more can be freed", async () => {
    const agent = await agentWith({ window: 100_000 });
    await talk(agent, 8);
    failNext(agent, { error: { message: "context length exceeded" } }, Infinity);
    await expect(agent.say("Hello?")).rejects.toMatchObject({ status: 400 });
    expect(count(agent, "error")).toBeLessThanOrEqual(4);
    expect(await agent.session.status()).toMatchObject({ window: 100_000 });
  });

  test("isn't retried once part of the answer has reached the user", async () => {
    const agent = await agentWith();
    await talk(agent, 6);
    let calls = 0;
    const call = async ({ delivered }) => {
      calls++;
      delivered();
      throw new Error("context length exceeded");
    };
    await expect(agent.say("Go on.", { call })).rejects.toThrow("context length exceeded");
    expect(calls).toBe(1);
  });

  test("in unknown words is still recognised when the request nearly fills the window", async () => {
    const agent = await agentWith({ config: { compaction: { enabled: false } } });
    await talkUntil(agent, () => agent.chatCalls().at(-1)?.tokens > 3_200);
    failNext(agent, { error: { status: 400, message: "E1043: refused" } });
    await agent.say("Go on.");
    expect(agent.checkpoints()).toMatchObject([{ trigger: "overflow" }]);
  });

  test("in bytes drops old images before any text", async () => {
    const agent = await agentWith({ window: 100_000, provider: { maxBytes: 350_000 } });
    const url = `data:image/png;base64,${png(640, 480, 100_000)}`;
    const picture = (text) => ({
      role: "user",
      content: [
        { type: "text", text },
        { type: "image_url", image_url: { url } },
      ],
    });
    for (const text of ["First", "Second", "Third"]) await agent.step([picture(text)]);

    expect(outcomes(agent)).toEqual(["ok", "ok", "too-large", "ok"]);
    expect(agent.context.at(-1)).toEqual(picture("Third"));
    expect(JSON.stringify(agent.context.slice(0, -1))).not.toContain("base64");
    expect(agent.summaryCalls()).toEqual([]);
  });
});

describe("an error that only looks like an overflow", () => {
  test.each([
    [429, "Too many tokens for today. Wait until the quota resets."],
    [402, "This request needs more credits: 9000 prompt tokens, but you can only afford 1200."],
    [401, "The token has expired."],
    [400, "Unknown parameter: temperatur."],
  ])("such as %i %s comes through, and nothing is compacted", async (status, message) => {
    const agent = await agentWith({ window: 100_000 });
    await talk(agent, 8);
    failNext(agent, { error: { status, message } });
    await expect(agent.say("Go on.")).rejects.toMatchObject({ status });
    expect(agent.events).toEqual([]);
  });

  test("about the output cap lowers the cap instead", async () => {
    const agent = await agentWith({ window: 100_000, provider: { maxOutput: 2_000 } });
    await agent.say("Hello.", { maxOutputTokens: 30_000 });
    expect(agent.chatCalls().map(({ maxOutput }) => maxOutput)).toEqual([30_000, 2_000]);
    expect(agent.events).toEqual([]);
  });

  test("but asks for more than a whole minute's allowance shrinks the request", async () => {
    const agent = await agentWith({ window: 100_000 });
    await talk(agent, 20);
    const message = "Request too large on tokens per min (TPM): Limit 4000, Requested 5200.";
    failNext(agent, { error: { status: 429, message } });
    await agent.say("Go on.");
    expect(agent.chatCalls().at(-1).tokens).toBeLessThan(3_000);
  });

  test.each(["input", "output"])(
    "and names a limit on %s tokens that larger requests have passed is passed on",
    async (kind) => {
      const agent = await agentWith({ window: 100_000 });
      await talk(agent, 20);
      const message = `This request would exceed your organization's rate limit of 4,000 ${kind} tokens per minute.`;
      failNext(agent, { error: { status: 429, message } });
      await expect(agent.say("Go on.")).rejects.toThrow(message);
      expect(await agent.session.status()).toMatchObject({ compactions: 0, window: 100_000 });
    },
  );
});

test("low usage is no sign of a cut when the history holds the provider's own summary", async () => {
  const engine = await createEngine({ store: ":memory:" });
  onTestFinished(() => engine.close());
  const messages = [
    { role: "user", content: prose(6_000) },
    { role: "assistant", content: [{ type: "compaction", content: "Reports were read." }] },
    { role: "user", content: "Go on." },
  ];
  const changed = [];
  const call = async (request) => {
    changed.push(request.changed);
    return { messages: [{ role: "assistant", content: "Yes." }], usage: { input: 700, output: 2 } };
  };
  await engine.turn({ format: "anthropic", window: 100_000, messages, call });
  expect(changed).toEqual([false]);
});

describe("a server that overflows in silence", () => {
  test("by dropping the oldest messages is noticed from its usage, and the turn is made again in full", async () => {
    const agent = await agentWith({ window: 100_000, provider: { window: 4_096, pose: "ollama" } });
    await agent.say(RULE);
    await talk(agent, 40);
    expect(count(agent, "truncated")).toBeLessThanOrEqual(2);
    expect(agent.chatCalls().at(-1).text).toContain(RULE);
    expect((await agent.session.status()).window).toBeLessThanOrEqual(4_096);
  });

  test("with an empty reply is taken for full", async () => {
    const agent = await agentWith({ window: 100_000, provider: { window: 4_096, pose: "lmstudio" } });
    await talk(agent, 40);
    // The same request is made twice, to rule out chance.
    expect(count(agent, "overflow")).toBe(2);
    expect(agent.sent.filter(({ content }) => !content)).toEqual([]);
  });

  test("is not suspected of it for one empty reply far under the limit", async () => {
    const agent = await agentWith({ window: 100_000 });
    await talk(agent, 20);
    const replies = ["", "Done."];
    const call = async () => ({ messages: [{ role: "assistant", content: replies.shift() }] });
    await talk(agent, 1, { call });
    await talk(agent, 5);
    expect(replies).toEqual([]);
    expect(agent.events).toEqual([]);
  });

  test("is not suspected of it for reporting the same small figure every time", async () => {
    const agent = await agentWith({ window: 100_000 });
    const call = async () => ({
      messages: [{ role: "assistant", content: prose(1_000) }],
      usage: { input: 100, output: 10 },
    });
    await talk(agent, 10, { call });
    expect(agent.events).toEqual([]);
  });
});

describe("what can't fit", () => {
  test("a system prompt and tools that fill the window are reported with the numbers, before any call", async () => {
    const tools = [{ type: "function", function: { name: "read", description: prose(3_000) } }];
    const agent = await agentWith({ request: { system: prose(2_000), tools } });
    await expect(agent.say("Hello.")).rejects.toMatchObject({
      code: "no_room",
      message: expect.stringMatching(/about [\d,]+ tokens, and the window is 4,096/),
    });
    expect(agent.provider.requests).toEqual([]);
  });

  test("a message larger than the window is clipped with a true note, stored whole, and jams nothing", async () => {
    const agent = await agentWith({ window: 8_000 });
    await agent.say(RULE);
    const paste = prose(50_000);
    await agent.say(paste, { recall: true });

    const [, shown, missing] = /^(.*)\n\[([\d,]+) of [\d,]+ characters left out here; recall_read \{"from": 3\}/s.exec(
      agent.context.at(-1).content,
    );
    const end = agent.context.at(-1).content.split("has the original]\n")[1];
    expect(shown.length + Number(missing.replaceAll(",", "")) + end.length).toBe(paste.length);
    expect(agent.eventsOf("compaction-start")).toEqual([]);
    await talk(agent, 12);
    expect(count(agent, "ok")).toBe(14);
    expect(contextText(agent)).toContain(RULE);
    expect(await agent.stored()).toEqual(agent.sent);
  });

  test("a call whose arguments can't be clipped goes into the checkpoint with its result", async () => {
    const agent = await agentWith();
    const [call, result] = toolUse("plot", "Plotted.");
    call.tool_calls[0].function.arguments = JSON.stringify({ points: Array.from({ length: 6_000 }, (_, n) => n) });
    await agent.step([{ role: "user", content: "Plot the mail counts." }, call, result]);
    expect(outcomes(agent)).toEqual(["ok"]);
    expect(contextText(agent)).toContain("Plot the mail counts.");
  });

  test("a switch to a smaller model summarises the history in pieces that fit it", async () => {
    const agent = await agentWith({
      window: 100_000,
      models: [{ id: "small", contextWindow: 4_096 }],
      provider: { models: { small: { window: 4_096 } }, respond: chatty() },
    });
    await agent.say(RULE);
    await talk(agent, 50);
    await agent.say("Now on the small model.", { model: "mock/small" });
    expect(agent.provider.requests.every(({ outcome }) => outcome === "ok")).toBe(true);
    expect(new Set(agent.summaryCalls().map(({ model }) => model))).toEqual(new Set(["small"]));
    expect(agent.checkpoints()).toMatchObject([{ degraded: false }]);
    expect(contextText(agent)).toContain(RULE);
  });
});
