import { expect, it } from "vitest";
import { compactMessages } from "../../src/index.ts";

function step(index) {
  const call = {
    id: `c${index}`,
    type: "function",
    function: { name: "bash", arguments: `{"command":"make ${index}"}` },
  };
  return [
    { role: "user", content: `Build part ${index}.` },
    { role: "assistant", content: null, tool_calls: [call] },
    { role: "tool", tool_call_id: call.id, content: "1 2 3 4 5 6 7 8 9 0\n".repeat(2_000) },
    { role: "assistant", content: `Part ${index} is built.` },
  ];
}

it("compacts millions of tokens, most of which it lets go while reading, as if it had held them all", async () => {
  const messages = [
    { role: "system", content: "You build things." },
    { role: "user", content: "Never push to main." },
    { role: "system", content: "The build server moved." },
    ...Array.from({ length: 50 }, (_, index) => step(index)).flat(),
  ];
  // The window limits both tails to the same size, but the larger wish keeps all of the input in memory.
  const [bounded, whole] = [
    await compactMessages(messages, { window: 200_000, keepRecentTokens: 100_000 }),
    await compactMessages(messages, { window: 200_000, keepRecentTokens: 10_000_000 }),
  ];
  expect(whole.tokensBefore).toBeGreaterThan(1_850_000);
  expect(bounded).toEqual(whole);
});
