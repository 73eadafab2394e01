import { describe, expect, it, onTestFinished } from "vitest";
import { typedText } from "../../src/harnesses/typed.ts";
import { createEngine } from "../../src/index.ts";
import { prose } from "../engine/harness.ts";
import { hasSharedData, REAL_LOGS, sharedPath } from "../support/shared-data.ts";

/** As many words as the request asks for. */
function fullLength(prompt) {
  const words = Number(/at most (\d+) words/.exec(prompt.slice(prompt.lastIndexOf("Write a checkpoint summary")))[1]);
  return prose(3 * words)
    .split(" ")
    .slice(0, words * 0.9)
    .join(" ");
}

describe.skipIf(!hasSharedData())("a real log at 200k", () => {
  it.each(REAL_LOGS)(
    "%s keeps every short message of the user's beside a whole summary of the asked length",
    async (name) => {
      const engine = await createEngine({ store: ":memory:", config: { compaction: { mode: "default" } } });
      onTestFinished(() => engine.close());
      await engine.import(sharedPath("transcripts", name), { session: "s" });
      const session = await engine.find("s");
      let text = "";
      const complete = async ({ prompt }) => {
        text = fullLength(prompt);
        return { text, stop: "end" };
      };
      const summarizer = () => ({ name: "test/long", window: 2_000_000, complete });
      const { summary, through } = await session.compact({ window: 200_000, summarizer });

      const lost = [];
      for await (const message of session.messages({ to: through })) {
        const typed = typedText(message);
        if (typed.length <= 1_000 && !summary.includes(typed)) lost.push(typed);
      }
      expect(summary).toContain(text);
      expect(lost).toEqual([]);
    },
  );
});
