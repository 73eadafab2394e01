import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { proseOf } from "../conversation/message.ts";
import { type Fields, fieldsOf, listOf, withoutFields } from "../formats/fields.ts";
import { piCodec } from "../formats/pi.ts";
import { withStanding } from "../harnesses/standing-text.ts";
import { isEditable, isOriginal, messageOfEntry, OURS, type PiBranch, type PiEntry } from "./pi-branch.ts";
import type { CompactedContext } from "./transcript.ts";

const isSystem = (message: unknown): boolean => fieldsOf(message).role === "system";

/** pi drops every system message before a compaction, and takes their sum from the entry instead. */
function sumOfSystemMessages(messages: readonly Fields[]): Fields {
  const sections = new Map<string, unknown>();
  const tools = new Map<unknown, unknown>();
  for (const message of messages) {
    for (const [name, text] of Object.entries(fieldsOf(message.sections))) {
      if (text === null) sections.delete(name);
      else sections.set(name, text);
    }
    for (const tool of listOf(message.toolsRemoved)) tools.delete(fieldsOf(tool).name);
    for (const tool of listOf(message.toolsAdded)) tools.set(fieldsOf(tool).name, tool);
  }
  const texts = messages.map(({ role, content }) => proseOf(piCodec.read({ role, content })));
  return {
    role: "system",
    content: texts.filter(Boolean).join("\n\n"),
    ...(sections.size > 0 && { sections: Object.fromEntries(sections) }),
    ...(tools.size > 0 && { toolsAdded: [...tools.values()] }),
    timestamp: messages[0]?.timestamp,
  };
}

/** Clipping and stripping change a message's text and nothing else. */
function isFormOf(wanted: unknown, original: unknown): boolean {
  const frame = (message: unknown): Fields =>
    withoutFields(fieldsOf(message), "content", "command", "output", "summary");
  return isDeepStrictEqual(frame(wanted), frame(original));
}

/**
 * The entries that make pi show `wanted` in place of the `kept` entries, whose lines stay as they are: a
 * `context_edit` for each message that differs. pi can't edit a shell run or a branch summary, so from the first of
 * those that differs, the messages are hidden and follow again as marked copies.
 */
async function reshape(branch: PiBranch, kept: readonly PiEntry[], wanted: readonly unknown[]): Promise<Fields[]> {
  const editedBefore = new Set(branch.active.filter((entry) => entry.isOurs).map((entry) => entry.target));
  const edits: Fields[] = [];
  const copies: Fields[] = [];
  const edit = (entry: PiEntry, replacement: Fields | null): void =>
    void edits.push({ type: "context_edit", targetId: entry.id, replacement, [OURS]: {} });
  let next = 0;
  for (const entry of kept) {
    if (entry.hasMessage && entry.isOurs) edit(entry, null);
    if (!isOriginal(branch, entry)) continue;
    const original = await messageOfEntry(branch, entry, await branch.log.record(entry.place));
    if (isSystem(original)) continue;
    const message = wanted[next];
    if (!isFormOf(message, original)) {
      edit(entry, null);
      continue;
    }
    next++;
    if (copies.length === 0 && !editedBefore.has(entry.id) && isDeepStrictEqual(message, original)) continue;
    if (copies.length === 0 && isEditable(message)) edit(entry, { content: message.content });
    else {
      edit(entry, null);
      copies.push({ type: "message", message, [OURS]: { copyOf: entry.id } });
    }
  }
  return [...edits, ...copies, ...wanted.slice(next).map((message) => ({ type: "message", message, [OURS]: {} }))];
}

async function newEntries(branch: PiBranch, result: CompactedContext): Promise<Fields[]> {
  const { summary, standing, tokensBefore } = result;
  const firstKept = branch.active.filter((entry) => isOriginal(branch, entry))[result.through];
  const kept = firstKept ? branch.active.slice(branch.active.indexOf(firstKept)) : [];
  const others = result.messages.filter((message) => !isSystem(message));
  // With no summary there is no checkpoint: an oversized message was clipped, and that was enough.
  if (summary === "") return reshape(branch, kept, others);
  const system = result.messages.filter(isSystem).map(fieldsOf);
  const id = randomUUID();
  const compaction = {
    type: "compaction",
    id,
    summary: withStanding(summary, standing),
    // An entry that names itself keeps nothing.
    firstKeptEntryId: firstKept?.id ?? id,
    tokensBefore,
    fromHook: true,
    ...(system.length > 0 && { systemMessage: sumOfSystemMessages(system) }),
  };
  // The compaction goes last, so that pi takes the usage of every kept reply, copied or not, to be out of date.
  return [...(await reshape(branch, kept, others.slice(standing ? 2 : 1))), compaction];
}

/** A first-version log gains the ids that edits need, much as pi would give it on opening it. */
async function* copiedLines({ log, header, entries, isFirstVersion }: PiBranch): AsyncGenerator<string> {
  yield isFirstVersion ? JSON.stringify({ ...header.record, version: 2 }) : await log.text(header.place);
  for (const { place, id, parentId = null, type, target } of entries) {
    if (!isFirstVersion) {
      yield await log.text(place);
      continue;
    }
    const record = withoutFields(await log.record(place), "firstKeptEntryIndex");
    yield JSON.stringify({ ...record, id, parentId, ...(type === "compaction" && { firstKeptEntryId: target ?? id }) });
  }
}

/** The whole log, followed by the entries with which pi opens it to the compacted context. */
export async function* renderPiLog(branch: PiBranch, result: CompactedContext): AsyncGenerator<string> {
  for await (const line of copiedLines(branch)) yield `${line}\n`;
  if (!result.compacted) return;
  const timestamp = new Date().toISOString();
  let parentId: unknown = branch.active.findLast((entry) => entry.type !== "leaf")?.id ?? null;
  for (const { type, id = randomUUID(), ...rest } of await newEntries(branch, result)) {
    yield `${JSON.stringify({ type, id, parentId, timestamp, ...rest })}\n`;
    parentId = id;
  }
}
