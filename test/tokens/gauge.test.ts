import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { estimateMessage } from "../../src/tokens/estimate.ts";
import {
  gaugeFromHistory,
  looksTruncated,
  measure,
  newGauge,
  observe,
  rebase,
  scaleOf,
  unseen,
  withoutUnseen,
} from "../../src/tokens/gauge.ts";
import { SAMPLES } from "./samples.ts";

const say = (role, text, more = {}) => ({ role, parts: [{ type: "text", text }], ...more });
const promptOf = (messages, fixed = 0) => ({ fixed, messages });
const usageOf = (input, output = 0) => ({ input, output });
const rawOf = (messages) => messages.reduce((sum, message) => sum + estimateMessage(message, "generic"), 0);
const byCharacters = (messages) =>
  Math.ceil(messages.reduce((sum, { parts }) => sum + (parts[0].text?.length ?? 0), 0) / 4);
const withHidden = (messages) => Math.round(5000 + 1.2 * rawOf(messages));

/** Chats with a server that counts by `count` and cuts prompts to `window`. */
function chat({ count, turns = 30, text = () => SAMPLES.english, window = Number.POSITIVE_INFINITY }) {
  const messages = [];
  const calls = [];
  let gauge = newGauge("generic");
  for (let turn = 0; turn < turns; turn++) {
    messages.push(say("user", text(turn)));
    const prompt = promptOf([...messages]);
    const real = count(messages);
    const output = count([...messages, say("assistant", text(turn))]) - real;
    const usage = usageOf(Math.min(real, window), output);
    calls.push({ real, measured: measure(gauge, prompt), truncated: looksTruncated(gauge, prompt, usage) });
    gauge = JSON.parse(JSON.stringify(observe(gauge, prompt, usage)));
    messages.push(say("assistant", text(turn), { usage }));
  }
  return { gauge, messages, calls };
}

const errorOf = (measured, real) => Math.abs(measured / real - 1);

describe("measure", () => {
  it("counts the system prompt and tools before any usage", () => {
    const messages = [say("user", "Hello")];
    expect(measure(newGauge("generic"), promptOf(messages, 9000))).toBe(9000 + rawOf(messages));
  });

  it("is within 1% from the second call on, with a hidden system prompt", () => {
    for (const { measured, real } of chat({ count: withHidden }).calls.slice(1)) {
      expect(errorOf(measured, real)).toBeLessThan(0.01);
    }
  });

  it.each(["english", "russian", "chinese", "base64", "emoji"])(
    "follows a server that counts four characters a token in %s",
    (name) => {
      const { calls, gauge, messages } = chat({ count: byCharacters, text: () => SAMPLES[name] });
      for (const { measured, real } of calls.slice(1)) expect(errorOf(measured, real)).toBeLessThan(0.02);
      const tail = messages.slice(-5);
      expect(errorOf(measure(rebase(gauge), promptOf(tail)), byCharacters(tail))).toBeLessThan(0.1);
    },
  );

  it("doesn't take a long paste for small because a greeting was counted below its estimate", () => {
    const greeting = [say("user", "Morning!")];
    const gauge = observe(newGauge("generic"), promptOf(greeting, 60), usageOf(40, 5));
    const messages = [...greeting, say("user", SAMPLES.english.repeat(4))];
    expect(errorOf(measure(gauge, promptOf(messages, 60)), 60 + rawOf(messages))).toBeLessThan(0.02);
  });

  it("stays sound when the history is replaced or the system prompt changes", () => {
    const { gauge, messages } = chat({ count: withHidden, turns: 100 });
    const compacted = [say("user", SAMPLES.code), ...messages.slice(-10)];
    expect(errorOf(measure(gauge, promptOf(compacted)), withHidden(compacted))).toBeLessThan(0.06);
    expect(errorOf(measure(gauge, promptOf(messages, 3000)), withHidden(messages) + 3600)).toBeLessThan(0.01);
  });

  it("puts a surplus on a large first call down to the tokenizer when the system prompt is in view", () => {
    const messages = [say("user", SAMPLES.code.repeat(400))];
    const gauge = observe(newGauge("generic"), promptOf(messages, 500), usageOf(1.3 * (rawOf(messages) + 500)));
    expect(scaleOf(gauge)).toBeCloseTo(1.3, 1);
    expect(unseen(gauge)).toBeLessThan(2000);
  });

  it("takes a reply's size from its reported output only when all of that is sent back", () => {
    const question = [say("user", SAMPLES.english)];
    const after = (output, reply) =>
      measure(observe(newGauge("generic"), promptOf(question), usageOf(900, output)), promptOf([...question, reply]));
    const reply = say("assistant", SAMPLES.english);
    expect(after(150, reply)).toBe(1050);
    expect(after(4000, { role: "assistant", parts: [{ type: "thinking", text: "In short: yes." }] })).toBe(4900);
    expect(after(4000, reply)).toBe(900 + rawOf([reply]));
    expect(after(1, reply)).toBe(900 + rawOf([reply]));
    expect(after(150, { ...reply, unsent: true })).toBe(900);
  });
});

