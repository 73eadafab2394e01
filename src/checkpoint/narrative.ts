import type { Narrative } from "../conversation/entry.ts";
import { redact } from "../secrets/redact.ts";
import { startOf } from "./excerpt.ts";
import { fence, readFenced } from "./fence.ts";
import { largestFitting, type Room } from "./fit.ts";
import type { Section } from "./sections.ts";

const HEADING = /^## Summary of messages 1-(\d{1,12}), written by a model$/;
const SECTION_START = /\n(?=#{1,6} |(?:\d{1,2}\. )?\*\*[^\n*]{1,60}\*\*:?\n|(?:\d{1,2}\. )?\p{Lu}[^\n.:]{1,40}:\n)/u;
/** More characters than this never go into a token. */
const MOST_PER_TOKEN = 12;

/** Every section keeps its start, since the last ones tend to say what comes next. */
function shortened(sections: readonly string[], limit: number): string {
  return sections.map((section) => startOf(section, limit)).join("\n");
}

export function writeNarrative(narrative: Narrative, room: Room): string {
  const text = redact(narrative.text.toWellFormed()).trim();
  if (!text) return "";
  const write = (body: string): string =>
    `## Summary of messages 1-${narrative.through}, written by a model\n${fence(body)}`;
  const most = Math.min(text.length, Math.floor(room.budget * MOST_PER_TOKEN));
  if (most === text.length && room.measure(write(text)) <= room.budget) return write(text);
  const headed = text.split(SECTION_START);
  const sections = headed.length > 1 ? headed : text.split(/\n(?=\n)/);
  const least = 40;
  // When every section would be little more than its heading, the goal and the last two say more.
  const ends = sections.filter((_, index) => index === 0 || index >= sections.length - 2);
  return (
    largestFitting(most, (size) => write(shortened(sections, 2 * least + size)), room) ||
    largestFitting(most, (size) => write(shortened(ends, least + size)), room) ||
    largestFitting(most, (size) => write(startOf(text, least + size)), room)
  );
}

export function readNarrative(sections: readonly Section[]): Narrative | undefined {
  const section = sections.find(({ heading }) => HEADING.test(heading));
  if (!section) return undefined;
  const text = readFenced(section.lines.join("\n"), 0)?.text ?? "";
  return { text, through: Number(HEADING.exec(section.heading)?.[1]) };
}
