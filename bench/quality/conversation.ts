import type { ChatMessage } from "../peers/contender.ts";

/** A user's message and all that follows it up to the next. */
export interface Turn {
  readonly messages: ChatMessage[];
  /** When it took place, where the data says. */
  readonly time?: number;
}

export interface Conversation {
  readonly name: string;
  readonly system: string;
  readonly tools: readonly string[];
  readonly turns: readonly Turn[];
}

export const ASSISTANT = "You are a helpful assistant.";

export const messagesOf = (turns: readonly Turn[]): ChatMessage[] => turns.flatMap(({ messages }) => messages);

export function turnsOf(messages: readonly ChatMessage[]): Turn[] {
  const turns: Turn[] = [];
  for (const [index, message] of messages.entries()) {
    const opens = message.role === "user" && messages[index - 1]?.role !== "user";
    if (opens || index === 0) turns.push({ messages: [] });
    turns.at(-1).messages.push(message);
  }
  return turns;
}

export function textOf({ content }: { content?: string | readonly { type: string; text?: string }[] }): string {
  return typeof content === "string" ? content : (content ?? []).map(({ text }) => text ?? "").join("\n");
}

export function callsOf(message: ChatMessage): { id: string; name: string; arguments: string }[] {
  const calls = message.role === "assistant" ? (message.tool_calls ?? []) : [];
  return calls.flatMap((call) => (call.type === "function" ? { id: call.id, ...call.function } : []));
}

export function transcriptOf(messages: readonly ChatMessage[]): string {
  const blocks = messages.map((message) => {
    const calls = callsOf(message).map((call) => `-> ${call.name} ${call.arguments}`);
    return [`[${message.role}]`, textOf(message), ...calls].filter(Boolean).join("\n");
  });
  return blocks.join("\n\n");
}

/** The length of the transcript at the end of each turn. */
export function endsOf(turns: readonly Turn[]): number[] {
  let length = 0;
  return turns.map(({ messages }) => {
    length += transcriptOf(messages).length;
    return length;
  });
}

/** Given three turns or fewer at first, OpenClaw only quotes them and asks no model, which would be unfair to it. */
const LEAST_FIRST_TURNS = 4;

/** `count` runs of whole turns, as even in length as the turns allow. */
export function piecesOf({ name, turns }: Conversation, count: number): Turn[][] {
  if (turns.length < LEAST_FIRST_TURNS + count - 1)
    throw new Error(`${name} has too few turns for ${count} compactions.`);
  const ends = endsOf(turns);
  const pieces: Turn[][] = [];
  let from = 0;
  for (let left = count; left > 0; left--) {
    const start = ends[from - 1] ?? 0;
    const distance = (to: number): number => Math.abs(ends[to - 1] - start - (ends.at(-1) - start) / left);
    let to = Math.max(from + 1, LEAST_FIRST_TURNS);
    while (to <= turns.length - left && distance(to + 1) <= distance(to)) to++;
    pieces.push(turns.slice(from, to));
    from = to;
  }
  return pieces;
}
