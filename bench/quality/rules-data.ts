import { join } from "node:path";
import type { ChatMessage } from "../peers/contender.ts";
import { ASSISTANT, type Conversation, type Turn, turnsOf } from "./conversation.ts";
import { readJson } from "./files.ts";

interface Dialogue {
  readonly context: { mentor: string; mentee: string };
  /** For each session, the rules that it gives as [rule, version], or -1. */
  readonly instructions: ([number, number] | -1)[][];
  readonly sessions: { text: string }[];
}

export interface Rule {
  readonly latest: string;
  readonly replaced: readonly string[];
}

const FIRST_DAY = Date.UTC(2026, 0, 5, 12);
const DAY = 24 * 3_600_000;

/** The mentor is the user, and each session takes place a day after the last. */
function turnsIn({ context: { mentor, mentee }, sessions }: Dialogue): Turn[] {
  const roles = { [mentor]: "user", [mentee]: "assistant" } as const;
  return sessions.flatMap(({ text }, day) => {
    const messages: { role: "user" | "assistant"; content: string }[] = [];
    for (const line of text.split(/\s*\n\s*/)) {
      const speaker = [mentor, mentee].find((name) => line.startsWith(`${name}:`));
      if (speaker) messages.push({ role: roles[speaker], content: line.slice(speaker.length + 1).trim() });
      else if (messages.length > 0) messages.at(-1).content += `\n${line}`;
    }
    return turnsOf(messages as ChatMessage[]).map((turn) => ({ ...turn, time: FIRST_DAY + day * DAY }));
  });
}

export function readDialogue(data: string, name: string): { conversation: Conversation; rules: Rule[] } {
  const dialogue = readJson<Dialogue>(join(data, "memorycode", `${name}.json`));
  const topics = readJson<{ instructions: { id: number; text: string[] }[] }>(join(data, "memorycode/topics.json"));
  const given = dialogue.instructions.flat().filter((entry) => entry !== -1);
  const rules = [...Map.groupBy(given, ([rule]) => rule)].map(([rule, versions]) => {
    const { text } = topics.instructions.find(({ id }) => id === rule);
    const forms = versions.map(([, version]) => text[version]);
    return { latest: forms.at(-1), replaced: [...new Set(forms)].filter((form) => form !== forms.at(-1)) };
  });
  return { conversation: { name, system: ASSISTANT, tools: [], turns: turnsIn(dialogue) }, rules };
}
