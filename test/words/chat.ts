import { sectionsOf } from "../../src/checkpoint/sections.ts";
import { renderWords } from "../../src/checkpoint/words/render.ts";
import { readWords } from "../../src/checkpoint/words/section.ts";
import { addWords, NO_WORDS } from "../../src/checkpoint/words/words.ts";
import { atOnce } from "../../src/pace.ts";
import { estimateText } from "../../src/tokens/estimate.ts";

export const parseWords = (text) => readWords(sectionsOf(text)).words;
export const parsePins = (text) => readWords(sectionsOf(text)).pins;

export const measure = (text) => estimateText(text, "claude");

export const user = (text, envelope = {}) => ({ role: "user", parts: [{ type: "text", text }], ...envelope });
export const reply = (text = "Done.") => ({ role: "assistant", parts: [{ type: "text", text }] });
export const call = () => ({ role: "assistant", parts: [{ type: "call", id: "c", name: "ls", input: {} }] });
export const result = (text, isError = false) => ({
  role: "tool",
  parts: [{ type: "result", callId: "c", text, isError }],
});

/** Numbers the readings; a string is a user message with its answer. */
export const chat = (turns, from = 1) =>
  turns
    .flatMap((turn) => (typeof turn === "string" ? [user(turn), reply()] : [turn]))
    .map((reading, index) => ({ ...reading, seq: from + index, raw: null }));

export const render = (turns, budget, { tail = [], pins = [] } = {}) =>
  atOnce(renderWords({ words: addWords(NO_WORDS, chat(turns)), pins, tail: chat(tail, 10_000), budget, measure }));

/** Talk that uses the words of rules and sets none. */
const CHATTER = {
  English: {
    things: ["the garden", "my bike", "the report", "that film", "the train", "our kitchen", "the meeting"],
    forms: [
      "I don't know why @ always takes # minutes.",
      "Don't worry about @, it must be fine by day #.",
      "You must see @ some time, I never get tired of it.",
      "Always the same with @! What about option #?",
      "Don't forget item # when you look at @.",
      "Never mind @. Tell me fact number #.",
      "We must finish part # of @, and don't make it long.",
      "Always check figure # for @.",
      "My sister never liked @, but I don't care.",
      "Actually @ is fine now, you can tell me more about #.",
      "Yes, go ahead with point #.",
    ],
  },
  Russian: {
    things: ["сад", "велосипед", "отчёт", "фильм", "поезд", "ремонт", "доклад"],
    forms: [
      "Не знаю, почему @ всегда занимает # минут.",
      "Не волнуйся про @, всё должно быть готово к # числу.",
      "Не забудь пункт # про @.",
      "Всегда проверяй цифру # про @.",
      "Я никогда не любил @, расскажи факт номер #.",
      "Ты должен посмотреть @, только не пиши больше # строк.",
      "Теперь расскажи про @, часть #.",
    ],
  },
  Chinese: {
    things: ["花园", "自行车", "报告", "电影", "火车", "厨房", "会议"],
    forms: [
      "我不知道为什么@总是要花#分钟。",
      "别担心@，第#天必须完成。",
      "不要忘了@的第#项。",
      "每次都检查@的第#个数字。",
      "我从来不喜欢@，说说第#件事吧。",
      "你必须看看@，不要超过#行。",
      "其实@现在可以了，再讲讲第#部分。",
    ],
  },
};

export function chatter(language, count, from = 0) {
  const { things, forms } = CHATTER[language];
  return Array.from({ length: count }, (_, index) => {
    const at = from + index;
    return forms[at % forms.length].replace("@", things[Math.floor(at / 3) % things.length]).replace("#", at);
  });
}
