import type { Usage } from "../conversation/message.ts";
import { type Fields, fieldsOf, isFields, listOf, stringOf } from "../formats/fields.ts";
import { inputError, type Location } from "./errors.ts";
import { checkDepth, countOf, listed, messageItem, timeOf } from "./items.ts";
import type { MessageItem, Origin, Transcript, TranscriptItem } from "./transcript.ts";

/** One of OpenCode's messages. A reply is one model call, and holds the results of its own tool calls. */
interface Entry {
  readonly info: Fields;
  readonly parts: readonly Fields[];
}

const isText = ({ type, text, ignored }: Fields): boolean => type === "text" && !ignored && stringOf(text) !== "";
const textBlock = ({ text }: Fields): Fields => ({ type: "text", text });
const sentAt = ({ info }: Entry): number | undefined => timeOf(fieldsOf(info.time).created);

/** What it adds to a prompt, such as a mentioned file's text, is `synthetic`, and becomes a message of its own. */
function promptItems(entry: Entry): MessageItem[] {
  const timestamp = sentAt(entry);
  const files = entry.parts
    .filter(({ type, mime }) => type === "file" && mime !== "text/plain" && mime !== "application/x-directory")
    .map(({ url, mime, filename }) => ({ type: "file", data: stringOf(url), mediaType: stringOf(mime), filename }));
  const texts = entry.parts.filter(isText);
  const typed = [...texts.filter(({ synthetic }) => !synthetic).map(textBlock), ...files];
  const added = texts.filter(({ synthetic }) => synthetic).map(textBlock);
  return [typed, added]
    .filter((content) => content.length > 0)
    .map((content) => messageItem({ role: "user", content }, { timestamp, injected: content === added }));
}

function usageOf({ tokens }: Fields): Usage | undefined {
  const { input, output, reasoning, cache } = fieldsOf(tokens);
  const sum = (...counts: unknown[]): number => counts.reduce<number>((all, one) => all + (countOf(one) ?? 0), 0);
  const [cacheRead, cacheWrite] = [sum(fieldsOf(cache).read), sum(fieldsOf(cache).write)];
  const usage = { input: sum(input, cacheRead, cacheWrite), output: sum(output, reasoning), cacheRead, cacheWrite };
  return usage.input > 0 ? usage : undefined;
}

const callIn = ({ callID, tool }: Fields): Fields => ({ toolCallId: stringOf(callID), toolName: stringOf(tool) });

function replyBlocks(part: Fields): Fields[] {
  if (part.type === "tool")
    return [{ type: "tool-call", ...callIn(part), input: fieldsOf(fieldsOf(part.state).input) }];
  if (part.type === "reasoning" && stringOf(part.text)) return [{ type: "reasoning", text: part.text }];
  return isText(part) ? [textBlock(part)] : [];
}

function resultBlock(part: Fields): Fields {
  const { status, output, error, metadata } = fieldsOf(part.state);
  const hasFailed = status !== "completed" || Boolean(fieldsOf(metadata).exit);
  const value =
    status === "completed" ? stringOf(output) : stringOf(error) || "[No result was recorded for this call.]";
  return { type: "tool-result", ...callIn(part), output: { type: hasFailed ? "error-text" : "text", value } };
}

function replyItems(entry: Entry): MessageItem[] {
  const { info, parts } = entry;
  const content = parts.flatMap(replyBlocks);
  if (content.every(({ type }) => type === "reasoning")) return [];
  const timestamp = sentAt(entry);
  const envelope = { timestamp, model: stringOf(info.modelID), usage: usageOf(info) };
  const results = parts.filter(({ type }) => type === "tool").map(resultBlock);
  return [
    messageItem({ role: "assistant", content }, envelope),
    ...(results.length > 0 ? [messageItem({ role: "tool", content: results }, { timestamp })] : []),
  ];
}

function itemsOf(entries: readonly Entry[]): TranscriptItem[] {
  const items: TranscriptItem[] = [];
  const messagesBefore = new Map<unknown, number>();
  let count = 0;
  /** The first message that the compaction under way keeps. */
  let tail: unknown;
  for (const entry of entries) {
    const { info, parts } = entry;
    messagesBefore.set(info.id ?? entry, count);
    if (info.role === "user") tail = parts.find(({ type }) => type === "compaction")?.tail_start_id;
    if (info.role === "assistant" && info.summary === true && count > 0) {
      const texts = parts.filter(isText).map(({ text }) => text);
      const [summary, through] = [texts.join("\n"), messagesBefore.get(tail) || count];
      if (summary && !info.error) items.push({ type: "compaction", summary, through, timestamp: sentAt(entry) });
      continue;
    }
    const messages = info.role === "user" ? promptItems(entry) : replyItems(entry);
    items.push(...messages);
    count += messages.length;
  }
  return items;
}

/** What `opencode export` prints, as the AI SDK messages that OpenCode sends. `at` locates one of its messages. */
export function readOpenCodeExport(body: Fields, origin: Origin, at: (index: number) => Location): Transcript {
  const all = listOf(body.messages).map((message, index): Entry => {
    checkDepth(message, () => at(index));
    const { info, parts } = fieldsOf(message);
    if (isFields(info) && (info.role === "user" || info.role === "assistant") && Array.isArray(parts))
      return { info, parts: parts.map(fieldsOf) };
    throw inputError(at(index), 'an OpenCode message needs "parts", and an "info" with its role. Export it again.');
  });
  // Messages that the user has undone stay in the file until the next prompt.
  const undone = stringOf(fieldsOf(fieldsOf(body.info).revert).messageID);
  const end = all.findIndex(({ info }) => info.id === undone);
  const entries = end === -1 ? all : all.slice(0, end);
  return {
    source: "opencode",
    format: "ai-sdk",
    model: stringOf(entries.findLast(({ info }) => info.modelID)?.info.modelID) || undefined,
    warnings: [],
    items: listed(itemsOf(entries)),
    origin,
  };
}
