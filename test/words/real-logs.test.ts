import { describe, expect, it } from "vitest";
import { renderWords } from "../../src/checkpoint/words/render.ts";
import { addWords, NO_WORDS } from "../../src/checkpoint/words/words.ts";
import { readMessage } from "../../src/conversation/codec.ts";
import { flatText } from "../../src/conversation/flat-text.ts";
import { codecFor } from "../../src/formats/codecs.ts";
import { typedText } from "../../src/harnesses/typed.ts";
import { atOnce } from "../../src/pace.ts";
import { redact } from "../../src/secrets/redact.ts";
import { auditNarrative } from "../../src/summary/audit/audit.ts";
import { openTranscript } from "../../src/transcripts/open.ts";
import { hasSharedData, sharedPath } from "../support/shared-data.ts";
import { measure } from "./chat.ts";

async function load(name) {
  const { format, items } = await openTranscript(sharedPath("transcripts", name));
  const messages = [];
  const summaries = [];
  for await (const item of items) {
    if (item.type === "message")
      messages.push(readMessage(codecFor(format), messages.length + 1, item.raw, item.envelope));
    else summaries.push({ text: item.summary, before: [...messages] });
  }
  return { messages, summaries };
}

describe.skipIf(!hasSharedData())("the real logs", () => {
  it.each([
    ["pi-refactor.jsonl", 55, 2],
    ["pi-large.jsonl", 88, 0],
    ["claude-code-long.jsonl", 42, 3],
    ["codex-short.jsonl", 1, 0],
    ["openai-one-long-turn.json", 1, 0],
  ])(
    "%s keeps its short messages, loses nothing to redaction and passes the audit",
    async (name, typedCount, summaryCount) => {
      const { messages, summaries } = await load(name);
      const typed = messages.map(typedText).filter(Boolean);
      expect([typed.length, summaries.length]).toEqual([typedCount, summaryCount]);

      const { text } = atOnce(
        renderWords({ words: addWords(NO_WORDS, messages), pins: [], tail: [], budget: 3_000, measure }),
      );
      expect(typed.filter((message) => message.length <= 1_000 && !text.includes(message))).toEqual([]);
      expect(messages.map(flatText).filter((flat) => redact(flat) !== flat)).toEqual([]);

      for (const { text, before } of summaries) {
        const source = before.map(flatText).join("\n");
        expect(auditNarrative({ text, stop: "end", source, typed })).toEqual({ text: text.trim(), problems: [] });
      }
    },
  );
});
