import { redact } from "../secrets/redact.ts";
import { oneLine, startOf } from "./excerpt.ts";
import type { Line } from "./sections.ts";

/** The substance of one thing that the assistant said. */
export interface Note extends Line {
  /** No tool call came after it before the user spoke again: it is an answer, not a remark along the way. */
  readonly closing: boolean;
  /** It reports a finding, a decision or a result. */
  readonly conclusive: boolean;
}

export const LONGEST_NOTE = 900;
const MOST_NOTES = 60;

const ANNOUNCEMENT =
  /^(?:(?:now|next|first|then|ok(?:ay)?|so|but|actually|finally|also|wait),? ){0,3}(?:let me|let['’]s|i['’]ll|i will|i['’]m going to|i (?:also )?need to (?:check|see|look|read|find))\b/i;
const PLEASANTRY =
  /^(?:(?:perfect|great|good|excellent|ok(?:ay)?|sure|right|done|interesting|hmm|ah|i see(?: the (?:issue|problem))?(?: now)?|got it|no problem|good (?:catch|point|question|idea)|you['’]re (?:absolutely )?right)(?:[.!]+$|[,!:]? [-–—] |[,!] )|(?:let me know|feel free|thank you|if you have any)\b.*)/i;
const REASON = /\b(?:because|since|so that|instead)\b/i;
const CONCLUSION =
  /\b(?:because|cause[ds]?|so that|instead|decided?|chose|the (?:issue|problem|bug|fix|reason)|found|turns out|fixed|pass(?:es|ed)?|complete[d]?|committed|implemented|must|remaining)\b/i;

/** Markdown as running text, without code blocks, tables' rules and emphasis. */
function flatten(markdown: string): string[] {
  let inCode = false;
  const lines: string[] = [];
  for (const raw of markdown.split("\n")) {
    const line = oneLine(raw).replaceAll("**", "");
    if (line.startsWith("```")) {
      inCode = !inCode;
      if (inCode && lines.at(-1)?.endsWith(":")) lines.push("(code).");
    } else if (inCode || !/[^ -/:-@[-`{-~]/.test(line) || /^#+ Summary:?$/.test(line)) continue;
    else if (/^#+ /.test(line)) lines.push(line.replace(/^#+ (.*?):?$/, "$1:"));
    else {
      const text = line.replace(/^[-*•] |^\| | \|$/g, "");
      lines.push(/[.:;!?,。：！？]$/.test(text) ? text : `${text}${text === line && !/^\d/.test(text) ? "." : ";"}`);
    }
  }
  return lines;
}

function withoutPleasantry(sentence: string): string {
  const rest = sentence.replace(PLEASANTRY, "");
  return rest === sentence
    ? rest
    : rest.replace(
        /^(?:the|a|an|it|this|that|there|we|so|now|let) /,
        (word) => word.charAt(0).toUpperCase() + word.slice(1),
      );
}

/** What is left of a reply without its pleasantries and its announcements of the next tool call. */
function substanceOf(prose: string, closing: boolean): string {
  const sentences = flatten(redact(startOf(prose, 3_000)))
    .flatMap((line) => line.split(/(?<=[^\d][.!?]) (?=\p{Lu})/u))
    .map(withoutPleasantry)
    .filter((sentence) => sentence && (closing || !ANNOUNCEMENT.test(sentence) || REASON.test(sentence)));
  return startOf(sentences.join(" ").replace(/[:;]$/, "."), LONGEST_NOTE);
}

/** Answers count for more than remarks, findings for more than chatter, and the recent for more than the old. */
export function worthOf(note: Note, now: number): number {
  const substance = Math.min(1, note.text.length / 200) * (note.conclusive ? 1.5 : 1);
  return ((note.closing ? 3 : 1) * substance) / Math.sqrt(20 + now - note.seq);
}

export function noteOf({ seq, text }: Line, closing: boolean): Note {
  return { seq, text, closing, conclusive: CONCLUSION.test(text) };
}

export function withNote(notes: readonly Note[], { seq, text: prose }: Line, closing: boolean): readonly Note[] {
  const text = substanceOf(prose, closing);
  if (text.length < (closing ? 2 : 30)) return notes;
  const note = noteOf({ seq, text }, closing);
  const kept = notes.filter(({ text }) => text !== note.text);
  if (kept.length >= MOST_NOTES) {
    // The first note stays: it tends to say what the work is about.
    const worths = kept.map((other, index) => (index === 0 ? Infinity : worthOf(other, note.seq)));
    kept.splice(worths.indexOf(Math.min(...worths)), 1);
  }
  return [...kept, note];
}

/** Some formats send a reply's text and its calls as separate messages, so a remark first looks like an answer. */
export function reopened(notes: readonly Note[], since: number): readonly Note[] {
  const last = notes.at(-1);
  return last?.closing && last.seq > since ? withNote(notes.slice(0, -1), last, false) : notes;
}
