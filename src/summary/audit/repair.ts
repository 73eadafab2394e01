import { KEPT_HEADING } from "../../checkpoint/kept/section.ts";
import { HEADING } from "../../checkpoint/words/section.ts";
import { BULLET, filterSentences, joinLines, type Line, outline, SECTION_LABEL, sentencesOf } from "./outline.ts";

const THINKING = "think|thinking|thought|reasoning|analysis|scratchpad";
const THOUGHT = new RegExp(`^\\s*<(${THINKING})>[\\s\\S]*?(?:</\\1>|(?=<summary>)|$)`, "i");
/** Some chat templates put the opening tag in the prompt, so only the closing one comes back. */
const END_OF_THOUGHT = /^<\/think(?:ing)?>|(?<!`)<\/think(?:ing)?>[ \t]*$/im;
const WRAPPER_TAG =
  /^[ \t]*<\/?(?:summary|checkpoint|narrative|answer|response)>|<\/(?:summary|checkpoint|narrative|answer|response)>$|<\|(?:im_end|endoftext|eot_id)\|>$/gim;
const PREAMBLE =
  /^(?:(?:sure|certainly|of course|okay|ok|absolutely|конечно|好的)[,.!，！]\s*)?(?:here(?:['’]s| is| are)|below is|вот|以下是|voici|aquí (?:está|tienes)|aqui está|hier ist)[^\n:：.]{0,80}(?:summar|checkpoint|recap|резюме|сводк|кратк|итог|摘要|总结|résumé|resum|zusammenfassung)[^\n:：.]{0,80}(?:[:：]|[.。](?=\n))|^(?:sure|certainly|of course|okay)[.!]\n/i;
const SIGN_OFF =
  /\n\n(?:---\s+)?(?:let me know if|i hope this|hope this helps|would you like me to|is there anything else)[^\n]{0,200}$/i;

/** What a model puts around its answer: thinking, tags, a code block, a greeting and an offer of more help. */
export function unwrap(text: string): string {
  return (text.replace(THOUGHT, "").split(END_OF_THOUGHT).at(-1) ?? "")
    .trim()
    .replace(WRAPPER_TAG, "")
    .replace(PREAMBLE, "")
    .replace(SIGN_OFF, "")
    .trim()
    .replace(/^(`{3,}|~{3,})(?:markdown|md|text)?\n([\s\S]*?)(?:\n\1)?$/, (whole, mark: string, inner: string) =>
      whole.endsWith(mark) || !inner.includes(mark) ? inner : whole,
    )
    .replace(/^---\n/, "");
}

const NOTHING =
  /^(?:(?:none|nothing|n\/?a|nil|null|undefined|empty|unknown|tbd|todo|placeholder|not (?:applicable|available|specified|provided|stated|mentioned)|no (?:\w+ )?(?:goals?|rules|decisions|content|information|summary|history|items|tasks|next steps))(?: (?:yet|so far|at (?:this time|the moment|present)|currently|were|was|have been|made|given|set|stated|specified|mentioned|provided|recorded|identified|captured|available|to (?:report|summari[sz]e)))*|нет|нет данных|ничего|пока нет|отсутству[ею]т|не указан[оыа]?|暂?无|没有|なし|없음|ningun[oa]|nada|nenhuma?|aucune?|rien|keine|nichts|nessun[oa]|)$/i;

function saysNothing({ text, kind }: Line): boolean {
  if (kind !== "prose" || text.length > 120) return kind === "prose" && text.trim() === "";
  const content = text.replace(SECTION_LABEL, "").replace(BULLET, "").trim();
  return (
    /^[[<][a-z ,./]+[\]>]$/i.test(content) ||
    NOTHING.test(
      content
        .replace(/[\s\p{P}]+/gu, " ")
        .trim()
        .replace(/^n a$/i, "na"),
    )
  );
}

const isEmptyItem = ({ text, kind }: Line): boolean =>
  kind === "prose" && BULLET.exec(`${text} `)?.[0].trim() === text.trim();

/** Also drops empty list items, and a section that imitates the one in which code quotes the user. */
export function withoutEmptySections(text: string): string {
  const kept: Line[] = [];
  let body: Line[] = [];
  let nextLevel = 0;
  for (const line of outline(text).lines.toReversed()) {
    if (line.kind !== "heading") {
      if (!isEmptyItem(line) && !(SECTION_LABEL.test(line.text) && saysNothing(line))) body.push(line);
      continue;
    }
    const hasContent = nextLevel > line.level || !body.every(saysNothing);
    if (hasContent && ![HEADING, KEPT_HEADING].some((heading) => line.text.startsWith(heading))) {
      kept.push(...body, line);
      nextLevel = line.level;
    }
    body = [];
  }
  return joinLines([...kept, ...(body.every(saysNothing) ? [] : body)].reverse());
}

const LOOP = 3;

/** Keeps the first turn of every loop: of a sentence, wherever it comes back, or of a few words in a row. */
export function withoutLoops(text: string): string {
  const keyOf = (sentence: string): string => sentence.trim().toLowerCase();
  const counts = new Map<string, number>();
  filterSentences(text, (sentence) => {
    counts.set(keyOf(sentence), (counts.get(keyOf(sentence)) ?? 0) + 1);
    return true;
  });
  const seen = new Set<string>();
  const once = filterSentences(text, (sentence) => {
    const key = keyOf(sentence);
    const isLoop =
      (counts.get(key) ?? 0) >= (Buffer.byteLength(key) >= 30 ? LOOP : LOOP * 3) && /[^\s\p{P}|]/u.test(key);
    if (isLoop && seen.has(key)) return false;
    seen.add(key);
    return true;
  });
  const collapse = (line: string): string =>
    line.replace(/(.{2,80}?)\1{5,500}/gu, (run, unit: string) =>
      run.length > 40 && /[^\s\p{P}\p{S}\d]/u.test(unit) && /[^\w]/.test(unit) ? unit : run,
    );
  return joinLines(
    outline(once).lines.map((line) => (line.kind === "prose" ? { ...line, text: collapse(line.text) } : line)),
  );
}

const endsWell = (text: string): boolean => /(?:[.!?。！？…]["”»)*_`]{0,3}|```|~~~)$/.test(text.slice(-8));

/** Torn by its own evidence, whatever the stop reason says. */
export const dangles = (text: string): boolean =>
  /(?:[,，、(]| (?:the|an|and|or|of|because|which))$/.test(text.slice(-10));

/** The text up to its last finished sentence or line. A full stop marks it as finished for the next audit. */
export function withoutTornEnd(text: string): string {
  const { lines, unclosed } = outline(text);
  if (!unclosed && endsWell(text)) return text;
  const last = lines.pop();
  while (unclosed && lines.at(-1)?.kind === "code") lines.pop();
  const bullet = BULLET.exec(last?.text ?? "")?.[0] ?? "";
  const finished = last?.kind === "prose" ? sentencesOf(last.text.slice(bullet.length)).slice(0, -1).join("") : "";
  const rest = withoutEmptySections(`${joinLines(lines)}\n${finished && bullet + finished}`).trimEnd();
  return rest === "" || endsWell(rest) ? rest : `${rest.replace(/[:,]$/, "")}.`;
}

/** An open code block would swallow the rest of the checkpoint. */
export function withClosedBlock(text: string): string {
  const { unclosed } = outline(text);
  return unclosed ? `${text}\n${unclosed}` : text;
}
