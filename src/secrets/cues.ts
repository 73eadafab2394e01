/** A search that is slow, and can only succeed on a line that has one of its `cues`, in any case. */
export interface Cued {
  /** In lower case, and two characters long at least. */
  readonly cues: readonly string[];
}

/** Whole lines of a text, and the searches that may succeed in them. */
export interface Stretch<S> {
  readonly start: number;
  end: number;
  readonly searches: Set<S>;
}

/** How much of the lines above a search may look back at. It may also read on into the next line that isn't blank. */
const LOOKBACK = 24;
const THIS_AND_NEXT_LINE = /[^\n]*\s*[^\n]*\n?/y;

const SLOTS = 2 ** 15;

/** A slot stands for the last three characters, by their low five bits, which are the same in both cases. */
const slotAfter = (slot: number, code: number): number => ((slot << 5) | (code & 31)) & (SLOTS - 1);

function slotsOf(cue: string): number[] {
  const opening = slotAfter(slotAfter(0, cue.charCodeAt(0)), cue.charCodeAt(1));
  const thirds = cue.length > 2 ? [cue.charCodeAt(2)] : Array.from({ length: 32 }, (_, code) => code);
  return thirds.map((code) => slotAfter(opening, code));
}

/** Finds where any of the searches is worth running, in one pass that is several times faster than a pattern's. */
export function cueFinder<S extends Cued>(searches: readonly S[]): (text: string) => Stretch<S>[] {
  const candidates = new Map<number, (readonly [cue: string, search: S])[]>();
  const isUsed = new Uint8Array(SLOTS);
  for (const search of searches) {
    for (const cue of search.cues) {
      for (const slot of slotsOf(cue)) {
        candidates.set(slot, [...(candidates.get(slot) ?? []), [cue, search]]);
        isUsed[slot] = 1;
      }
    }
  }

  return (text) => {
    const stretches: Stretch<S>[] = [];
    let lineEnd = 0;
    function mark(at: number, search: S): void {
      if (at >= lineEnd) {
        lineEnd = text.indexOf("\n", at) + 1 || text.length;
        const start = text.lastIndexOf("\n", text.lastIndexOf("\n", at) - LOOKBACK) + 1;
        THIS_AND_NEXT_LINE.lastIndex = at;
        THIS_AND_NEXT_LINE.test(text);
        const end = THIS_AND_NEXT_LINE.lastIndex;
        const last = stretches.at(-1);
        if (last && start <= last.end) last.end = end;
        else stretches.push({ start, end, searches: new Set() });
      }
      stretches.at(-1)?.searches.add(search);
    }

    for (let index = 0, slot = 0; index < text.length; index++) {
      slot = slotAfter(slot, text.charCodeAt(index));
      if (isUsed[slot] === 0 || index < 2) continue;
      const at = index - 2;
      for (const [cue, search] of candidates.get(slot) ?? []) {
        if (text.slice(at, at + cue.length).toLowerCase() === cue) mark(at, search);
      }
    }
    return stretches;
  };
}
