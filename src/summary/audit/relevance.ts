import { bodyOf, outline, SECTION_LABEL, wordsOf } from "./outline.ts";

/** Words that any summary may use whatever it is about, as stems. */
const ABOUT_TALK =
  /^(?:user|assist|conver|discus|summar|ask|answer|question|request|task|work|contin|earlier|previous|prior|help|want|topic|messag|chat|talk|progress|next|step|goal|decid|decision|agree|complet|finish|done|keep|follow|ongoing|current|latest|remain|open|several|variou|польз|ассист|обсу|разговор|вопрос|задач|работ|продол|прос|помо|用户|助手|讨论|对话|继续|任务|问题|工作|帮助)/;
const MOST_WORDS_CHECKED = 160;

const VOCABULARY_SAMPLE = 300_000;
const MOST_BY_CHANCE = 0.55;
const MOST_TRIES = 200;
const LEAST_NAMES = 8;

function startsAWord(stem: string, haystack: string): boolean {
  let at = haystack.indexOf(stem);
  for (let tries = 0; at > 0 && tries < MOST_TRIES && /^[a-z]{2}/.test(haystack.slice(at - 1, at + 1)); tries++) {
    at = haystack.indexOf(stem, at + 1);
  }
  return at >= 0;
}

/** A fluent account of some other work shares everyday words with the source, but not its files and symbols. */
function namesOtherThings(body: string, haystack: string): boolean {
  const names = [...new Set(body.match(/[\w.]+/g))]
    .filter((word) => /[a-z][A-Z_]|\w\w\.[a-z]{2}/.test(word))
    .slice(0, 60);
  const known = names.filter((name) => haystack.includes(name.toLowerCase().replace(/\.$/, "")));
  return names.length >= LEAST_NAMES && known.length < names.length / 4;
}

/** The share of a text's telling words that `haystack` has too, give or take their endings. It is 1 if there are none. */
export function sharedShare(text: string, haystack: string): number {
  const distinct = [...new Set(wordsOf(text))];
  const stride = Math.ceil(distinct.length / MOST_WORDS_CHECKED);
  const words = distinct.filter((word, at) => at % stride === 0 && (word.length > 3 || /[^\0-\u052f]/.test(word)));
  const stemOf = (word: string): string => word.slice(0, Math.max(/^[a-z]/.test(word) ? 5 : 4, word.length - 3));
  const shared = words.filter((word) => ABOUT_TALK.test(word) || startsAWord(stemOf(word), haystack));
  return words.length === 0 ? 1 : shared.length / words.length;
}

/**
 * Whether too few of its words occur in the source. A source with a wide vocabulary holds most everyday words by
 * chance, so more is asked of a summary of one. A summary in sections has followed the task, and needs only a few.
 */
export function isUnrelated(text: string, source: string): boolean {
  if (source.trim() === "") return false;
  const body = bodyOf(text);
  const haystack = source.toLowerCase();
  const letters = body.toLowerCase().match(/[^\P{L}a-z]/gu) ?? [];
  const isOtherScript = letters.length > body.length / 2 && !/[^\P{L}a-z]/u.test(haystack);
  if (isOtherScript || namesOtherThings(body, haystack)) return true;
  const sections = outline(text).lines.filter((line) => line.kind === "heading" || SECTION_LABEL.test(line.text));
  const isUnspaced = /[\u0e00-\u0e7f\u3040-\u9fff]/.test(body.slice(0, 20));
  const share = sharedShare(body, haystack) / (sections.length >= 2 ? 0.35 : 1) / (isUnspaced ? 0.5 : 1);
  if (share >= MOST_BY_CHANCE) return false;
  const vocabulary = new Set(wordsOf(haystack.slice(0, VOCABULARY_SAMPLE))).size;
  return share < Math.max(0.15, 0.33 * Math.log10(vocabulary / 40));
}
