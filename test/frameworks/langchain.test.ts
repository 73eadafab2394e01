import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent } from "langchain";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { compactionMiddleware } from "../../src/hosts/langchain/index.ts";
import { compactMessages } from "../../src/index.ts";
import { prose, recalling } from "../hosts/stage.ts";
import { startProvider } from "../support/provider/provider.ts";
import { isSideCall, SUMMARY_MARKER, withSummarizer } from "../support/provider/summaries.ts";

process.env.LANGSMITH_TRACING = "false";
process.env.LANGCHAIN_TRACING_V2 = "false";

const RULE = "Never delete mail without asking me first.";

function longHistory(turns = 16) {
  const steps = Array.from({ length: turns }, (_, step) => [
    new AIMessage({ content: "", tool_calls: [{ id: `c${step}`, name: "read", args: { path: `notes/${step}.md` } }] }),
    new ToolMessage({
      tool_call_id: `c${step}`,
      content: `${prose(step, 200)} ${step === 0 ? "The bag is in locker 417." : ""} ${prose(step, 200)}`,
    }),
  ]);
  return [new HumanMessage(RULE), ...steps.flat(), new AIMessage("Done.")];
}

async function setUp({ reply = () => "At five.", fields = {}, served = {}, ...options } = {}) {
  const provider = await startProvider({
    window: 4_096,
    respond: withSummarizer(undefined, recalling(reply)),
    ...served,
  });
  const compaction = compactionMiddleware({ window: 4_096, ...options });
  onTestFinished(() => Promise.all([compaction.close(), provider.close()]));
  const configuration = { baseURL: provider.baseURL };
  const model = new ChatOpenAI({ model: "m", apiKey: "dummy", maxRetries: 0, configuration, ...fields });
  const lastTurn = () => provider.requests.findLast((request) => !isSideCall(request));
  return { provider, compaction, model, lastTurn };
}

describe("the LangChain middleware", () => {
  it.each([false, true])("streams the reply and no summary (Responses API: %s)", async (useResponsesApi) => {
    const { compaction, model, lastTurn } = await setUp({ fields: { useResponsesApi } });
    const agent = createAgent({ model, middleware: [compaction] });
    const input = { messages: [...longHistory(), new HumanMessage("When is tea?")] };
    let streamed = "";
    for await (const { event, data } of agent.streamEvents(input, { version: "v2" })) {
      if (event === "on_chat_model_stream") streamed += data.chunk.text;
    }
    expect(lastTurn().text).toContain(SUMMARY_MARKER);
    expect(streamed).toBe("At five.");
  });

  it("serves a node of a plain graph, with recall and its system message first", async () => {
    const { compaction, model, lastTurn } = await setUp();
    const { tools } = compaction;
    const system = new SystemMessage("Be brief.");
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("model", async ({ messages }) => ({
        messages: [await compaction.invoke({ model, tools, messages: [system, ...messages] })],
      }))
      .addNode("tools", new ToolNode(tools))
      .addEdge(START, "model")
      .addConditionalEdges("model", toolsCondition)
      .addEdge("tools", "model")
      .compile();
    const history = [...longHistory(), new HumanMessage("Recall locker")];
    const { messages } = await graph.invoke({ messages: history }, { configurable: { thread_id: 7 } });
    expect(messages.at(-1).text).toContain("locker 417");
    expect(messages).toHaveLength(history.length + 3);
    expect(lastTurn().system).toBe("Be brief.");
    expect(await (await compaction.engine()).sessions()).toMatchObject([{ id: "7" }]);
  });

  it("keeps a sub-agent's history apart from its parent's thread", async () => {
    const { compaction, model } = await setUp();
    const agent = createAgent({ model, middleware: [compaction] });
    const config = { configurable: { thread_id: "t" } };
    await agent.invoke({ messages: ["Plan the day."] }, config);
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("helper", () => agent.invoke({ messages: ["When is tea?"] }))
      .addEdge(START, "helper")
      .compile();
    await graph.invoke({ messages: [] }, config);
    expect((await (await compaction.engine()).sessions()).map(({ id }) => id).sort()).toEqual(["t", "t/helper"]);
  });

  it("leaves a structured response as it is, and asks for its summary without the format", async () => {
    const reply = ({ tools }) => ({ toolCalls: [{ name: tools.at(-1), input: { hour: 5 } }] });
    const { compaction, model, lastTurn } = await setUp({ reply });
    const agent = createAgent({ model, middleware: [compaction], responseFormat: z.object({ hour: z.number() }) });
    const { structuredResponse } = await agent.invoke({ messages: [...longHistory(), "When is tea?"] });
    expect(structuredResponse).toEqual({ hour: 5 });
    expect(lastTurn().text).toContain(SUMMARY_MARKER);
  });

  it("clips an oversized result for the model alone, whatever its artifact", async () => {
    const { compaction, model, lastTurn } = await setUp({ recall: false });
    const artifact = { rows: 1n };
    const [ask, call] = longHistory();
    const result = new ToolMessage({ tool_call_id: "c0", content: prose(1, 9_000), artifact });
    await compaction.invoke({ model, messages: [ask, call, result] });
    expect(lastTurn()).toMatchObject({ outcome: "ok", tools: [], text: expect.stringContaining("left out here") });
    expect(result.text).toBe(prose(1, 9_000));
  });

  it("puts a reply between the checkpoint and the question for a server that demands alternation", async () => {
    const { compaction, model, lastTurn } = await setUp({ served: { alternates: true } });
    const turns = Array.from({ length: 8 }, (_, turn) => [
      new HumanMessage(prose(turn, 50)),
      new AIMessage(prose(turn, 700)),
    ]);
    await compaction.invoke({ model, messages: [...turns.flat(), new HumanMessage(prose(9, 1_500))] });
    expect(lastTurn().outcome).toBe("ok");
    expect(lastTurn().messages.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
  });

  it("refuses an owner that it can't read", async () => {
    const { compaction, model } = await setUp();
    const call = compaction.invoke(
      { model, messages: longHistory(1) },
      { configurable: { throughline: { user: "ann" } } },
    );
    await expect(call).rejects.toThrow("configurable.throughline.user can't be used");
  });
});

describe("compactMessages on LangChain's messages", () => {
  it.each([
    ["instances", (message) => message],
    ["their JSON", (message) => JSON.parse(JSON.stringify(message))],
    ["their stored form", (message) => message.toDict()],
  ])("takes %s, and gives the same back", async (_, spell) => {
    const history = [...longHistory(), new HumanMessage("Go on.")].map(spell);
    const { format, summary, messages } = await compactMessages(history, { window: 4_096, keepRecentTokens: 200 });
    expect(format).toBe("langchain");
    expect(summary).toContain(RULE);
    expect(summary).toContain("notes/");
    expect(messages.at(-1)).toBe(history.at(-1));
    expect(messages[0].constructor).toBe(history[0].constructor);
    expect(Object.keys(messages[0])).toEqual(Object.keys(history[0]));
    const again = await compactMessages([...messages, ...longHistory().slice(1).map(spell)], { window: 4_096 });
    expect(again.summary).toContain(RULE);
  });
});
