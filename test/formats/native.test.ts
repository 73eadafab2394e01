import { describe, expect, it } from "vitest";
import { codecFor } from "../../src/formats/codecs.ts";
import { detectFormat } from "../../src/formats/detect.ts";
import { compactMessages } from "../../src/index.ts";
import { builderFor, png } from "../support/conversations.ts";
import { problemsIn } from "../support/provider/validate.ts";

describe("Gemini's contents", () => {
  const codec = codecFor("gemini");

  it("are read in snake case, with a lone part, and under the older role for results", () => {
    const result = { role: "function", parts: { function_response: { name: "ls", response: { files: ["a"] } } } };
    expect(codec.read(result)).toEqual({
      role: "tool",
      parts: [{ type: "result", callId: "ls", text: '{"files":["a"]}', isError: false }],
    });
    expect(codec.mapText(result, () => "cut").parts).toEqual({
      function_response: { name: "ls", response: { output: "cut" } },
    });
    expect(codec.read({ parts: [{ inline_data: { mime_type: "image/png", data: png(3, 4) } }] })).toMatchObject({
      role: "user",
      parts: [{ mediaType: "image/png", width: 3 }],
    });
  });

  it("lose an image inside a result, and say so there", () => {
    const parts = [{ inlineData: { mimeType: "image/png", data: png() } }];
    const result = {
      role: "user",
      parts: [{ functionResponse: { name: "shot", response: { output: "Taken." }, parts } }],
    };
    expect(codec.read(codec.replaceMedia(result, "[gone]")).parts).toMatchObject([{ text: "Taken.\n[gone]" }]);
  });

  it("read the same whether a streamed reply's pieces were joined or not", () => {
    const pieces = [{ text: "Good " }, { text: "day." }, { text: "", thoughtSignature: "c2ln" }];
    expect(codec.read({ role: "model", parts: pieces })).toEqual(codec.read(codec.write("assistant", "Good day.", 0)));
  });
});

it("doesn't take a Chat Completions call with parsed arguments for Ollama's", () => {
  const call = { id: "a", type: "function", function: { name: "ls", arguments: {} } };
  expect(detectFormat([{ role: "assistant", thinking: "Hm.", tool_calls: [call] }])).toBe("openai-chat");
});

it("keeps a running call with the finished ones that share its messages, and no others", async () => {
  const build = builderFor("anthropic");
  const calls = (...ids) => build.calls(ids.map((id) => ({ id, name: "job", input: {} })));
  const results = (statuses) => ({
    role: "user",
    content: Object.entries(statuses).map(([tool_use_id, status]) => ({ type: "tool_result", tool_use_id, status })),
  });
  const chat = (turn) => [...build.assistant(`Waiting ${turn}. `.repeat(300)), ...build.user(`Go on, ${turn}.`)];
  const history = [
    ...build.user("Start the jobs."),
    ...calls("slow", "quick"),
    results({ slow: "running", quick: "running" }),
    ...chat(1),
    ...calls("apart"),
    results({ apart: "completed" }),
    ...chat(2),
    ...calls("wait"),
    results({ wait: "completed", quick: "completed" }),
    ...chat(3),
    ...build.assistant("Still waiting."),
  ];
  const { messages } = await compactMessages(history);
  expect(
    problemsIn("anthropic", [...messages, ...calls("next"), results({ next: "completed", slow: "completed" })]),
  ).toEqual([]);
  const kept = messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool_use");
  expect(kept.map(({ id }) => id)).toEqual(["slow", "quick", "wait"]);
});
