import type { Reading, Usage } from "../conversation/message.ts";
import { type Anchor, calibrate, type Gauge, newGauge, type Sighting } from "./calibration.ts";
import { estimateMessage, isReasoning } from "./estimate.ts";
import type { Family } from "./family.ts";
import { replayMessage, startReplay } from "./replay.ts";
import { addToTally, startTally } from "./tally.ts";

export { type Gauge, newGauge } from "./calibration.ts";

export interface Prompt {
  /** Raw estimate of the system prompt and tools that sit outside the messages. */
  readonly fixed: number;
  readonly messages: readonly Reading[];
}

/** After a compaction, what was learned weighs no more than this against what comes next. */
const KEPT_EVIDENCE = 20_000;

function rawSize(messages: readonly Reading[], family: Family): number {
  return messages.reduce((sum, message) => sum + estimateMessage(message, family), 0);
}

/** The anchor, if this prompt of `raw` tokens opens with the one it was taken from. Any change that matters shows in the size. */
function anchorOf({ anchor, family }: Gauge, { messages }: Prompt, raw: number): Anchor | undefined {
  if (!anchor || messages.length < anchor.count) return undefined;
  return raw - rawSize(messages.slice(anchor.count), family) === anchor.raw ? anchor : undefined;
}

function hasReasoning({ parts }: Reading): boolean {
  return parts.some(isReasoning);
}

/** What the reported output says that the estimate of the anchor's reply misses. A reply may be several messages. */
function replyCorrection(gauge: Gauge, anchor: Anchor, messages: readonly Reading[]): number {
  const after = messages.slice(anchor.count);
  const end = after.findIndex(({ role, unsent }) => role !== "assistant" || unsent);
  const reply = end === -1 ? after : after.slice(0, end);
  const expected = gauge.scale * rawSize(reply, gauge.family);
  // An interrupted stream reports too little. Reasoning that isn't sent back makes the output too much.
  const plausible = anchor.output > expected / 2 && (anchor.output < expected * 1.5 || reply.some(hasReasoning));
  return plausible ? anchor.output - expected : 0;
}

/** The prompt's size in the provider's tokens. */
export function measure(gauge: Gauge, prompt: Prompt): number {
  const raw = prompt.fixed + rawSize(prompt.messages, gauge.family);
  const anchor = anchorOf(gauge, prompt, raw);
  return Math.round(gauge.unseen + gauge.scale * raw + (anchor ? replyCorrection(gauge, anchor, prompt.messages) : 0));
}

function showsSystem({ fixed, messages }: Prompt): boolean {
  return fixed > 0 || messages[0]?.role === "system";
}

function sight(gauge: Gauge, prompt: Prompt, usage: Usage): Sighting {
  const tally = addToTally(startTally(prompt.fixed), prompt.messages, gauge.family);
  return { tally, usage, from: anchorOf(gauge, prompt, tally.raw), showsSystem: showsSystem(prompt) };
}

/** Many models are shown their reasoning only until the user speaks again, and then the prompt rightly shrinks. */
function mayShedReasoning(messages: readonly Reading[], anchor: Anchor): boolean {
  if (messages.findLastIndex(({ role }) => role === "user") < anchor.count) return false;
  const seen = messages.slice(0, anchor.count);
  return seen.slice(seen.findLastIndex(({ role }) => role === "user") + 1).some(hasReasoning);
}

/** By how many tokens the reported size is below the least that the prompt can be. */
function shortfall({ family }: Gauge, { messages }: Prompt, { tally, usage, from }: Sighting): number {
  // Claude refuses a prompt rather than cut it, but can be told to clear old tool results and thinking itself.
  const mustGrow = from && family !== "claude" && !mayShedReasoning(messages, from);
  const grown = mustGrow ? from.input + tally.least - from.least : 0;
  return Math.max(tally.least, grown) - usage.input;
}

/** Whether the server answered from only a part of the prompt, as Ollama and LM Studio do without an error. */
export function looksTruncated(gauge: Gauge, prompt: Prompt, usage: Usage): boolean {
  return usage.input > 0 && shortfall(gauge, prompt, sight(gauge, prompt, usage)) > 64 + usage.input * 0.03;
}

/** Learns from the usage of a call with this prompt. Returns the same gauge for a figure that it doesn't believe. */
export function observe(gauge: Gauge, prompt: Prompt, usage: Usage): Gauge {
  const sighting = sight(gauge, prompt, usage);
  // Even a shortfall too small to report keeps the old anchor, so that many small cuts add up to one that shows.
  return shortfall(gauge, prompt, sighting) > 0 ? gauge : calibrate(gauge, sighting);
}

/** For a compaction: forgets the last prompt and keeps what was learned. */
export function rebase({ family, scale, unseen, evidence }: Gauge): Gauge {
  return { family, scale, unseen, evidence: Math.min(evidence, KEPT_EVIDENCE) };
}

/** Real tokens for each estimated token. */
export function scaleOf(gauge: Gauge): number {
  return gauge.scale;
}

/** Tokens that usage shows and the prompt doesn't, such as the system prompt that a log leaves out. */
export function unseen(gauge: Gauge): number {
  return gauge.unseen;
}

/** For messages that will be sent without the unseen part. The anchor included that part, so it goes too. */
export function withoutUnseen(gauge: Gauge): Gauge {
  return { ...rebase(gauge), unseen: 0 };
}

/**
 * Replays the usage on a log's own replies from index `since` on; earlier ones answered a prompt that a compaction has
 * replaced. `known` is what those taught.
 */
export function gaugeFromHistory(family: Family, prompt: Prompt, since: number, known = newGauge(family)): Gauge {
  const { fixed, messages } = prompt;
  const counted = messages.slice(since, messages.findLastIndex(({ usage }) => usage) + 1);
  if (counted.length === 0) return rebase(known);
  const stale = addToTally(startTally(fixed), messages.slice(0, since), family);
  return counted.reduce(replayMessage, startReplay(known, stale)).gauge;
}
