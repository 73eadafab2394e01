export interface Line {
  readonly text: string;
  readonly kind: "heading" | "code" | "prose";
  /** Of a heading: 1 to 6, or 7 for a line in bold or a bare label. */
  readonly level: number;
}

const SECTION_NAMES = "goals?|rules|decisions|findings|done|state|open|in progress|progress|next(?: steps)?";
const LABEL_LINE = new RegExp(`^(?:\\*\\*(?:[^*\\s]{1,20} ?){1,3}\\*\\*:?|(?:${SECTION_NAMES}):?)\\s*$`, "i");
export const SECTION_LABEL = new RegExp(`^(?:[-*] )?\\**(?:${SECTION_NAMES})\\**[:：]\\**`, "i");
/** Small models number the items of a bulleted list as well. */
export const BULLET = /^\s*(?:(?:[-*+•]|\d+[.)])\s+){1,2}(?:\[[ x]\] )?/;

/** The lines of a Markdown text, and the mark that would close a code block that is left open. */
export function outline(markdown: string): { lines: Line[]; unclosed: string | undefined } {
  let unclosed: string | undefined;
  const lines = markdown.split("\n").map((text): Line => {
    const mark = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(text.slice(0, 200))?.[1];
    if (mark && !unclosed) unclosed = mark;
    else if (unclosed && mark?.startsWith(unclosed) && text.trim() === mark) unclosed = undefined;
    if (mark || unclosed) return { text, kind: "code", level: 0 };
    const level = /^(#{1,6}) /.exec(text)?.[1]?.length ?? (LABEL_LINE.test(text) ? 7 : 0);
    return { text, kind: level > 0 ? "heading" : "prose", level };
  });
  return { lines, unclosed };
}

export const joinLines = (lines: readonly Line[]): string => lines.map((line) => line.text).join("\n");

/** The text without its headings. */
export const bodyOf = (markdown: string): string =>
  joinLines(outline(markdown).lines.filter((line) => line.kind !== "heading"));

/** Sentences, with their trailing space. A quotation is never split. */
export function sentencesOf(line: string): string[] {
  const ends = [...line.matchAll(/"[^"]{0,999}"\s*|“[^“”]{0,999}”\s*|«[^«»]{0,999}»\s*|[.!?]\s+|[。！？]\s*/g)]
    .filter(([mark]) => /^[.!?。！？]|[.!?]["”»]\s+$/.test(mark))
    .map(({ 0: mark, index }) => index + mark.length)
    .filter((end) => !/[a-zа-я]/.test(line.charAt(end)) || line.charAt(end - 2) === ".");
  return [0, ...ends].map((start, index) => line.slice(start, ends[index])).filter(Boolean);
}

/**
 * Keeps some sentences of each line of prose. `lead` is the heading or the line ending in a colon that the sentence
 * stands under. Such a line goes too when nothing is left of what it introduced.
 */
export function filterSentences(markdown: string, keep: (sentence: string, lead: string) => boolean): string {
  const introduces = (line: Line | undefined): boolean =>
    line?.kind === "prose" && /[:：]\**\s*$/.test(line.text.slice(-8));
  const { lines } = outline(markdown);
  const result: Line[] = [];
  let lead = "";
  for (const [index, line] of lines.entries()) {
    const bullet = BULLET.exec(line.text)?.[0] ?? "";
    const sentences = line.kind === "prose" ? sentencesOf(line.text.slice(bullet.length)) : [];
    const kept = sentences.filter((sentence) => keep(sentence, lead));
    if (line.kind === "heading" || introduces(line)) lead = line.text;
    if (kept.length === sentences.length) result.push(line);
    else if (kept.length > 0) result.push({ ...line, text: bullet + kept.join("").trimEnd() });
    else if (introduces(result.at(-1)) && !lines[index + 1]?.text.trim()) result.pop();
  }
  return joinLines(result);
}

/** Words, or pairs of characters in scripts that don't space their words. */
export function wordsOf(text: string): string[] {
  return (
    text.toLowerCase().match(/[\u0e00-\u0e7f\u3040-\u9fff]+|[^\s\d\p{P}\p{S}\u0e00-\u0e7f\u3040-\u9fff]+/gu) ?? []
  ).flatMap((word) =>
    /^[\u0e00-\u0e7f\u3040-\u9fff]{3}/.test(word)
      ? Array.from(word.slice(1), (_, at) => word.slice(at, at + 2))
      : [word],
  );
}
