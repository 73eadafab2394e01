import type { Codec } from "../conversation/codec.ts";
import type { Part, Reading, Role } from "../conversation/message.ts";
import {
  type Dialect,
  mapArguments,
  mapInput,
  mapProse,
  mapResult,
  messageFields,
  noteMedia,
  opaquePart,
  parseArguments,
  type Rewrite,
  readContent,
  refusal,
  resultParts,
  textParts,
} from "./content.ts";
import { type Fields, fieldsOf, isFields, listOf, stringOf, withField } from "./fields.ts";
import { mediaPart } from "./media.ts";
import { isAnthropicReasoning } from "./reasoning-details.ts";

/** The calls that a client answers, each with the field that holds its input. */
const CALL_INPUTS = new Map<unknown, string>([
  ["function_call", "arguments"],
  ["custom_tool_call", "input"],
  ["computer_call", "action"],
  ["local_shell_call", "action"],
  ["shell_call", "action"],
  ["apply_patch_call", "operation"],
]);
const OUTPUTS = new Set<unknown>([...CALL_INPUTS.keys()].map((type) => `${type}_output`));

/** Items that change the rest of the conversation, as a system message does. */
const SETTINGS = new Set<unknown>(["additional_tools", "configuration_update"]);

/** One transparent pixel. The answer to a computer call has to be an image, so it cannot take a note. */
const BLANK_SCREENSHOT =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=";

export function readTextBlock({ type, text, refusal: refused }: Fields): Part[] | undefined {
  if (type === "refusal") return textParts(refused);
  return type === "input_text" || type === "output_text" || type === "text" ? textParts(text) : undefined;
}

const dialect: Dialect = {
  format: "openai-responses",
  textType: "input_text",
  readBlock(block) {
    switch (block.type) {
      case "input_image":
      case "computer_screenshot":
        return mediaPart("image/*", block.image_url);
      case "input_file":
        return mediaPart("application/pdf", block.file_data);
      case "input_audio":
        return mediaPart("audio/*", fieldsOf(block.input_audio).data);
      default:
        return readTextBlock(block);
    }
  },
};

/** A message may leave its type out, and so may a reference to a stored item. */
function itemFields(raw: unknown): [type: string, item: Fields] {
  if (!isFields(raw)) throw refusal("openai-responses", "it must be an object");
  if (typeof raw.type === "string") return [raw.type, raw];
  if (typeof raw.role === "string") return ["message", raw];
  if (typeof raw.id === "string") return ["item_reference", raw];
  throw refusal("openai-responses", 'it has neither a "type" nor a "role"');
}

function roleOf(item: Fields): Role {
  const { role } = messageFields("openai-responses", item);
  if (role === "user" || role === "assistant") return role;
  return role === "system" || role === "developer" ? "system" : "foreign";
}

function readReasoning(item: Fields): Part[] {
  const pieces = listOf(item.content).length > 0 ? item.content : item.summary;
  const text = listOf(pieces)
    .map((piece) => stringOf(fieldsOf(piece).text))
    .join("\n");
  const hidden = item.encrypted_content ? [opaquePart({ type: item.type, content: item.encrypted_content })] : [];
  return [{ type: "thinking", text }, ...hidden];
}

function readCall(type: string, item: Fields, key: string): Reading {
  const name = stringOf(item.name) || type.replace(/_call$/, "");
  const input = key === "arguments" ? parseArguments(item.arguments) : (item[key] ?? item.actions ?? {});
  const call = { type: "call", id: stringOf(item.call_id), name, input } as const;
  return { role: "assistant", parts: [item.async === true ? { ...call, async: true } : call] };
}

const callIdOf = (item: Fields): unknown => item.call_id ?? item.id;

const shellText = (runs: unknown): string =>
  listOf(runs)
    .map(fieldsOf)
    .flatMap((run) => [stringOf(run.stdout), stringOf(run.stderr)])
    .filter(Boolean)
    .join("\n");

function readOutput(item: Fields): Part[] {
  if (item.type === "shell_call_output") {
    const failed = listOf(item.output).some((run) => fieldsOf(fieldsOf(run).outcome).exit_code !== 0);
    return resultParts(item.call_id, textParts(shellText(item.output)), failed);
  }
  const content = item.type === "computer_call_output" ? [item.output] : item.output;
  return resultParts(callIdOf(item), readContent(dialect, content), item.status === "failed");
}

function mapOutput(item: Fields, rewrite: Rewrite): unknown {
  if (item.type === "computer_call_output") return item.output;
  if (item.type !== "shell_call_output") return mapResult(dialect, item.output, callIdOf(item), rewrite);
  const before = shellText(item.output);
  const stdout = rewrite(before, { kind: "result", callId: stringOf(item.call_id) });
  if (stdout === before) return item.output;
  // Each command keeps its outcome; the text of them all goes with the first.
  return listOf(item.output).map((run, index) => ({ ...fieldsOf(run), stdout: index === 0 ? stdout : "", stderr: "" }));
}

/** The input of a built-in tool also holds names that the API checks, so only its free text is offered. */
function mapCall(item: Fields, key: string, rewrite: Rewrite): unknown {
  if (key === "arguments") return mapArguments(item.arguments, rewrite);
  if (!isFields(item[key])) return mapInput(item[key], rewrite);
  return ["command", "commands", "diff", "text"].reduce(
    (input, field) => withField(input, field, mapInput(input[field], rewrite)),
    item[key],
  );
}

/** One input item is one message, so a reply is a run of assistant messages. */
export const openAiResponsesCodec: Codec = {
  format: "openai-responses",
  closesAbandonedCalls: false,

  read(raw) {
    const [type, item] = itemFields(raw);
    if (type === "message") return { role: roleOf(item), parts: readContent(dialect, item.content) };
    if (type === "reasoning") return { role: "assistant", parts: readReasoning(item) };
    if (OUTPUTS.has(type)) return { role: "tool", parts: readOutput(item) };
    const key = CALL_INPUTS.get(type);
    if (key) return readCall(type, item, key);
    return { role: SETTINGS.has(type) ? "system" : "assistant", parts: [opaquePart(item, type)] };
  },

  write: (role, text) => ({ type: "message", role, content: text }),

  mapText(raw, rewrite) {
    const [type, item] = itemFields(raw);
    if (type === "message") return withField(item, "content", mapProse(dialect, item.content, rewrite));
    if (OUTPUTS.has(type)) return withField(item, "output", mapOutput(item, rewrite));
    const key = CALL_INPUTS.get(type);
    return key ? withField(item, key, mapCall(item, key, rewrite)) : raw;
  },

  replaceMedia(raw, note) {
    const [type, item] = itemFields(raw);
    if (type === "computer_call_output") {
      if (fieldsOf(item.output).image_url === BLANK_SCREENSHOT) return raw;
      return { ...item, output: { type: "computer_screenshot", image_url: BLANK_SCREENSHOT } };
    }
    if (type === "message") return withField(item, "content", noteMedia(dialect, item.content, note));
    return OUTPUTS.has(type) ? withField(item, "output", noteMedia(dialect, item.output, note)) : raw;
  },

  stripThinking(raw) {
    const [type, item] = itemFields(raw);
    return type === "reasoning" && isAnthropicReasoning(item) ? undefined : raw;
  },
};
