/** The nearest index at or before `index` that doesn't split a surrogate pair. */
export function characterBoundary(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}

/** Like `String.slice` for non-negative indexes, but never leaves half of a character at either end. */
export function sliceText(text: string, start: number, end: number = text.length): string {
  return text.slice(characterBoundary(text, start), characterBoundary(text, end));
}

export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** A count with its noun, such as "1 message" or "1,200 messages". */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** A Markdown block, between more tildes than the text has in a row. */
export function fencedBlock(text: string): string {
  let longest = 2;
  for (const [run] of text.matchAll(/~{3,}/g)) longest = Math.max(longest, run.length);
  const marks = "~".repeat(longest + 1);
  return `${marks}\n${text}\n${marks}`;
}
