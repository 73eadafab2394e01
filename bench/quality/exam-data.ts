import { join } from "node:path";
import { recordingOf } from "../../test/support/replay.ts";
import type { ChatMessage } from "../peers/contender.ts";
import { type Conversation, endsOf, messagesOf, textOf, transcriptOf, turnsOf } from "./conversation.ts";
import { readJson } from "./files.ts";

/** In characters: the history that is compacted, the sequel that only the examiner sees, and a tool's text. */
const LONGEST = { history: 160_000, sequel: 25_000, toolText: 2_000 };

export const SOURCES = {
  "claude-code": "transcripts/claude-code-long.jsonl",
  "pi-refactor": "transcripts/pi-refactor.jsonl",
  "pi-large": "transcripts/pi-large.jsonl",
  support: "transcripts/openai-reused-call-ids.json",
  personal: "locomo/conv-26.json",
};

export interface ExamConversation extends Conversation {
  readonly sequel: string;
}

function shorten(text: string): string {
  return text.length > LONGEST.toolText ? `${text.slice(0, LONGEST.toolText).toWellFormed()}\n[cut]` : text;
}

function withShortToolText(message: ChatMessage): ChatMessage {
  if (message.role === "tool") return { ...message, content: shorten(textOf(message)) };
  if (message.role !== "assistant" || !message.tool_calls) return message;
  const calls = message.tool_calls.map((call) => {
    if (call.type !== "function") return call;
    const input = JSON.parse(call.function.arguments, (_, value) =>
      typeof value === "string" ? shorten(value) : value,
    );
    return { ...call, function: { ...call.function, arguments: JSON.stringify(input) } };
  });
  return { ...message, tool_calls: calls };
}

async function readLog(path: string): Promise<Omit<Conversation, "name">> {
  const { system, tools, steps } = await recordingOf(path, "openai-chat");
  const messages = steps.flatMap(({ add, reply }) => [...add, ...reply]) as ChatMessage[];
  // A recording may end on a call whose result it doesn't hold.
  const end = messages.findLastIndex((message) => !("tool_calls" in message)) + 1;
  return { system, tools, turns: turnsOf(messages.slice(0, end).map(withShortToolText)) };
}

/** Each of LoCoMo's messages opens with its date, as in "[8 May, 2023]". */
function readLocomo(path: string): Omit<Conversation, "name"> {
  const turns = turnsOf(readJson<{ messages: ChatMessage[] }>(path).messages).map(({ messages }) => {
    const [, date] = textOf(messages[0]).match(/^\[(.+?)\]/);
    return { messages, time: Date.parse(`${date} 12:00 UTC`) };
  });
  return { system: "You are chatting with a friend.", tools: [], turns };
}

export async function examConversation(folder: string, name: string): Promise<ExamConversation> {
  const path = join(folder, SOURCES[name]);
  const { system, tools, turns } = name === "personal" ? readLocomo(path) : await readLog(path);
  const count = endsOf(turns).filter((end) => end <= LONGEST.history).length;
  const sequel = transcriptOf(messagesOf(turns.slice(count))).slice(0, LONGEST.sequel);
  return { name, system, tools, turns: turns.slice(0, count), sequel: sequel.toWellFormed() };
}
