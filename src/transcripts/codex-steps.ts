import { partsOf, type Reading, type Usage } from "../conversation/message.ts";
import { type Fields, fieldsOf, stringOf } from "../formats/fields.ts";
import { responsesUsage } from "../formats/usage.ts";
import { countOf, readAt } from "./items.ts";
import type { Place, Records } from "./log.ts";

/** The items of one model call, and the outputs that answer them. */
export interface ReplyStep {
  readonly kind: "reply";
  readonly items: { readonly place: Place; readonly isReasoning: boolean }[];
  readonly outputs: Place[];
  /** The id and item type of each call that has no output. */
  readonly unanswered: Map<string, string>;
  readonly model: string;
  window?: number;
  usage?: Usage;
}

export type Step = (ReplyStep | { readonly kind: "typed" | "injected" | "compaction"; readonly place: Place }) & {
  /** A compaction with an encrypted summary came next. */
  thenCompacted?: boolean;
};

export interface CodexSteps {
  readonly steps: Step[];
  model: string;
  instructions: string;
}

interface State extends CodexSteps {
  readonly byCall: Map<string, ReplyStep>;
  /** The latest reply of this request, and whether more items can still join it. */
  reply?: ReplyStep;
  isReplying?: boolean;
  /** Older versions log a call's usage ahead of its items. */
  earlyUsage?: Usage;
  lastCount?: string;
  /** The window that was last logged for the present model. */
  window?: number;
}

/** Codex logs items of its own, such as snapshots for undo, that it never sends. */
const SENT_ITEMS = /^(message|reasoning|compaction|tool_search_output)$|_call(_output)?$/;
const HARNESS_TEXT =
  /^(# AGENTS\.md instructions|<(skill|\w{1,40}_(context|instructions|notification|command|aborted|action|plugins|prompt))[ >])/;

/** The first logs have bare items; later ones wrap each in a record with a time. */
export const itemOf = (record: Fields): Fields => ("payload" in record ? fieldsOf(record.payload) : record);

function isTyped(reading: Reading): boolean {
  const texts = partsOf(reading, "text").map((part) => part.text.trim());
  return (
    reading.role === "user" &&
    !(texts.length > 0 && texts.every((text) => HARNESS_TEXT.test(text) && text.endsWith(">")))
  );
}

function startRequest(state: State): void {
  state.reply = state.earlyUsage = undefined;
  state.isReplying = false;
}

/** The same count is logged again whenever rate limits change. */
function addUsage(state: State, info: Fields): void {
  const last = fieldsOf(info.last_token_usage);
  const usage = responsesUsage({ ...last, input_tokens_details: { cached_tokens: last.cached_input_tokens } });
  const count = `${countOf(fieldsOf(info.total_token_usage).total_tokens)} ${usage?.input} ${usage?.output}`;
  if (!usage || count === state.lastCount) return;
  state.lastCount = count;
  state.isReplying = false;
  state.window = countOf(info.model_context_window) || state.window;
  if (state.reply && !state.reply.usage) Object.assign(state.reply, { usage, window: state.window });
  else state.earlyUsage = usage;
}

function addReplyItem(state: State, place: Place, type: string, reading: Reading): void {
  if (!state.reply || !state.isReplying) {
    state.reply = {
      kind: "reply",
      items: [],
      outputs: [],
      unanswered: new Map(),
      model: state.model,
      window: state.window,
      usage: state.earlyUsage,
    };
    state.earlyUsage = undefined;
    state.isReplying = true;
    state.steps.push(state.reply);
  }
  state.reply.items.push({ place, isReasoning: type === "reasoning" });
  for (const { id } of partsOf(reading, "call")) {
    state.reply.unanswered.set(id, type);
    state.byCall.set(id, state.reply);
  }
}

function addItem(log: Records, state: State, place: Place, item: Fields): void {
  const reading = readAt("openai-responses", item, () => log.at(place));
  const [result] = partsOf(reading, "result");
  if (reading.role === "assistant") addReplyItem(state, place, stringOf(item.type), reading);
  else if (result) {
    state.isReplying = false;
    const reply = state.byCall.get(result.callId);
    if (reply?.unanswered.delete(result.callId)) reply.outputs.push(place);
    else log.warn(place, "this tool output answers no call, and was skipped.");
  } else {
    state.isReplying = false;
    if (isTyped(reading)) startRequest(state);
    state.steps.push({ kind: isTyped(reading) ? "typed" : "injected", place });
  }
}

function addEncryptedCompaction(log: Records, { steps }: State, place: Place): void {
  log.warn(place, "only OpenAI can read the summary of this compaction, so the messages before it were kept.");
  const last = steps.findLast((step) => step.kind !== "reply" || step.items.some((item) => !item.isReasoning));
  if (last) last.thenCompacted = true;
}

/** The user went back: their last turns, and all that followed, are no longer part of the conversation. */
function rollBack(state: State, turns: number): void {
  for (let left = turns; left > 0; left--) {
    const start = state.steps.findLastIndex((step) => step.kind === "typed");
    if (start === -1) break;
    state.steps.length = start;
  }
  startRequest(state);
}

export async function readCodexSteps(log: Records): Promise<CodexSteps> {
  const state: State = { steps: [], model: "", instructions: "", byCall: new Map() };
  for await (const [place, record] of log.scan()) {
    const item = itemOf(record);
    if (record.type === "session_meta") {
      state.instructions = stringOf(fieldsOf(item.base_instructions).text) || state.instructions;
    } else if (record.type === "turn_context") {
      const model = stringOf(item.model) || state.model;
      if (model !== state.model) state.window = undefined;
      state.model = model;
      startRequest(state);
    } else if (record.type === "compacted") {
      if (stringOf(item.message).trim()) state.steps.push({ kind: "compaction", place });
      else addEncryptedCompaction(log, state, place);
      startRequest(state);
    } else if (record.type === "event_msg") {
      if (item.type === "token_count") addUsage(state, fieldsOf(item.info));
      if (item.type === "thread_rolled_back") rollBack(state, countOf(item.num_turns) ?? 0);
    } else if ((record.type === "response_item" || item === record) && SENT_ITEMS.test(stringOf(item.type))) {
      addItem(log, state, place, item);
    }
  }
  return state;
}