describe("observe", () => {
  const { gauge, messages } = chat({ count: withHidden });
  const real = withHidden(messages);

  it.each([
    ["zero", usageOf(0)],
    ["not a number", usageOf(Number.NaN)],
    ["summed over two calls", usageOf(2 * real)],
    ["summed over a long tool loop", usageOf(6 * real)],
    ["smaller than its own cached part", { ...usageOf(real), cacheRead: 3 * real }],
    ["from a truncated prompt", usageOf(4096)],
  ])("ignores a figure that is %s", (_, usage) => {
    expect(observe(gauge, promptOf(messages), usage)).toBe(gauge);
  });

  it("ignores a summed figure on a first call", () => {
    const prompt = promptOf([say("user", SAMPLES.code.repeat(700))]);
    expect(observe(newGauge("claude"), prompt, usageOf(931_000))).toEqual(newGauge("claude"));
  });

  it("doesn't add cached tokens to an input that already holds them", () => {
    const cached = observe(gauge, promptOf(messages), { ...usageOf(real), cacheRead: real - 300, cacheWrite: 200 });
    expect(measure(cached, promptOf(messages))).toBe(real);
  });

  it("stays finite and positive whatever is reported", () => {
    const figure = fc.oneof(fc.nat(40_000), fc.double());
    const call = fc.record({ length: fc.nat(60), fixed: fc.constantFrom(0, 700), input: figure, output: figure });
    fc.assert(
      fc.property(fc.array(call, { maxLength: 20 }), (calls) => {
        let current = newGauge("generic");
        for (const { length, fixed, input, output } of calls) {
          current = observe(current, promptOf(messages.slice(0, length), fixed), usageOf(input, output));
          expect(JSON.parse(JSON.stringify(current))).toEqual(current);
          expect(measure(current, promptOf(messages))).toSatisfy((size) => Number.isInteger(size) && size > 0);
        }
      }),
      { seed: 7, numRuns: Number(process.env.FUZZ_RUNS ?? 200) },
    );
  });
});

describe("rebase", () => {
  const { gauge, messages } = chat({ count: withHidden, turns: 100 });
  const prompt = promptOf(messages);

  it("keeps the scale and the unseen tokens, and barely moves the measure", () => {
    const rebased = rebase(gauge);
    expect(scaleOf(rebased)).toBeCloseTo(1.2, 1);
    expect(errorOf(unseen(rebased), 5000)).toBeLessThan(0.1);
    expect(measure(rebased, prompt)).toBe(Math.round(unseen(rebased) + scaleOf(rebased) * rawOf(messages)));
    expect(errorOf(measure(rebased, prompt), measure(gauge, prompt))).toBeLessThan(0.001);
  });

  it("can leave the unseen tokens out", () => {
    expect(measure(withoutUnseen(gauge), prompt)).toBe(Math.round(scaleOf(gauge) * rawOf(messages)));
  });
});

