import { describe, expect, test } from "vitest";
import { agentWith, prose, talk, untilCompacted } from "../engine/harness.ts";
import { summarizers } from "../support/provider/summaries.ts";

const SPEECH = {
  English:
    "The harbour authority postponed the inspection because the northern breakwater needs repairs before winter.",
  Russian:
    "Управление порта отложило проверку, потому что северный волнорез необходимо отремонтировать до наступления зимы.",
  Hindi: "बंदरगाह प्राधिकरण ने निरीक्षण स्थगित किया क्योंकि उत्तरी तटबंध की मरम्मत सर्दियों से पहले आवश्यक है।",
  Chinese: "港务局推迟了检查，因为北侧防波堤必须在入冬之前完成修缮。",
  Thai: "การท่าเรือเลื่อนการตรวจสอบเพราะเขื่อนกันคลื่นด้านเหนือต้องซ่อมก่อนฤดูหนาว",
};

/** Writes just as much as it is asked for, in bullet points made of the conversation's words. */
function fullLength(speech, written = []) {
  return ({ lastUserText }) => {
    const [, most, unit] = /at most (\d+) (words|characters)/.exec(lastUserText);
    const [units, gap] =
      unit === "words"
        ? [speech.replace(/[,.।]/g, "").split(" "), " "]
        : [Array.from(speech.slice(5), (_, at) => speech.slice(at, at + 5)), ""];
    let seed = 1;
    const next = () => {
      seed = (seed * 48_271) % 2_147_483_647;
      return units[seed % units.length];
    };
    const perLine = unit === "words" ? 10 : 50;
    const lines = Array.from({ length: most / perLine }, () => `- ${Array.from({ length: 10 }, next).join(gap)}.`);
    written.push(lines.join("\n"));
    return { text: written.at(-1) };
  };
}

const exchanges = (count, text) =>
  Array.from({ length: count }, (_, at) => [
    { role: "user", content: text(at) },
    { role: "assistant", content: text(at) },
  ]).flat();

describe("a summary of the asked length", () => {
  const cases = Object.keys(SPEECH).flatMap((language) => [8_192, 200_000].map((window) => [language, window]));

  test.each(cases)("is never cut in %s at a window of %i", async (language, window) => {
    const written = [];
    const agent = await agentWith({ window, summarize: fullLength(SPEECH[language], written) });
    await agent.session.append(exchanges(window / 800, (at) => `${at} ${SPEECH[language]}`));
    const { summary } = await agent.session.compact();
    expect(written).toHaveLength(1);
    expect(summary).toContain(written[0]);
  });

  test("is written on the cached request at a 32k window, with no turn waiting", async () => {
    const speech = "Folder newsletter sender looks safe archive this week mails please";
    const agent = await agentWith({ window: 32_768, summarize: fullLength(speech) });
    await untilCompacted(agent, 2);
    expect(agent.summaryCalls().map(({ tokens, cachedTokens }) => cachedTokens / tokens > 0.9)).toEqual([true, true]);
    expect(agent.eventsOf("compaction-start")).toMatchObject([{ waiting: false }, { waiting: false }]);
  }, 60_000);
});

describe("the summary request", () => {
  async function requestFor(messages, setup = {}) {
    const agent = await agentWith({ window: 32_768, ...setup });
    await agent.session.append(messages);
    const { summary } = await agent.session.compact();
    return { prompt: agent.summaryCalls()[0].lastUserText, summary };
  }

  test.each([5, 40, 300])("promises that the user's messages are kept only if all %i are", async (count) => {
    const text = (at) => `The ferry of day ${at} leaves from the north pier.`;
    const { prompt, summary } = await requestFor(exchanges(count, text));
    const allKept = Array.from({ length: count }, (_, at) => text(at)).every((said) => summary.includes(said));
    expect(prompt.includes("are kept beside the summary")).toBe(allKept);
    expect(prompt.includes("Only some of the user's messages fit")).toBe(!allKept);
  });

  test("names no language, and points at the user's own words", async () => {
    const marathi = "उद्याच्या बैठकीची वेळ बदलायची आहे.";
    const { prompt } = await requestFor(exchanges(2, () => marathi));
    expect(prompt).toContain(`in the language of the user's words "${marathi}"`);
  });

  test("as flat text dates the user's messages by when they were stored", async () => {
    const setup = { share: false, now: () => Date.UTC(2026, 6, 14, 12) };
    const { prompt } = await requestFor(
      exchanges(2, () => `The vet comes tomorrow. ${prose(50)}`),
      setup,
    );
    expect(prompt).toContain("[1] user (Tue 2026-07-14 UTC):\nThe vet comes tomorrow.");
  });
});

test("recall finds what only an earlier summary said", async () => {
  const findings = ["The newsletters are a quagmire."];
  const summarize = (request) => ({ text: `${summarizers.good(request).text}\n${findings.pop() ?? ""}` });
  const agent = await agentWith({ window: 100_000, summarize });
  for (let round = 0; round < 2; round++) {
    await talk(agent, 2);
    await agent.session.compact();
  }
  expect(await agent.session.search("quagmire")).toMatchObject([
    { role: "summary", text: expect.stringContaining("quagmire") },
  ]);
});
