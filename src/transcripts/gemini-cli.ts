import type { Usage } from "../conversation/message.ts";
import { type Fields, fieldsOf, listOf, stringOf } from "../formats/fields.ts";
import { inputError, located } from "./errors.ts";
import { type ChatRecord, replayChat } from "./gemini-cli-records.ts";
import { checkDepth, countOf, listed, messageItem, timeOf } from "./items.ts";
import type { Log } from "./log.ts";
import type { MessageItem, Origin, Transcript, TranscriptItem } from "./transcript.ts";

const KNOWN_TYPE = /^(?:user|gemini|info|warning|error)$/;
const NO_RESULT = { error: "[No result was recorded for this call.]" };

/** Content is a text, a part, or a list of either. */
function partsIn(content: unknown): Fields[] {
  return [content ?? []]
    .flat()
    .map((part) => (typeof part === "string" ? { text: part } : fieldsOf(part)))
    .filter((part) => part.text !== "" && Object.keys(part).length > 0);
}

const isResult = (part: Fields): boolean => "functionResponse" in part;

function usageOf({ tokens }: Fields): Usage | undefined {
  const count = (name: string): number => countOf(fieldsOf(tokens)[name]) ?? 0;
  const usage = { input: count("input"), output: count("output") + count("thoughts"), cacheRead: count("cached") };
  return usage.input > 0 ? usage : undefined;
}

function replyParts({ content, toolCalls }: Fields): Fields[] {
  const parts = partsIn(content);
  if (parts.some(({ functionCall }) => functionCall)) return parts;
  const calls = listOf(toolCalls).map(fieldsOf);
  return [...parts, ...calls.map(({ id, name, args }) => ({ functionCall: { id, name, args: fieldsOf(args) } }))];
}

/** A result is kept with its call, and newer versions also write it into the message that follows. */
function resultsFor(reply: Fields, following: readonly Fields[]): Fields[] {
  const beside = listOf(reply.toolCalls).flatMap((call) => partsIn(fieldsOf(call).result));
  const recorded = [...following.flatMap(({ content }) => partsIn(content)), ...beside].filter(isResult);
  const calls = replyParts(reply).flatMap(({ functionCall }) => (functionCall ? [fieldsOf(functionCall)] : []));
  return calls.map(({ id, name }) => {
    const place = recorded.findIndex(({ functionResponse }) => {
      const result = fieldsOf(functionResponse);
      return result.id && id ? result.id === id : result.name === name;
    });
    const [found] = place === -1 ? [] : recorded.splice(place, 1);
    return found ?? { functionResponse: { id, name, response: NO_RESULT } };
  });
}

function itemsAt(messages: readonly Fields[], index: number): MessageItem[] {
  const message = messages[index] ?? {};
  const timestamp = timeOf(message.timestamp);
  if (message.type === "user") {
    const parts = partsIn(message.content).filter((part) => !isResult(part));
    return parts.length > 0 ? [messageItem({ role: "user", parts }, { timestamp })] : [];
  }
  const parts = replyParts(message);
  if (parts.length === 0) return [];
  let end = index + 1;
  while (messages[end]?.type === "user") end++;
  const results = resultsFor(message, messages.slice(index + 1, end));
  return [
    messageItem({ role: "model", parts }, { timestamp, model: stringOf(message.model), usage: usageOf(message) }),
    ...(results.length > 0 ? [messageItem({ role: "user", parts: results }, { timestamp })] : []),
  ];
}

function itemsOf(records: readonly ChatRecord[]): TranscriptItem[] {
  const messages = records.filter(({ kept }) => kept === undefined).map(({ fields }) => fields);
  const items: TranscriptItem[] = [];
  /** How many message items there are before each of `messages`. */
  const counts = [0];
  for (const { fields, kept } of records) {
    const index = counts.length - 1;
    if (kept === undefined) {
      const added = itemsAt(messages, index);
      items.push(...added);
      counts.push((counts[index] ?? 0) + added.length);
      continue;
    }
    const summary = partsIn(fields.content).map(({ text }) => stringOf(text));
    const through = counts[index - kept] || counts[index];
    if (through)
      items.push({ type: "compaction", summary: summary.join("\n"), through, timestamp: timeOf(fields.timestamp) });
  }
  return items;
}

/** Gemini CLI's chat, as the contents of Gemini's API. Its notices to the user are left out. */
export function readGeminiChat(records: readonly ChatRecord[], origin: Origin, warnings: string[] = []): Transcript {
  for (const { fields, at } of records) {
    checkDepth(fields, at);
    if (!stringOf(fields.type)) throw inputError(at(), 'a Gemini CLI message needs a "type". Repair or delete it.');
  }
  const stray = records.find(({ fields }) => !KNOWN_TYPE.test(stringOf(fields.type)));
  if (stray) warnings.push(located(stray.at(), "messages of an unknown type, such as this one, were skipped."));
  const spoken = records.filter(({ fields }) => fields.type === "user" || fields.type === "gemini");
  return {
    source: "gemini-cli",
    format: "gemini",
    model: stringOf(spoken.findLast(({ fields }) => fields.model)?.fields.model) || undefined,
    warnings,
    items: listed(itemsOf(spoken)),
    origin,
  };
}

export async function openGeminiLog(log: Log): Promise<Transcript> {
  return readGeminiChat(await replayChat(log), { file: log.input.stats }, log.warnings);
}
