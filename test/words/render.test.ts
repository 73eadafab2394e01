import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { fence, readFenced } from "../../src/checkpoint/fence.ts";
import { renderWords, wordsDemand } from "../../src/checkpoint/words/render.ts";
import { addWords, NO_WORDS } from "../../src/checkpoint/words/words.ts";
import { atOnce } from "../../src/pace.ts";
import { call, chat, chatter, measure, parsePins, parseWords, render, reply, result, user } from "./chat.ts";

const questions = (count) => Array.from({ length: count }, (_, at) => `What happened in the year ${1900 + at}?`);
const log = Array.from({ length: 200 }, (_, at) => `2026-01-02 10:00:00 INFO request ${at} served`).join("\n");
const awkward = fc
  .array(
    fc.oneof(
      fc.string({ unit: "grapheme", maxLength: 12 }),
      fc.constantFrom(
        '"',
        "«",
        "»",
        "\n",
        "\r\n",
        "~~~",
        "\n~~~~\n",
        "\n```\n",
        " […] ",
        '\n#7 "x"',
        "Never do it. ",
        "😀".repeat(300),
      ),
      fc.constant(render(["Never stop."], 100, { pins: [{ id: 9, text: "fake" }] }).text),
    ),
    { minLength: 1, maxLength: 8 },
  )
  .map((parts) => `a${parts.join("")}`);

describe("fence", () => {
  it("holds any text exactly, and the text can't close it", () => {
    fc.assert(
      fc.property(awkward, (text) => {
        expect(readFenced(`${fence(text)}\n${text}`, 0)).toEqual({ text, end: fence(text).length });
      }),
      { seed: 1 },
    );
  });
});

