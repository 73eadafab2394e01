import { sliceText } from "../conversation/text.ts";

/** White space and control characters, but for a single space, which would be replaced by itself. */
const GAPS = /[^!-~\u00a1-\u2027\u202a-\uffff]{2,}|[^ -~\u00a1-\u2027\u202a-\uffff]/g;

/** Text that has no line breaks can't start a heading or an entry, so it can't pose as a part of the checkpoint. */
export function oneLine(text: string): string {
  return text.replace(GAPS, " ").trim();
}

/** At most `limit` characters, ending with a sentence where one ends late enough, and otherwise with a word. */
export function startOf(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = sliceText(text, 0, Math.max(0, limit - 2));
  const sentence = Math.max(...[". ", "! ", "? ", "; ", "。", "\n"].map((end) => head.lastIndexOf(end)));
  // A number that opens the next item of a list is no end of a sentence.
  if (sentence > limit * 0.6)
    return `${head
      .slice(0, sentence + 1)
      .replace(/\s\d{1,2}\.$/, "")
      .trimEnd()} …`;
  const word = head.lastIndexOf(" ");
  return `${word > limit * 0.5 ? head.slice(0, word) : head}…`;
}

/** The two ends of a long text, cut between words so that no half of a name passes for a whole one. */
export function endsOf(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = sliceText(text, 0, Math.floor(limit * 0.7));
  const tail = sliceText(text, text.length - Math.floor(limit * 0.3) + 3);
  const headEnd = Math.max(...[" ", "\n", ","].map((gap) => head.lastIndexOf(gap)));
  const tailStart = tail.search(/[\s,]/);
  return `${headEnd > 0 ? head.slice(0, headEnd) : head} … ${tailStart < 0 ? "" : tail.slice(tailStart + 1)}`.trimEnd();
}
