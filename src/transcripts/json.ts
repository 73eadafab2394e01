import { isUtf8 } from "node:buffer";
import { FORMATS, type Format } from "../conversation/codec.ts";
import type { Envelope } from "../conversation/message.ts";
import { hasCode } from "../error.ts";
import { codecFor } from "../formats/codecs.ts";
import { detectFormat, formatWith } from "../formats/detect.ts";
import { type Fields, fieldsOf, isFields, listOf, stringOf } from "../formats/fields.ts";
import { chatUsage } from "../formats/usage.ts";
import { inputError, type Location, located, tooLarge, unknownFormat } from "./errors.ts";
import { readGeminiChat } from "./gemini-cli.ts";
import type { Input } from "./input.ts";
import { checkDepth, countOf, listed, messageItem, readAt, timeOf } from "./items.ts";
import { findElement, findFault, lineAt, parseJson } from "./json-text.ts";
import { checkEncoding, type Log, linesOf, MAX_JSON_BYTES, type Place } from "./log.ts";
import { readOpenCodeExport } from "./opencode.ts";
import type { Transcript, TranscriptItem } from "./transcript.ts";

/** The key under which a request body or other wrapper has its messages. */
export function messagesKey(body: Fields): string | undefined {
  if (Array.isArray(body.messages)) return "messages";
  if (Array.isArray(body.contents)) return "contents";
  const isInput = Array.isArray(body.input) || typeof body.input === "string";
  return isInput && !("type" in body) ? "input" : undefined;
}

/** A trajectory of mini-swe-agent keeps the API's whole response beside each reply. Cline notes the time and the model. */
function envelopeOf(raw: unknown): Envelope {
  const { extra, ts, modelInfo } = fieldsOf(raw);
  const response = fieldsOf(fieldsOf(extra).response);
  const model = stringOf(response.model ?? fieldsOf(modelInfo).modelId);
  return { model, usage: chatUsage(response.usage), timestamp: timeOf(ts) };
}

/** A misspelt role would drop a message unnoticed. `exit` is how a trajectory is meant to end. */
function hasStrayRole(format: Format, raw: unknown, at: () => Location): boolean {
  return readAt(format, raw, at).role === "foreign" && fieldsOf(raw).role !== "exit";
}

function strayRoles(at: Location, count: number): string {
  const which = count === 1 ? "this message has" : `this message and ${count - 1} more have`;
  return located(at, `${which} a role that the API doesn't know, and won't be part of the context.`);
}

const isLogRecord = (raw: unknown): boolean =>
  isFields(raw) && !("role" in raw) && isFields(raw.message ?? raw.payload ?? raw.envelope);

const isOpenCodeMessage = (raw: unknown): boolean => isFields(raw) && "parts" in raw && "role" in fieldsOf(raw.info);

const isGeminiCliMessage = (raw: unknown): boolean =>
  isFields(raw) && !("role" in raw) && "content" in raw && (raw.type === "user" || raw.type === "gemini");

/** One message that can't be read among others is damaged. If none can be, the file is of another kind. */
async function checkSupported(
  format: Format,
  messages: Iterable<unknown> | AsyncIterable<unknown>,
  at: () => Location,
): Promise<void> {
  let reason: string | undefined;
  for await (const raw of messages) {
    checkDepth(raw, at);
    try {
      codecFor(format).read(raw);
      return;
    } catch (error) {
      if (!hasCode(error, "invalid_input")) throw error;
      reason ??= error.message.replace(/^Not/, "its first item is not").replace(/\.$/, "");
    }
  }
  if (reason) throw unknownFormat(at(), reason);
}

async function readText(input: Input): Promise<string> {
  if (input.size > MAX_JSON_BYTES) throw tooLarge({ file: input.name }, "this JSON file", "256 MiB");
  const bytes = await input.read(0, input.size);
  if (!isUtf8(bytes)) for await (const line of linesOf(input)) checkEncoding(input, line);
  return new TextDecoder().decode(bytes);
}

function parseDocument(file: string, text: string): unknown {
  const parsed = parseJson(text);
  if ("value" in parsed) return parsed.value;
  const position = parsed.faultAt ?? findFault(text);
  const end = text.trimEnd().length;
  if (position < end) throw inputError({ file, line: lineAt(text, position) }, "this is not valid JSON. Repair it.");
  throw inputError({ file, line: lineAt(text, end) }, "the JSON ends too soon. Copy or save the whole file again.");
}

