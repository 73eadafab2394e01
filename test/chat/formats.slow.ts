import { expect, test } from "vitest";
import { recalling, setUp } from "./chat.ts";

const text = (words) => [{ type: "text", text: words }];
const FOUND = "The port is 8417.";

/** Each has a finished call of a tool that the chat doesn't have, and ends with one that never got its result. */
const HISTORIES = {
  pi: [
    { role: "user", content: text("Find the port.") },
    {
      role: "assistant",
      content: [
        { type: "thinking", thinking: "Look.", thinkingSignature: "made-elsewhere" },
        { type: "toolCall", id: "call_1|fc_1", name: "bash", arguments: { command: "cat .env" } },
      ],
    },
    { role: "toolResult", toolCallId: "call_1|fc_1", toolName: "bash", content: text(FOUND) },
    { role: "assistant", content: [{ type: "toolCall", id: "call_1|fc_1", name: "bash", arguments: {} }] },
  ],
  anthropic: [
    { role: "user", content: "Find the port." },
    { role: "assistant", content: [{ type: "tool_use", id: "a", name: "bash", input: {} }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: FOUND }, ...text("Again.")] },
    { role: "assistant", content: [{ type: "tool_use", id: "b", name: "bash", input: {} }] },
  ],
  "openai-chat": [
    { role: "system", content: "You are a coding agent." },
    { role: "user", content: "Find the port." },
    { role: "assistant", tool_calls: [{ id: "a", type: "function", function: { name: "bash", arguments: "ls" } }] },
    { role: "tool", tool_call_id: "a", content: FOUND },
    { role: "assistant", tool_calls: [{ id: "a", type: "function", function: { name: "bash", arguments: "{}" } }] },
  ],
  "openai-responses": [
    { role: "user", content: "Find the port." },
    { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "abcd" },
    { type: "function_call", call_id: "a", name: "bash", arguments: "{}" },
    { type: "function_call_output", call_id: "a", output: FOUND },
    { type: "function_call", call_id: "b", name: "bash", arguments: "{}" },
  ],
};

const APIS = {
  pi: "anthropic-messages",
  anthropic: "openai-responses",
  "openai-chat": "google-generative-ai",
  "openai-responses": "openai-completions",
};

test.concurrent.for(Object.keys(HISTORIES))(
  "a session in the %s format goes on with another API",
  async (format, context) => {
    const history = HISTORIES[format];
    const { chat, withEngine, stored, turns, refused } = await setUp(context, {
      reply: recalling,
      provider: { api: APIS[format] },
    });
    await withEngine(async (engine) => (await engine.session("s", { format })).append(history));
    const { code, stdout } = await chat(["Recall port", "/compact", "Thanks"]);
    expect(refused()).toEqual([]);
    expect(turns()[0].text).toContain(FOUND);
    expect(stdout).toMatch(/Found: .*8417.*\n🧹 Compacted.*\nOK\.\n$/);
    expect(code).toBe(0);
    const added = (await stored())
      .slice(history.length)
      .map(({ role, parts }) => `${role} ${parts.map(({ type }) => type)}`);
    expect(added).toEqual([
      "user text",
      "assistant call",
      "tool result",
      "assistant text",
      "user text",
      "assistant text",
    ]);
  },
);

test.concurrent("thinking that was signed for another app's prompt doesn't stop the chat", async (context) => {
  const { chat, withEngine } = await setUp(context, { provider: { api: "anthropic-messages" } });
  const thinking = { type: "reasoning", text: "Hm.", providerOptions: { anthropic: { signature: "made-elsewhere" } } };
  const history = [
    { role: "user", content: "Hello" },
    { role: "assistant", content: [thinking, ...text("Hi.")] },
  ];
  await withEngine(async (engine) => (await engine.session("s", { format: "ai-sdk" })).append(history));
  expect(await chat("Again")).toMatchObject({ code: 0, stdout: "OK.\n" });
});
