/** One line of the checkpoint and the message that it comes from. */
export interface Line {
  readonly seq: number;
  readonly text: string;
}

export interface Section {
  readonly heading: string;
  readonly lines: string[];
}

/** Splits a checkpoint at its headings. One inside a fence is quoted text, and starts nothing. */
export function sectionsOf(text: string): Section[] {
  const sections: Section[] = [];
  let fence: string | undefined;
  for (const line of text.split("\n")) {
    if (fence === undefined && line.startsWith("## ")) sections.push({ heading: line, lines: [] });
    else sections.at(-1)?.lines.push(line);
    if (fence === undefined) fence = /^~{3,}$/.exec(line)?.[0];
    else if (line === fence) fence = undefined;
  }
  return sections;
}

/** A caption and its entries, or nothing when there are none. */
export function writeList(caption: string, entries: readonly string[]): string[] {
  return entries.length === 0 ? [] : [caption, ...entries.map((entry) => `- ${entry}`)];
}

export function readList(caption: string, lines: readonly string[]): string[] {
  const start = lines.indexOf(caption) + 1;
  if (start === 0) return [];
  const end = lines.findIndex((line, index) => index >= start && !line.startsWith("- "));
  return lines.slice(start, end < 0 ? undefined : end).map((line) => line.slice(2));
}

export function writeLine({ seq, text }: Line): string {
  return `#${seq} ${text}`;
}

export function readLine(entry: string): Line {
  const [prefix = "", seq = "0"] = /^#(\d{1,12}) /.exec(entry) ?? [];
  return { seq: Number(seq), text: entry.slice(prefix.length) };
}
