import { fencedBlock } from "../conversation/text.ts";

const LINE_BREAK = /[\n\r\v\f\u0085\u2028\u2029]/;

/**
 * Quotes text exactly, between marks that it doesn't contain. One line gets quotation marks; anything else gets a
 * Markdown block, which must start on a line of its own. Blocks use tildes so that a stray backtick fence in a model's
 * narrative can't pair with one.
 */
export function fence(text: string): string {
  if (!LINE_BREAK.test(text)) {
    if (!/["“”]/.test(text)) return `"${text}"`;
    if (!/[«»]/.test(text)) return `«${text}»`;
  }
  return fencedBlock(text);
}

/** Reads back what `fence` wrote at `start`; `end` is the index after its closing mark. */
export function readFenced(source: string, start: number): { text: string; end: number } | undefined {
  const opening = /["«]|~{3,}\n/y;
  opening.lastIndex = start;
  const open = opening.exec(source)?.[0];
  if (!open) return undefined;
  const isBlock = open.length > 1;
  const close = isBlock ? `\n${open.trimEnd()}` : open.replace("«", "»");
  const at = source.indexOf(close, opening.lastIndex);
  if (at < 0) return undefined;
  const text = source.slice(opening.lastIndex, at);
  return isBlock || !LINE_BREAK.test(text) ? { text, end: at + close.length } : undefined;
}
