import { startOf } from "./excerpt.ts";
import { largestFitting, type Room } from "./fit.ts";
import type { Relevance } from "./focus.ts";
import { withoutIdentifiers } from "./identifiers.ts";
import { LONGEST_NOTE, type Note, noteOf, worthOf } from "./notes.ts";
import { type Line, readLine, readList, type Section, writeLine, writeList } from "./sections.ts";

const HEADING = "## The work so far";
const NOTES = "From the assistant's replies, by message number:";
const NO_MODEL = "The summary model gave no summary of this part, so these are extracts.";
const AFTER_SUMMARY = "This came after the summary, whose next steps may be done by now.";
/** A reply shorter than this is an acknowledgement, and says nothing of where the work stands. */
const LEAST_LANDMARK = 12;

export interface Story {
  readonly notes: readonly Note[];
  /** It tells of the messages after `after`, up to `through`. */
  readonly after: number;
  readonly through: number;
  readonly relevance: Relevance;
  readonly identifiers: boolean;
  readonly degraded: boolean;
}

/** One step of growth: a line appears, or gets longer. */
interface Step {
  readonly line: Line;
  readonly length: number;
  readonly worth: number;
}

/** The lengths that a note grows through, and what each is worth against the first. */
const GROWTH = [
  [110, 1],
  [240, 0.9],
  [480, 0.55],
  [LONGEST_NOTE, 0.3],
] as const;

function stepsOf({ notes, after, through, relevance }: Story, budget: number): Step[] {
  const told = notes.filter(({ seq }) => seq > after);
  const best = Math.max(0.01, ...told.map((note) => worthOf(note, through)));
  const telling = told.filter(({ text }) => text.length >= LEAST_LANDMARK);
  const landmarks = new Map([
    [telling[0], 0.8],
    [telling.at(-1), 1.2],
    [telling.findLast(({ closing }) => closing), 1.5],
  ]);
  const steps = told.flatMap((line) => {
    const worth = Math.max(worthOf(line, through) / best, landmarks.get(line) ?? 0) + 1.5 * relevance(line.text);
    // With room, a few notes that make their point are worth more than many that break off.
    const growth = GROWTH.slice(budget < 250 ? 0 : 1);
    return growth.map(([length, share]) => ({ line, length, worth: worth * share }));
  });
  return steps.sort((a, b) => b.worth - a.worth);
}

/** The narrative that needs no model: what the assistant concluded. */
export function writeExtracts(story: Story, room: Room): string {
  const steps = stepsOf(story, room.budget);
  const write = (size: number): string => {
    const lengths = new Map(steps.slice(0, size).map(({ line, length }) => [line, length]));
    const entries = story.notes
      .filter((line) => lengths.has(line))
      .map((line) => {
        const text = story.identifiers ? line.text : withoutIdentifiers(line.text);
        return writeLine({ seq: line.seq, text: startOf(text, lengths.get(line) ?? 0) });
      });
    return [
      HEADING,
      ...(story.degraded ? [NO_MODEL] : []),
      ...(story.after > 0 && room.budget >= 150 ? [AFTER_SUMMARY] : []),
      ...writeList(NOTES, entries),
    ].join("\n");
  };
  return largestFitting(steps.length, write, room);
}

export function readExtracts(sections: readonly Section[]): Note[] {
  const lines = sections.find(({ heading }) => heading === HEADING)?.lines ?? [];
  return readList(NOTES, lines).map((entry) => noteOf(readLine(entry), true));
}
