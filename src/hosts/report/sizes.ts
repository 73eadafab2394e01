import type { Usage } from "../../conversation/message.ts";
import type { Call } from "../../session/export.ts";
import type { SessionLog, ShownEntry } from "./read-session.ts";
import { isCounted, type Size } from "./report.ts";

/** A call is written after its reply, but measures the prompt before it. */
function entriesBySeq({ entries }: SessionLog): Map<number, ShownEntry[]> {
  const found = new Map<number, ShownEntry[]>();
  for (const entry of entries) {
    const seq = entry.kind === "call" ? entry.data.seq : entry.atSeq;
    found.set(seq, found.get(seq) ?? []);
    found.get(seq)?.push(entry);
  }
  return found;
}

/** The last message of each prompt, with the usage of its reply, which may be on any of the reply's messages. */
function promptsOf({ messages, originals }: SessionLog): Map<number, Usage | undefined> {
  const prompts = new Map<number, Usage | undefined>();
  let last = 0;
  for (const { seq, role, unsent } of messages) {
    const usage = originals[seq - 1]?.usage;
    const [own, known] = [usage?.input ? usage : undefined, prompts.get(last)];
    if (role !== "assistant") last = seq;
    else if (own && known && own.input !== known.input) last = seq - 1;
    if (role === "assistant" && (own || !(known || unsent))) prompts.set(last, own);
  }
  return prompts;
}

function sizeOfCall({ seq, tokens, usage, window, threshold }: Call): Size {
  return { seq, tokens, source: usage ? "call" : "estimate", cacheRead: usage?.cacheRead, window, threshold };
}

/** Ends the sizes with the engine's own figure for the context, in place of an estimate that was made here. */
function endingWith(sizes: Size[], seq: number, tokens: number): Size[] {
  const last = sizes.at(-1);
  if (!last || last.tokens === tokens) return sizes;
  const isEstimate = last.seq === seq && last.source === "estimate";
  const step = last.seq === seq ? last.step : undefined;
  return isEstimate ? sizes.with(-1, { ...last, tokens }) : [...sizes, { seq, step, tokens, source: "estimate" }];
}

/**
 * The context's size at each prompt and at the end, where it is `now`. Where nothing was counted, estimates add to the
 * last figure.
 */
export function sizesOf(log: SessionLog, now?: number): Size[] {
  const entries = entriesBySeq(log);
  const prompts = promptsOf(log);
  const sizes: Size[] = [];
  const removedBy = new Map<number | undefined, number>();
  let checkpoint: number | undefined;
  let tokens = 0;
  let step: number | undefined;
  const add = (size: Size): void => {
    const last = sizes.at(-1);
    // What a compaction leaves is an estimate, and from a log one without the system prompt. A count corrects it.
    if (last?.source === "compaction" && isCounted(size)) {
      sizes[sizes.length - 1] = { ...last, tokens: Math.max(last.tokens + size.tokens - tokens, 0) };
    }
    sizes.push({ ...size, step });
    tokens = size.tokens;
  };

  for (const { seq, tokens: added } of log.messages) {
    tokens += added;
    step = undefined;
    const here = entries.get(seq) ?? [];
    for (const { id, kind, data } of here) {
      step = log.steps.get(id) ?? step;
      if (kind === "call") {
        add(sizeOfCall(data));
      } else if (kind === "checkpoint") {
        add({ seq, tokens: data.checkpoint.tokensBefore, source: "compaction" });
        add({ seq, tokens: data.checkpoint.tokensAfter, source: "compaction" });
        removedBy.set(id, data.removed);
        checkpoint = id;
      } else if (kind === "boundary" && data.checkpoint !== checkpoint) {
        const returned = (removedBy.get(checkpoint) ?? 0) - (removedBy.get(data.checkpoint) ?? 0);
        add({ seq, tokens, source: "estimate" });
        add({ seq, tokens: Math.max(tokens + returned, 0), source: "estimate" });
        checkpoint = data.checkpoint;
      }
    }
    if (here.some(({ kind }) => kind === "call")) continue;
    const usage = prompts.get(seq);
    if (usage) add({ seq, tokens: usage.input, source: "usage", cacheRead: usage.cacheRead });
    else if (sizes.at(-1)?.seq !== seq && (prompts.has(seq) || seq === log.messages.length)) {
      add({ seq, tokens, source: "estimate" });
    }
  }
  return now === undefined ? sizes : endingWith(sizes, log.messages.length, now);
}