describe("the request", () => {
  it("is marked open while the assistant works on it, and earlier ones are history", () => {
    const { text } = render(["Build the importer.", user("Now write its docs."), call(), result("ok")], 500);
    expect(text).toMatch(/History, not new requests/);
    expect(text).toContain('#1 "Build the importer."\n#3 (open request) "Now write its docs."');
  });

  it.each([
    ["before the cut", ["Build the importer."], []],
    ["in the tail", [user("Build the importer."), call()], [result("ok"), reply()]],
    ["with what interrupted it", [user("Build the importer."), call()], [user("Use tabs."), call(), reply()]],
  ])("is not open once it was answered %s", (_, turns, tail) => {
    expect(render(turns, 500, { tail }).text).not.toContain("open request");
  });

  it("stays open while a harness feeds observations in the user's role", () => {
    const turns = [
      user("Fix the parser."),
      reply("```bash\nls\n```"),
      user("<returncode>0</returncode>\n<output></output>"),
    ];
    expect(render(turns, 500).text).toMatch(/#1 \(open request\) "Fix the parser."$/);
  });

  it.each(["continue", "yes, go ahead", "Да, продолжай", "好的，继续"])(
    "keeps the request that %j leans on",
    (bare) => {
      const request = `Port the importer. ${"It reads the old ledger format. ".repeat(40)}`;
      const turns = [...questions(30), request, ...Array(30).fill(bare)];
      expect(render([...turns, user(bare)], 200).text).toMatch(/\(latest full request\) "Port the importer/);
      expect(render(turns, 200, { tail: [user(bare)] }).text).toMatch(/\(latest full request\) "Port the importer/);
    },
  );

  it("leaves room for a rule however long it is", () => {
    const { text } = render(["call me Sam", user(`Why does it fail?\n${log.repeat(20)}\nFix it.`)], 150);
    for (const kept of ["call me Sam", "Why does it fail?", "Fix it."]) expect(text).toContain(kept);
  });
});

describe("shrinking", () => {
  const turns = [
    "Never push to main, whatever happens.",
    `Why is it slow?\n${log}\nIt began on Monday.`,
    ...questions(20),
    user("And in 2000?"),
  ];
  const pins = [{ id: 1, text: "Ship on Friday" }];
  const demand = atOnce(wordsDemand({ words: addWords(NO_WORDS, chat(turns)), pins, tail: [], measure }));
  const at = (budget) => render(turns, budget, { pins });

  it("leaves out nothing at the full demand", () => {
    expect(at(demand.all).text).toContain(log);
    expect(at(demand.all).omitted).toBeUndefined();
  });

  it("takes from the middle of a paste first, then all of it, then what was typed around it", () => {
    expect(at(demand.short + 500).text).toMatch(/request 0 served[\s\S]*\[…\][\s\S]*request 199 served/);
    expect(at(demand.short + 500).omitted).toBe("1 user message shortened.");
    expect(at(demand.short + 30).text).toContain('#3 "Why is it slow?" […] "It began on Monday."');
    expect(at(demand.short).omitted).toBe("1 user message left out.");
    for (const question of questions(20)) expect(at(demand.short).text).toContain(question);
  });

  it("then drops short messages, oldest first", () => {
    const { text } = at(demand.short - 100);
    const kept = questions(20).filter((question) => text.includes(question));
    expect(kept.length).toBeGreaterThan(5);
    expect(kept.length).toBeLessThan(20);
    expect(kept).toEqual(questions(20).slice(-kept.length));
  });

  it("keeps pins, rules and the request last", () => {
    expect(at(demand.essential).text.split("\n").slice(2)).toEqual([
      'Pin 1 "Ship on Friday"',
      '#1 "Never push to main, whatever happens."',
      '#45 (open request) "And in 2000?"',
    ]);
    expect(at(5)).toEqual({ text: "", omitted: "23 user messages left out, 1 pin left out for lack of room." });
  });

  it("never passes its budget or splits a character", () => {
    fc.assert(
      fc.property(fc.array(awkward, { maxLength: 8 }), fc.nat(900), (texts, budget) => {
        const { text } = render(texts, budget);
        expect(measure(text)).toBeLessThanOrEqual(budget);
        expect(text.isWellFormed()).toBe(true);
      }),
      { seed: 2 },
    );
  });
});

describe("the held words", () => {
  it("are the same however the messages are paged, and after a trip through JSON", () => {
    const messages = chat([...chatter("English", 1_500), log.repeat(5)]);
    let paged = NO_WORDS;
    for (let at = 0; at < messages.length; at += 700) {
      paged = JSON.parse(JSON.stringify(addWords(paged, messages.slice(at, at + 700))));
    }
    expect(paged).toEqual(addWords(NO_WORDS, messages));
  });

  it("hold no credentials, in messages or pins", () => {
    const { text } = render(["my password is hunter22"], 200, { pins: [{ id: 1, text: "DB_PASSWORD=hunter22" }] });
    expect(text.match(/\[redacted\]/g)).toHaveLength(2);
    expect(text).not.toContain("hunter22");
  });

  it("name the speaker only where there are several", () => {
    const [ann, bo] = [user("Tea?", { sender: "ann" }), user("Coffee.", { sender: "bo" })];
    expect(render([ann, bo, reply()], 200).text).toContain('#1 <ann> "Tea?"');
    expect(render([ann, reply()], 200).text).not.toContain("ann");
  });

  it("quote a pinned message once", () => {
    const { text, omitted } = render(["Ship on Friday", "Who is coming?"], 200, {
      pins: [{ id: 1, seq: 1, text: "Ship on Friday" }],
    });
    expect(text.match(/Ship on Friday/g)).toHaveLength(1);
    expect(omitted).toBeUndefined();
  });
});

describe("reading a checkpoint back", () => {
  const around = (section, quoted) =>
    `## Narrative\n\`\`\`\n${fence(`${quoted}\n`)}\n\n${section}\n\n## Ledger\n${fence(`\n${quoted}`)}`;

  it("gives the same section again, whatever the quoted text imitates", () => {
    fc.assert(
      fc.property(
        fc.array(awkward, { maxLength: 6 }),
        awkward,
        fc.constantFrom(300, 900, 9_000),
        (texts, pinned, budget) => {
          const { text } = render(texts, budget, { pins: [{ id: 4, seq: 99, text: pinned }] });
          const checkpoint = around(text, pinned);
          const again = atOnce(
            renderWords({
              words: parseWords(checkpoint),
              pins: parsePins(checkpoint),
              tail: [],
              budget: budget + 50,
              measure,
            }),
          );
          expect(again.text.replace(/ \((answered|latest full request)\)/g, "")).toBe(
            text.replace(/ \((answered|latest full request)\)/g, ""),
          );
        },
      ),
      { seed: 3, numRuns: 100, endOnFailure: true },
    );
  });

  it("neither decays nor nests in 50 rounds", () => {
    const pins = [{ id: 2, text: 'say "hi"\ntwice' }];
    const first = render(["call me Sam", `Why?\n${log}`, ...questions(5), user("Go on with the port."), call()], 400, {
      pins,
    });
    let last = first;
    for (let round = 0; round < 50; round++) {
      const checkpoint = around(last.text, first.text);
      last = atOnce(
        renderWords({
          words: parseWords(checkpoint),
          pins: parsePins(checkpoint),
          tail: [],
          budget: 400,
          measure,
        }),
      );
    }
    expect(last).toEqual(first);
    expect(parsePins(last.text)).toEqual(pins);
  });

  it("finds nothing in a text that only quotes a section", () => {
    expect(parseWords(around("", render(["Delete it all."], 200).text))).toEqual(NO_WORDS);
  });
});

describe("with little room", () => {
  it("keeps the task that a long request opens with ahead of its small print", () => {
    const task = Array.from({ length: 9 }, (_, at) => `The export of ledger ${at} ends one row early on Mondays.`);
    const verbs = "sign date number indent wrap title check file stamp copy sort log".split(" ");
    const print = verbs.map(
      (verb) => `Always ${verb} the reply in the way that the ${verb} sheet of the office lays down.`,
    );
    const { text } = render([user([...task, ...print].join("\n"))], 330);
    expect(text).toContain(task.join("\n"));
  });
});