function requestOf(body: Fields): Transcript["request"] {
  const system = body.system ?? body.instructions ?? body.systemInstruction;
  const tools = body.tools ?? body.functions;
  const maxOutputTokens = countOf(
    body.max_completion_tokens ?? body.max_output_tokens ?? body.max_tokens ?? body.maxOutputTokens,
  );
  const known = Object.entries({ system, tools, maxOutputTokens }).filter(([, value]) => value);
  return known.length > 0 ? Object.fromEntries(known) : undefined;
}

/** One JSON value: a list of messages, or a request body or other object that holds one. */
export async function openJsonDocument(input: Input): Promise<Transcript> {
  const file = input.name;
  const text = await readText(input);
  const value = parseDocument(file, text);
  const body = fieldsOf(value);
  const key = messagesKey(body);
  if (key === undefined && !Array.isArray(value)) throw unknownFormat({ file, line: 1 });
  const list = key === undefined ? value : body[key];
  const messages = typeof list === "string" ? [{ role: "user", content: list }] : listOf(list);
  const format =
    FORMATS.find((name) => name === body.format) ??
    (key === "input" ? "openai-responses" : detectFormat(messages, body));

  const at = (index: number): Location => ({ file, line: lineAt(text, findElement(text, key, index)) });
  const origin = { file: input.stats };
  if (key === "messages" && messages.some(isOpenCodeMessage)) return readOpenCodeExport(body, origin, at);
  if (key === "messages" && "sessionId" in body && messages.some(isGeminiCliMessage)) {
    const records = messages.map((raw, index) => ({ fields: fieldsOf(raw), at: () => at(index) }));
    return readGeminiChat(records, origin);
  }
  if (messages.some(isLogRecord))
    throw inputError(at(0), "this is a log saved as one list. Save it with one record a line.");
  await checkSupported(format, messages, () => at(0));
  const strays = messages.flatMap((raw, index) => (hasStrayRole(format, raw, () => at(index)) ? index : []));
  if (strays.length > 0 && strays.length === messages.length) throw unknownFormat(at(0));
  if (key !== undefined) checkDepth({ ...body, [key]: undefined }, () => ({ file }));

  const items = messages.map((raw) => messageItem(raw, envelopeOf(raw)));
  const warnings = strays.slice(0, 1).map((first) => strayRoles(at(first), strays.length));
  if (body.previous_response_id || body.conversation) {
    warnings.push(located({ file }, "the provider holds the earlier turns of this request, so they are not counted."));
  }
  return {
    source: "json",
    format,
    model: stringOf(body.model) || lastModel(format, messages),
    request: requestOf(body),
    warnings,
    items: listed(items),
    origin: {
      file: input.stats,
      ...(key !== undefined && {
        render: (result) => [`${JSON.stringify({ ...body, [key]: result.messages }, null, 2)}\n`],
      }),
    },
  };
}

function lastModel(format: Format, messages: readonly unknown[]): string | undefined {
  const modelOf = (raw: unknown): string | undefined =>
    format === "pi" ? stringOf(fieldsOf(raw).model) : envelopeOf(raw).model;
  return modelOf(messages.findLast(modelOf)) || undefined;
}

/** One message a line. */
export async function openMessageLines(log: Log): Promise<Transcript> {
  const places: Place[] = [];
  let detected: Format | undefined;
  let model: string | undefined;
  for await (const [place, record] of log.scan()) {
    places.push(place);
    detected = formatWith(detected, record);
    model = lastModel(detected ?? "openai-chat", [record]) ?? model;
  }
  const format = detected ?? "openai-chat";
  async function* records(): AsyncGenerator<Fields> {
    for (const place of places) yield log.record(place);
  }
  await checkSupported(format, records(), () => ({ file: log.input.name, line: 1 }));
  const strays: Place[] = [];
  for (const place of places)
    if (hasStrayRole(format, await log.record(place), () => log.at(place))) strays.push(place);
  if (strays[0] && strays.length === places.length) throw unknownFormat(log.at(strays[0]));
  if (strays[0]) log.warnings.push(strayRoles(log.at(strays[0]), strays.length));
  async function* items(): AsyncGenerator<TranscriptItem> {
    for await (const raw of records()) yield messageItem(raw, envelopeOf(raw));
  }
  const origin = { file: log.input.stats };
  return { source: "json", format, model, warnings: log.warnings, items: { [Symbol.asyncIterator]: items }, origin };
}
