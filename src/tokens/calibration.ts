import type { Usage } from "../conversation/message.ts";
import type { Family } from "./family.ts";
import type { Tally } from "./tally.ts";

/** The last prompt whose size a provider reported. */
export interface Anchor extends Tally {
  readonly input: number;
  readonly output: number;
}

/** What usage has taught about a session: real tokens = `unseen` + `scale` × estimated tokens. Plain JSON. */
export interface Gauge {
  readonly family: Family;
  readonly scale: number;
  readonly unseen: number;
  /** Estimated tokens that `scale` rests on. */
  readonly evidence: number;
  readonly anchor?: Anchor;
}

export interface Sighting {
  readonly tally: Tally;
  readonly usage: Usage;
  /** The gauge's anchor, if this prompt extends it. */
  readonly from: Anchor | undefined;
  /** The system prompt is among what was estimated. In most logs it isn't. */
  readonly showsSystem: boolean;
  /**
   * Set for usage that is replayed from a log. No later call will correct what is learned, so whatever can be put down
   * to the messages is. `sheds` says that the prompt may have lost earlier reasoning.
   */
  readonly log?: { readonly sheds: boolean };
}

/** The estimate is trusted as much as this many tokens of usage, so that one short call can't set the scale. */
const FIRST_EVIDENCE = 2000;

export function newGauge(family: Family): Gauge {
  return { family, scale: 1, unseen: 0, evidence: FIRST_EVIDENCE };
}

/** A shorter prompt is mostly framing, so that it came out small says little of how text is counted. */
const LEAST_TELLING = 100;

/** No tokenizer counts more than this for each estimated token. */
const MOST_SCALE = 2.5;

/** What a prompt may gain or lose with no message to show for it, such as a template's preamble or a reminder. */
const SLACK = 1000;

/** A part of a prompt that a call says something new about, in estimated and in real tokens. */
interface Lesson {
  readonly raw: number;
  readonly real: number;
}

const NO_LESSON: Lesson = { raw: 0, real: 0 };

/** How many tokens a prompt may hold unseen: a template's preamble, or a whole system prompt with its tools. */
const hiddenAllowance = ({ showsSystem }: Sighting): number => (showsSystem ? SLACK : 70_000);

/** Zero, malformed, or too large for this prompt, as when a client sums the calls of a tool loop. */
function isImpossible(gauge: Gauge, sighting: Sighting): boolean {
  const { tally, usage, from } = sighting;
  if (!Number.isFinite(usage.input) || usage.input <= 0 || (usage.cacheRead ?? 0) > usage.input) return true;
  if (from?.guesses === tally.guesses) {
    return usage.input > 1.8 * from.input + MOST_SCALE * (tally.raw - from.raw) + from.output + 2000;
  }
  return usage.input > gauge.unseen + MOST_SCALE * tally.raw + 60_000 + hiddenAllowance(sighting);
}

/** A jump that the new messages can't explain is a change in the unseen part. */
function lessonOfGrowth({ tally, usage, log }: Sighting, from: Anchor): Lesson {
  const raw = tally.raw - from.raw;
  const real = usage.input - from.input;
  if (tally.guesses !== from.guesses) return log && real > 0 ? { raw, real } : NO_LESSON;
  // A reply costs as much as its output when its reasoning is sent back, though the message may show just a summary.
  const most = MOST_SCALE * raw + (log ? from.output : 0) + SLACK;
  return real < most && (real > -SLACK || log?.sheds) ? { raw, real } : NO_LESSON;
}

/** One figure can't tell scale from unseen tokens. A surplus is unseen as far as that is likely. */
function lessonOfWhole(gauge: Gauge, sighting: Sighting): Lesson {
  const { tally, usage, log } = sighting;
  const { raw } = tally;
  const rest = usage.input - gauge.unseen;
  // A compaction or another model leaves the system prompt and tools as they were, unless the messages can't be the rest.
  const holds = rest >= tally.least && rest < Math.max(MOST_SCALE, gauge.scale) * raw + SLACK;
  if (log && gauge.unseen > 0 && holds) return { raw, real: rest };

  const expected = gauge.scale * raw;
  const unseen = Math.max(gauge.unseen, hiddenAllowance(sighting));
  // Calling the surplus unseen is a guess, and must not count as evidence for the scale.
  if (rest > expected + SLACK && usage.input - unseen <= expected) return NO_LESSON;
  const real = Math.min(usage.input, Math.max(expected, usage.input - unseen));
  return real < MOST_SCALE * raw ? { raw, real } : NO_LESSON;
}

/** Afterwards the gauge gives exactly the reported size for this prompt, or a little more if it is very short. */
export function calibrate(gauge: Gauge, sighting: Sighting): Gauge {
  if (isImpossible(gauge, sighting)) return gauge;
  const { tally, usage, from } = sighting;
  const { raw, real } = from ? lessonOfGrowth(sighting, from) : lessonOfWhole(gauge, sighting);
  const evidence = gauge.evidence + raw;
  const learned = Math.max(0.05, (gauge.scale * gauge.evidence + real) / evidence);
  const scale = tally.raw < LEAST_TELLING ? learned : Math.min(learned, usage.input / tally.raw);
  const output = Number.isFinite(usage.output) ? usage.output : 0;
  return {
    family: gauge.family,
    scale,
    unseen: Math.max(0, Math.round(usage.input - scale * tally.raw)),
    evidence,
    anchor: { ...tally, input: usage.input, output },
  };
}
