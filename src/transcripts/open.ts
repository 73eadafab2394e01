import { formatOfMessage } from "../formats/detect.ts";
import { type Fields, isFields } from "../formats/fields.ts";
import { isLangChainMessage } from "../formats/langchain.ts";
import { harnessOfPrompt, isHarness } from "../harnesses/recognise.ts";
import { inputError, unknownFormat } from "./errors.ts";
import { checkSize, type Input, mayBeJson, openInput } from "./input.ts";
import { messagesKey, openJsonDocument, openMessageLines } from "./json.ts";
import { beginsJson, parseJson } from "./json-text.ts";
import { type Log, linesOf, openLog } from "./log.ts";
import type { Transcript, TranscriptItem } from "./transcript.ts";

/** Claude Code opens a log with any number of records that are not part of the conversation. */
const RECORDS_TO_TELL_BY = 1000;

/** Only the reader that is needed is loaded, since start-up is much of what a compaction takes. */
async function readerFor(record: Fields): Promise<((log: Log) => Promise<Transcript>) | undefined> {
  const { type } = record;
  if (type === "throughline-archive") return (await import("./archive.ts")).openArchive;
  if (type === "session" || (type === "message" && isFields(record.message)))
    return (await import("./pi.ts")).openPiLog;
  const isEarlyCodex = "record_type" in record || (type === undefined && "instructions" in record && "id" in record);
  if (type === "session_meta" || type === "response_item" || isEarlyCodex)
    return (await import("./codex.ts")).openCodexLog;
  if ("sessionId" in record && "projectHash" in record) return (await import("./gemini-cli.ts")).openGeminiLog;
  // Other agents have the same records around messages of another kind.
  if ((type === "user" || type === "assistant") && isFields(record.message) && !("parts" in record.message))
    return (await import("./claude-code.ts")).openClaudeCodeLog;
  const isMessage = typeof record.role === "string" || formatOfMessage({ type }) || isLangChainMessage(record);
  return isMessage ? openMessageLines : undefined;
}

async function openLines(input: Input): Promise<Transcript> {
  let count = 0;
  for await (const [{ line }, record] of openLog(input).scan()) {
    const read = await readerFor(record);
    if (read) return read(openLog(input));
    if (messagesKey(record)) {
      throw inputError(
        { file: input.name, line },
        "this file has a conversation on each line. Put the one you want in a file of its own.",
      );
    }
    if (++count === RECORDS_TO_TELL_BY) break;
  }
  throw unknownFormat({ file: input.name, line: 1 });
}

/** A list, an object that goes on past its first line, or a wrapper that has the file to itself. */
async function isOneDocument(input: Input): Promise<boolean> {
  const lines = linesOf(input);
  const first = await lines.next();
  if (first.done) throw inputError({ file: input.name }, "there is nothing in it. Give a log or a list of messages.");
  const { text } = first.value;
  const second = await lines.next();
  const isAlone = second.done === true;
  if (text.startsWith("[")) {
    const isListALine = !second.done && [second.value.text, text].every((line) => "value" in parseJson(line));
    if (isListALine) throw unknownFormat({ file: input.name, line: 1 }, "it has a list on each line");
    return true;
  }
  const parsed = parseJson(text);
  if (!("value" in parsed)) return isAlone || beginsJson(text);
  return isAlone && isFields(parsed.value) && messagesKey(parsed.value) !== undefined;
}

async function openDatabase(input: Input, session: string | undefined): Promise<Transcript> {
  const { hasTable, withDatabase } = await import("./database.ts");
  return withDatabase(input.name, async (database) => {
    if (hasTable(database, "transcript_events"))
      return (await import("./openclaw.ts")).openOpenClawSession(database, input, session);
    if (["session", "message", "part"].every((table) => hasTable(database, table)))
      return (await import("./opencode-database.ts")).readOpenCodeSession(database, input, session);
    const text = "this database is unsupported: it is not OpenClaw's or OpenCode's.";
    throw inputError({ file: input.name }, `${text} Give an agent's openclaw-agent.sqlite, or opencode.db.`);
  });
}

async function openAny(path: string, options: { readonly session?: string }): Promise<Transcript> {
  const input = await openInput(path);
  const file = input.name;
  const head = await input.read(0, Math.min(input.size, 4096));
  if (head.toString("latin1", 0, 16) === "SQLite format 3\0") {
    if (path !== "-" && input.stats.isFile()) return openDatabase(input, options.session);
    throw inputError({ file }, "a database can't be read from a pipe. Give its path.");
  }
  checkSize(input);
  if (/^(\xff\xfe|\xfe\xff|[[{]\0|\0[[{])/.test(head.toString("latin1", 0, 2))) {
    throw inputError({ file, line: 1 }, "this is UTF-16 text. Save the file as UTF-8.");
  }
  if (!mayBeJson(head)) throw unknownFormat({ file, line: 1 });
  return (await isOneDocument(input)) ? openJsonDocument(input) : openLines(input);
}

/**
 * Opens a log, a JSON file or an agent's database, telling which from its content. `-` is standard input.
 * `session` picks one of a database's sessions. The messages of an agent's own log are read with its profile.
 */
export async function openTranscript(path: string, options: { readonly session?: string } = {}): Promise<Transcript> {
  const transcript = await openAny(path, options);
  const { source, request } = transcript;
  const harness = isHarness(source) ? source : harnessOfPrompt(request?.system, []);
  if (!harness) return transcript;
  async function* named(): AsyncGenerator<TranscriptItem> {
    for await (const item of transcript.items)
      yield item.type === "message" ? { ...item, envelope: { ...item.envelope, harness } } : item;
  }
  return { ...transcript, items: { [Symbol.asyncIterator]: named } };
}
