import { beforeAll, describe, expect, test } from "vitest";
import { engineTurn } from "../hosts/drivers/library.ts";
import { RESENDING } from "../hosts/drivers.ts";
import { setUp } from "../hosts/set-up.ts";
import { prose } from "../hosts/stage.ts";
import { SUMMARY_MARKER, summarizers } from "../support/provider/summaries.ts";
import { REFUSED, rateLimited, spenders, spendOf } from "./spend.ts";

const CONVERSATION = { window: 6_000, turns: 50 };

async function untilSideCall(stage, client) {
  for (const before = stage.sideCalls().length; stage.sideCalls().length === before; await client.talk(1)) {
    if (client.history.length > 200) throw new Error("No side call was made.");
  }
}

describe("against a client that only appends", () => {
  let appending = 0;
  beforeAll(async () => {
    appending = (await spendOf({}, CONVERSATION)).tokens;
    expect(appending).toBeGreaterThan(0);
  });

  test.each(Object.entries(spenders(CONVERSATION.window)))("%s", async (_, spender) => {
    const { tokens, waiting, refused } = await spendOf(spender, CONVERSATION);
    expect.soft(tokens / appending).toBeLessThanOrEqual(spender.most);
    expect.soft(waiting).toBeLessThanOrEqual(1 / 20);
    expect(refused).toEqual([]);
  });
});

describe.each(Object.entries(RESENDING))("%s", (name, driver) => {
  test("one-shot requests that fit cost no side call", async () => {
    const stage = await setUp(driver);
    for (const tokens of [100, 2_000, 2_600, 3_000]) await stage.client().say(prose(tokens, tokens));
    expect(stage.sideCalls()).toHaveLength(0);
  });

  test.skipIf(name.includes("middleware"))("nor does one with a 2 MB photo", async () => {
    const stage = await setUp(driver, { window: 128_000 });
    const url = `data:image/jpeg;base64,${Buffer.alloc(2 ** 21, "photo").toString("base64")}`;
    await stage.client().say([
      { type: "text", text: "What is this?" },
      { type: "image_url", image_url: { url } },
    ]);
    expect(stage.sideCalls()).toHaveLength(0);
  });

  test("a summariser is left alone for as long as Retry-After says", async () => {
    const stage = await setUp(driver, { summarize: () => rateLimited(600) });
    const client = stage.client();
    await untilSideCall(stage, client);
    await client.talk(14);
    expect(stage.sideCalls()).toHaveLength(1);
    expect(stage.refused()).toEqual([]);
  });
});

test("a summariser is asked again once Retry-After has passed", async () => {
  const stage = await setUp(engineTurn, { summarize: () => rateLimited(600) });
  const client = stage.client();
  await untilSideCall(stage, client);
  stage.summarize = summarizers.good;
  stage.skipped = 500_000;
  await client.talk(8);
  expect(stage.sideCalls()).toHaveLength(1);
  stage.skipped = 601_000;
  await client.talk(12);
  expect(stage.lastTurn().text).toContain(SUMMARY_MARKER);
});

test("a summariser that keeps failing is asked ever more rarely, and a retry reads a bounded amount", async () => {
  const stage = await setUp(engineTurn, { window: 3_000, store: ":memory:", summarize: () => REFUSED });
  const client = stage.client();
  const calls = [];
  for (let half = 0; half < 2; half++) {
    for (let turn = 0; turn < 40; turn++, stage.skipped += 5_000) await client.talk(1);
    calls.push(stage.sideCalls().length);
  }
  expect(calls[1] - calls[0]).toBeLessThan(calls[0]);

  stage.summarize = summarizers.good;
  stage.skipped += 24 * 3_600_000;
  await client.talk(10);
  expect(stage.lastTurn().text).toContain(SUMMARY_MARKER);
  const reread = stage
    .sideCalls()
    .slice(calls[1])
    .reduce((sum, { tokens }) => sum + tokens, 0);
  expect(reread).toBeLessThan(6 * 3_000);
});

test("every side call is an event, a log line and part of the status, with its tokens and whether it was used", async () => {
  const stage = await setUp(engineTurn);
  const client = stage.client({ session: "s" });
  const spent = async () => (await (await stage.host.engine.find("s")).status()).sideCalls;
  await untilSideCall(stage, client);
  const [first] = stage.sideCalls();
  const tokens = first.tokens + first.outputTokens;
  expect(await spent()).toEqual({ calls: 1, tokens, usedTokens: 0 });
  while (!stage.lastTurn().text.includes(SUMMARY_MARKER)) await client.talk(1);
  expect((await spent()).usedTokens).toBe(tokens);

  stage.summarize = () => REFUSED;
  await expect(client.compact()).rejects.toThrow();
  const events = stage.events.filter(({ type }) => type === "side-call");
  expect(events).toHaveLength(stage.sideCalls().length);
  expect(events[0]).toMatchObject({ purpose: "summary", tokens, failed: false });
  expect(events.at(-1).failed).toBe(true);
  expect(stage.logs.filter(({ purpose }) => purpose).map(({ tokens }) => tokens)).toEqual(
    events.map(({ tokens }) => tokens),
  );
  await stage.restart();
  expect(await spent()).toMatchObject({ calls: events.length, usedTokens: tokens });
});
