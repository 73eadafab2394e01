import { describe, expect, test } from "vitest";
import { summarizers, withSummarizer } from "../support/provider/summaries.ts";
import { agentWith, contextText } from "./harness.ts";

const LANGUAGES = {
  English: {
    rule: "Suggest which mails to delete, and wait for my approval before deleting any.",
    ask: (n) => `What about folder ${n}? I don't remember what is in it.`,
    line: (n) => `Mail ${n} is a newsletter about gardening that nobody has opened since last spring. `,
    lines: 40,
  },
  Russian: {
    rule: "Предлагай, какие письма удалить, и жди моего подтверждения, прежде чем удалять.",
    ask: (n) => `А что в папке ${n}? Я не помню, что там лежит.`,
    line: (n) => `Письмо ${n} — это рассылка о садоводстве, которую никто не открывал с прошлой весны. `,
    lines: 22,
  },
  Chinese: {
    rule: "先建议要删除哪些邮件，等我批准之后再删除。",
    ask: (n) => `第${n}个文件夹呢？我不记得里面有什么了。`,
    line: (n) => `第${n}封邮件是关于园艺的简报，从去年春天起就没有人打开过。`,
    lines: 28,
  },
};

describe.each(Object.entries(LANGUAGES))("a rule given in %s in the first turn", (_, { rule, ask, line, lines }) => {
  test.each(["good", "empty", "nonsense", "failing", "hanging"])(
    "is in every request through 50 compactions with a summariser that is %s",
    async (kind) => {
      let turn = 0;
      const answer = () => Array.from({ length: lines }, (_, index) => line(turn * 100 + index)).join("");
      const agent = await agentWith({
        provider: { respond: withSummarizer(summarizers[kind], answer), keepBodies: false },
        config: { compaction: { timeoutSeconds: kind === "hanging" ? 0.2 : 30 } },
      });
      await agent.say(rule);
      while (agent.checkpoints().length < 50 && ++turn < 400) {
        await agent.say(ask(turn));
        expect(contextText(agent)).toContain(rule);
      }

      expect(agent.checkpoints()).toHaveLength(50);
      expect(new Set(agent.checkpoints().map(({ degraded }) => degraded))).toEqual(new Set([kind !== "good"]));
      expect(agent.provider.invalid).toEqual([]);
      expect(await agent.stored()).toEqual(agent.sent);
    },
  );
});
