import { fencedBlock } from "../conversation/text.ts";

/** The latest version of one thing that the harness told the agent and that goes on applying. */
export interface StandingBlock {
  /** Such as `rules /srv/shop/AGENTS.md`. */
  readonly name: string;
  readonly seq: number;
  readonly text: string;
}

const OPENING = "# Standing context\nThe harness gave this earlier in the conversation, and it still applies.";
const BLOCK = /\n\n## ([^\n]+) \(message (\d{1,12})\)\n(~{3,})\n([\s\S]*?)\n\3$/gmy;

export const isStandingText = (text: string): boolean => text.startsWith(OPENING);

export function writeBlock({ name, seq, text }: StandingBlock): string {
  return `## ${name} (message ${seq})\n${fencedBlock(text)}`;
}

/** The message that stands ahead of a checkpoint. `notes` say what else stays, and what had to go. */
export function writeStanding(blocks: readonly StandingBlock[], notes: readonly string[]): string {
  return [OPENING, ...blocks.map(writeBlock), ...notes].join("\n\n");
}

/** Only the blocks that follow the opening without a gap count, since another program may have appended anything. */
export function readStanding(message: string): StandingBlock[] {
  return Array.from(message.slice(OPENING.length).matchAll(BLOCK), ([, name = "", seq, , text = ""]) => ({
    name,
    seq: Number(seq),
    text,
  }));
}

/** One text for a host that has room for nothing but a summary. The checkpoint comes first, to be recognised. */
export function withStanding(checkpoint: string, standing: string | undefined): string {
  return standing ? `${checkpoint}\n\n${standing}` : checkpoint;
}