describe("looksTruncated", () => {
  it.each(["english", "russian", "chinese", "code"])("notices on a first call that most %s text was cut", (name) => {
    const prompt = promptOf([say("user", SAMPLES[name].repeat(1000))]);
    expect(looksTruncated(newGauge("generic"), prompt, usageOf(16_384))).toBe(true);
  });

  it("notices within three turns that a growing chat has stopped growing", () => {
    const { calls } = chat({ count: byCharacters, window: 4096 });
    const firstCut = calls.findIndex(({ real }) => real > 4096);
    expect(calls.findIndex(({ truncated }) => truncated) - firstCut).toBeOneOf([0, 1, 2]);
    expect(errorOf(calls.at(-1).measured, calls.at(-1).real)).toBeLessThan(0.05);
  });

  it("adds up cuts that are each too small to notice", () => {
    const text = () => "And what did the supplier say about the pump after that?";
    const { calls } = chat({ count: byCharacters, text, window: 1024, turns: 60 });
    expect(calls.find(({ truncated }) => truncated).real).toBeLessThan(1300);
  });

  it("raises no alarm over our own overestimate, as the language changes", () => {
    const texts = Object.values(SAMPLES);
    for (const first of texts.keys()) {
      const { calls } = chat({ count: byCharacters, text: (turn) => texts[(first + turn) % texts.length].repeat(9) });
      expect(calls.filter(({ truncated }) => truncated)).toEqual([]);
    }
  });

  it("raises no alarm when images cost little or usage is missing", () => {
    const prompt = promptOf([{ role: "user", parts: [{ type: "media", mediaType: "image/png", bytes: 9e5 }] }]);
    expect(looksTruncated(newGauge("generic"), prompt, usageOf(85))).toBe(false);
    expect(looksTruncated(newGauge("generic"), promptOf([say("user", SAMPLES.code)]), usageOf(0))).toBe(false);
  });

  it("lets a prompt shrink when the server drops the last turn's reasoning", () => {
    const thought = { role: "assistant", parts: [{ type: "thinking", text: SAMPLES.english.repeat(40) }] };
    const loop = [say("user", "Fix the pump."), thought, say("tool", "ok")];
    const gauge = observe(newGauge("generic"), promptOf(loop), usageOf(5200, 5));
    const next = promptOf([...loop, say("assistant", "Done."), say("user", "Thanks.")]);
    expect(looksTruncated(gauge, next, usageOf(220))).toBe(false);
    expect(measure(observe(gauge, next, usageOf(220)), next)).toBe(220);
  });
});

describe("gaugeFromHistory", () => {
  const { gauge, messages } = chat({ count: withHidden });

  it("ends where observing each call would", () => {
    expect(gaugeFromHistory("generic", promptOf(messages), 0)).toEqual(gauge);
  });

  it("doesn't take a large hidden system prompt for a costly tokenizer", () => {
    const opening = [say("user", SAMPLES.code.repeat(15)), say("assistant", "Yes.", { usage: usageOf(90_000, 2) })];
    expect(scaleOf(gaugeFromHistory("claude", promptOf(opening), 0))).toBe(1);
  });

  it("discards usage from before the last compaction", () => {
    const kept = [say("user", "A checkpoint."), ...messages.slice(-4)];
    expect(measure(gaugeFromHistory("generic", promptOf(kept), kept.length), promptOf(kept))).toBe(rawOf(kept));
  });

  it("skips what another tokenizer counted", () => {
    const other = messages.map((message) => ({ ...message, model: "gpt-5" }));
    expect(gaugeFromHistory("claude", promptOf(other), 0)).toEqual(newGauge("claude"));
  });
});
