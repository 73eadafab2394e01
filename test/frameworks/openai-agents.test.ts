import { Agent, OpenAIProvider, Runner, setTracingDisabled } from "@openai/agents";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { createCompaction } from "../../src/hosts/openai-agents/index.ts";
import { compactMessages } from "../../src/index.ts";
import { prose, recalling } from "../hosts/stage.ts";
import { builderFor } from "../support/conversations.ts";
import { startProvider } from "../support/provider/provider.ts";
import { isSideCall, SUMMARY_MARKER, withSummarizer } from "../support/provider/summaries.ts";

setTracingDisabled(true);

const RULE = "Never delete mail without asking me first.";
const build = builderFor("openai-agents");

function longHistory(question) {
  const steps = Array.from({ length: 16 }, (_, step) => [
    build.calls([{ id: `c${step}`, name: "read", input: { path: `notes/${step}.md` } }]),
    build.results([
      { id: `c${step}`, text: `${prose(step, 200)} ${step ? "" : "In locker 417."} ${prose(step, 200)}` },
    ]),
  ]);
  const opening = [build.user(RULE), build.assistant("I will ask."), build.user("Read the notes.")];
  return [opening, steps, build.assistant("Done."), build.user(question)].flat(Infinity);
}

async function setUp({ reply = () => "At five.", useResponses = true } = {}) {
  const provider = await startProvider({ window: 4_096, respond: withSummarizer(undefined, recalling(reply)) });
  const modelProvider = new OpenAIProvider({ baseURL: provider.baseURL, apiKey: "dummy", useResponses });
  const compaction = createCompaction({ window: 4_096, modelProvider });
  onTestFinished(() => Promise.all([compaction.close(), provider.close()]));
  const agentWith = (settings) => compaction.agent(new Agent({ name: "Clerk", model: "m", ...settings }));
  const lastTurn = () => provider.requests.findLast((request) => !isSideCall(request));
  return { provider, compaction, agentWith, lastTurn, runner: new Runner({ modelProvider }) };
}

describe("the Agents SDK's adapter", () => {
  it.each([false, true])("compacts and recalls through Chat Completions (streaming: %s)", async (stream) => {
    const { agentWith, lastTurn, runner } = await setUp({ useResponses: false });
    const modelSettings = { providerData: { throughline: { owner: "ann" } } };
    const history = longHistory("Recall locker");
    const result = await runner.run(agentWith({ modelSettings }), history, { stream });
    await result.completed;
    expect(result.finalOutput).toContain("locker 417");
    expect(result.history.slice(0, history.length)).toEqual(history);
    expect(lastTurn().text).toContain(SUMMARY_MARKER);
    expect(lastTurn().rawBody).not.toContain("throughline");
  });

  it("keeps an agent's output type, and asks for the summary without it", async () => {
    const { provider, agentWith, runner } = await setUp({ reply: () => '{"hour":5}' });
    const agent = agentWith({ outputType: z.object({ hour: z.number() }) });
    expect((await runner.run(agent, longHistory("When is tea?"))).finalOutput).toEqual({ hour: 5 });
    const summaries = provider.requests.filter(isSideCall);
    expect(summaries).not.toEqual([]);
    expect(summaries.filter(({ rawBody }) => rawBody.includes("json_schema"))).toEqual([]);
  });

  it("passes a call through whose history the provider holds", async () => {
    const { compaction, agentWith, runner } = await setUp();
    await runner.run(agentWith(), "When is tea?", { previousResponseId: "resp_1" });
    expect(await (await compaction.engine()).sessions()).toEqual([]);
  });

  it("stores no reply of a stream that was abandoned, and serves the same request again in that session", async () => {
    const { compaction } = await setUp({ reply: () => ({ text: ["At ", "five", "."] }) });
    const request = {
      input: "When is tea?",
      modelSettings: {},
      tools: [],
      handoffs: [],
      outputType: "text",
      tracing: false,
    };
    const model = compaction.model("m");
    for await (const _ of model.getStreamedResponse(request)) break;
    const types = [];
    for await (const { type } of model.getStreamedResponse(request)) types.push(type);
    expect(types.filter((type) => type.startsWith("response_"))).toEqual(["response_started", "response_done"]);
    expect(await (await compaction.engine()).sessions()).toMatchObject([{ messages: 2 }]);
  });
});

it("compactMessages reads the Agents SDK's items, and keeps each call with its result", async () => {
  const history = longHistory("Go on.");
  const { format, summary, messages } = await compactMessages(history, { window: 4_096, keepRecentTokens: 1_000 });
  expect(format).toBe("openai-agents");
  expect(summary).toContain(RULE);
  const idsOf = (wanted) => messages.filter(({ type }) => type === wanted).map(({ callId }) => callId);
  expect(idsOf("function_call")).not.toEqual([]);
  expect(idsOf("function_call_result")).toEqual(idsOf("function_call"));
});
