import type { Envelope } from "../conversation/message.ts";
import { stringOf } from "../formats/fields.ts";
import { openAiResponsesCodec } from "../formats/openai-responses.ts";
import { withHistoryBase } from "./codex-history.ts";
import { itemOf, type ReplyStep, readCodexSteps, type Step } from "./codex-steps.ts";
import { messageItem, timeOf } from "./items.ts";
import type { Log, Place, Records } from "./log.ts";
import type { MessageItem, Transcript, TranscriptItem } from "./transcript.ts";

async function itemAt(log: Records, place: Place, envelope: Envelope = {}): Promise<MessageItem> {
  const record = await log.record(place);
  return messageItem(itemOf(record), { timestamp: timeOf(record.timestamp), ...envelope });
}

/** The API refuses reasoning that nothing follows and a call with no output, which an interrupted turn leaves. */
async function* replyItems(log: Records, reply: ReplyStep, isLast: boolean): AsyncGenerator<MessageItem> {
  const { model, usage, window } = reply;
  const items = reply.items.slice(0, reply.items.findLastIndex((item) => !item.isReasoning) + 1);
  for (const item of items)
    yield await itemAt(log, item.place, item === items.at(-1) ? { model, usage, window } : { model });
  for (const place of reply.outputs) yield await itemAt(log, place);
  if (isLast) return;
  for (const [id, callType] of reply.unanswered) {
    const type = callType === "custom_tool_call" ? "custom_tool_call_output" : "function_call_output";
    yield messageItem({ type, call_id: id, output: "[No result was recorded for this call.]" }, {});
  }
}

async function* endingInCompaction(items: AsyncIterable<MessageItem>): AsyncGenerator<MessageItem> {
  let last: MessageItem | undefined;
  for await (const item of items) {
    if (last) yield last;
    last = item;
  }
  if (last) yield messageItem(last.raw, { ...last.envelope, thenCompacted: true });
}

async function* itemsOf(log: Records, steps: readonly Step[]): AsyncGenerator<TranscriptItem> {
  let count = 0;
  for (const step of steps) {
    if (step.kind === "reply") {
      const items = replyItems(log, step, step === steps.at(-1));
      for await (const item of step.thenCompacted ? endingInCompaction(items) : items) {
        count++;
        yield item;
      }
    } else if (step.kind === "compaction") {
      const record = await log.record(step.place);
      const summary = stringOf(itemOf(record).message);
      const timestamp = timeOf(record.timestamp);
      if (count > 0) {
        yield { type: "compaction", summary, through: count, timestamp };
        continue;
      }
      // A summary of messages that are not in this file is all there is of them, so it is kept as a message.
      count++;
      yield messageItem(openAiResponsesCodec.write("user", summary, 0), { timestamp, injected: true });
    } else {
      count++;
      yield await itemAt(log, step.place, { injected: step.kind === "injected", thenCompacted: step.thenCompacted });
    }
  }
}

/** A Codex log, as the input items of the Responses API. */
export async function openCodexLog(newest: Log): Promise<Transcript> {
  const log = await withHistoryBase(newest);
  const { steps, model, instructions } = await readCodexSteps(log);
  return {
    source: "codex",
    format: "openai-responses",
    model: model || undefined,
    request: instructions ? { system: instructions } : undefined,
    warnings: log.warnings,
    items: { [Symbol.asyncIterator]: () => itemsOf(log, steps) },
    origin: { file: newest.input.stats },
  };
}
