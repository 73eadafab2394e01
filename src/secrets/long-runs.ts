const SHORTEST = 16;
const IS_IN_RUN = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\w.:-]/.test(String.fromCharCode(code))));

function isInRun(text: string, index: number): boolean {
  const code = text.charCodeAt(index);
  return code < 128 && IS_IN_RUN[code] === 1;
}

/** The matches of `/[\w.:-]{16,}/g`. It reads backwards from where one could end, and so skips most of a text. */
export function longRunsIn(text: string): string[] {
  const runs: string[] = [];
  for (let start = 0; start + SHORTEST <= text.length; ) {
    let index = start + SHORTEST - 1;
    while (index >= start && isInRun(text, index)) index--;
    if (index < start) {
      index = start + SHORTEST;
      while (index < text.length && isInRun(text, index)) index++;
      runs.push(text.slice(start, index));
    }
    start = index + 1;
  }
  return runs;
}
