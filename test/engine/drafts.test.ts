import { expect, test } from "vitest";
import { summarizers } from "../support/provider/summaries.ts";
import { agentWith, gated, prose, talk, talkUntil, untilCompacted } from "./harness.ts";

test.each([27_000, 27_600, 28_200])("a burst to %i of 32,000 tokens is summarised from the cache", async (size) => {
  const agent = await agentWith({ window: 32_000 });
  await talk(agent, 2);
  for (const topic of ["north", "south"]) await agent.say(prose(6_000, topic));
  await agent.say(prose(size - agent.provider.requests.at(-1).tokens - 600, "east"));
  await agent.engine.idle();
  await untilCompacted(agent);

  const [call] = agent.summaryCalls();
  expect(call.outcome).toBe("ok");
  expect(call.cachedTokens / call.tokens).toBeGreaterThan(0.8);
  expect(agent.checkpoints()[0].degraded).toBeFalsy();
});

test("a preview leaves the draft in progress to be finished and used", async () => {
  const gate = gated();
  let calls = 0;
  const agent = await agentWith({ summarize: (request) => (calls++ ? summarizers.good : gate.summarize)(request) });
  await talkUntil(agent, () => calls > 0, { idle: false });
  expect(await agent.session.preview(agent.options())).toMatchObject({ compacted: true });
  gate.open();
  await agent.engine.idle();
  expect(agent.summaryCalls().map(({ outcome }) => outcome)).toEqual(["ok", "ok"]);

  await untilCompacted(agent);
  const [draft] = agent.summaryCalls();
  expect((await agent.session.status()).sideCalls.usedTokens).toBe(draft.tokens + draft.outputTokens);
});
