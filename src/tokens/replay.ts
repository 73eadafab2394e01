import type { Reading, Usage } from "../conversation/message.ts";
import { calibrate, type Gauge, newGauge } from "./calibration.ts";
import { isReasoning } from "./estimate.ts";
import { type Family, familyOf } from "./family.ts";
import { addToTally, type Tally } from "./tally.ts";

/** A gauge that learns from the usage on a log's replies, one message at a time. */
export interface Replay {
  readonly gauge: Gauge;
  /** Every message so far, and those of them that stand before the reply in progress. */
  readonly tally: Tally;
  readonly prompt: Tally;
  /** The model that counted the gauge's anchor. */
  readonly model?: string;
  /** A reply since the user last spoke holds reasoning. */
  readonly reasoned?: boolean;
  /** The user has spoken since that reasoning, so the next prompt may be without it. */
  readonly sheds?: boolean;
  /** The harness compacted and the log doesn't show it, so no later usage describes these messages. */
  readonly lost?: boolean;
}

/** A log's prompt that falls below this share of its own messages has lost some of them. */
const UNRECORDED_CUT = 0.6;

/** Starts after messages whose usage is of no use, with what `known` has learned from earlier prompts. */
export function startReplay(known: Gauge, tally: Tally): Replay {
  // The messages that the scale was learned from are gone, so it is only a first guess for these.
  const gauge = { ...newGauge(known.family), scale: known.scale, unseen: known.unseen };
  return { gauge, tally, prompt: tally };
}

function countsAlike(family: Family, model: string | undefined): boolean {
  const theirs = familyOf(model);
  return theirs === family || theirs === "generic" || family === "generic";
}

/** A prompt that shrinks is believed here, since a harness may prune without saying so in its log. */
export function replayUsage(replay: Replay, usage: Usage, model?: string): Replay {
  const { gauge, prompt: tally, sheds = false } = replay;
  if (replay.lost || !(usage.input > 0) || !countsAlike(gauge.family, model)) return replay;
  const scale = sheds ? Math.min(gauge.scale, 1) : gauge.scale;
  if (gauge.anchor && usage.input < UNRECORDED_CUT * scale * tally.raw) {
    return { ...replay, gauge: { ...gauge, anchor: undefined }, lost: true };
  }
  if (usage.input < tally.least) return replay;
  const from = model === replay.model ? gauge.anchor : undefined;
  // Even a log that holds its system prompt lacks the tools.
  const sighting = { tally, usage, from, showsSystem: false, log: { sheds } };
  return { ...replay, gauge: calibrate(gauge, sighting), model, sheds: false };
}

export function replayMessage(before: Replay, message: Reading): Replay {
  const { role, usage, model, parts } = message;
  const replay = role === "assistant" && usage ? replayUsage(before, usage, model) : before;
  const tally = addToTally(replay.tally, [message], replay.gauge.family);
  // A reply may be several messages, with its usage on the last.
  const prompt = role === "assistant" && !usage ? replay.prompt : tally;
  if (role === "user") return { ...replay, tally, prompt, reasoned: false, sheds: replay.sheds || replay.reasoned };
  return { ...replay, tally, prompt, reasoned: replay.reasoned || parts.some(isReasoning) };
}
