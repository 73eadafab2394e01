import type { Narrative, Pin, PinList } from "../conversation/entry.ts";
import type { Message } from "../conversation/message.ts";
import { formatCount } from "../conversation/text.ts";
import { typedText } from "../harnesses/typed.ts";
import type { Steps } from "../pace.ts";
import type { Digest } from "./digest.ts";
import { writeExtracts } from "./extracts.ts";
import type { Measure, Room } from "./fit.ts";
import { relevanceTo } from "./focus.ts";
import { type Pointer, writeOpening, writePointer } from "./frame.ts";
import { renderKept } from "./kept/section.ts";
import { writeNarrative } from "./narrative.ts";
import { renderProposals, withProposal } from "./proposals.ts";
import { writeReplies } from "./replies.ts";
import { Shares } from "./shares.ts";
import { isShort } from "./words/pieces.ts";
import { type Demand, pinsDemand, renderWords, wordsDemand } from "./words/render.ts";
import type { Words } from "./words/words.ts";
import { workWriter } from "./work/render.ts";

export interface CheckpointInput {
  readonly digest: Digest;
  /** Untrusted. What it doesn't reach is told by extracts. */
  readonly narrative?: Narrative;
  /** With the kept words. */
  readonly pins: readonly Pin[];
  readonly lifted?: PinList["lifted"];
  /** The messages that stay in view, as the model will see them. */
  readonly tail: readonly Message[];
  readonly budget: number;
  readonly measure: Measure;
  readonly focus?: string;
  /** Whether to keep opaque ids, hashes and URLs. */
  readonly identifiers: boolean;
  /** The agent has the recall tools. */
  readonly recall: Pointer["recall"];
  readonly handle?: string;
  readonly degraded: boolean;
  /** How many of the latest turns should still show their reply, in the tail or else in the checkpoint. */
  readonly recentTurns?: number;
}

/** A narrative's heading and fence. */
const WRAPPING = 30;
/** Below this, the user's last few messages need most of the room. */
const SMALL_BUDGET = 1_000;
/** The most that kept words take ahead of the user's other messages and the work. */
export const KEPT_SHARE = 0.4;
/** Old pastes would fill any room, and are rarely what the work needs. */
const PASTE_SHARE = 0.15;
/** Enough for the heading and a short request. */
const LEAST_WORDS = 70;

/** The tokens that a model's narrative may take, beside pins and kept words that take `held`. */
export function narrativeBudget(budget: number, held = 0): number {
  const most = budget < SMALL_BUDGET ? 0.35 * budget : 0.5 * budget - WRAPPING;
  return Math.floor(Math.max(0.2 * budget, Math.min(most, 0.8 * budget - held)));
}

/** The tokens that pins and kept words take ahead of a narrative. */
export function heldBy(pins: readonly Pin[], { budget, measure }: Room): number {
  const kept = renderKept(
    pins.filter((pin) => pin.kept),
    { budget: KEPT_SHARE * budget, measure },
  );
  return measure(kept.text) + pinsDemand(pins, measure);
}

/** Words that were taken back must not read as standing. A short message says so, and a long one is left to recall. */
function markChanged(words: Words, lifted: CheckpointInput["lifted"] = []): Words {
  const changes = new Map(lifted.filter(({ seq, until }) => until !== seq).map(({ seq, until }) => [seq, until]));
  if (changes.size === 0) return words;
  const messages = words.messages.flatMap((said) => {
    const changedBy = changes.get(said.seq);
    if (changedBy === undefined) return [said];
    if (isShort(said)) return [{ ...said, changedBy }];
    return words.requests.open.some(({ seq }) => seq === said.seq) ? [said] : [];
  });
  return { ...words, messages };
}

/** A model's summary paraphrases the last replies, but the user's next message may lean on their wording. */
function lastReplies(
  { digest, narrative, tail, recentTurns = 0, identifiers, measure }: CheckpointInput,
  budget: number,
): string {
  const missing = recentTurns - tail.filter((message) => typedText(message) !== "").length;
  if (missing <= 0 || narrative?.through !== digest.through) return "";
  return writeReplies(digest.replies.slice(-missing), identifiers, { budget, measure });
}

type Part = "summary" | "extracts" | "kept" | "words" | "proposals" | "replies" | "work";

/** Each part but the user's messages, within a number of tokens. */
function writersOf(input: CheckpointInput): Record<Exclude<Part, "words">, (budget: number) => string> {
  const { digest, narrative, tail, measure, identifiers, focus } = input;
  const { attribution } = digest;
  const told = narrative?.text.trim() ? narrative.through : 0;
  const kept = input.pins.filter((pin) => pin.kept);
  // The first message in view may be the answer to the last one that isn't.
  const next = tail.find((message) => message.role === "assistant" || typedText(message) !== "");
  const proposals = next ? withProposal(digest.proposals, next) : digest.proposals;
  const story = { ...input, ...digest, after: told, relevance: relevanceTo(focus) };
  return {
    summary: (budget) => (narrative && told > 0 ? writeNarrative(narrative, { budget, measure }) : ""),
    extracts: (budget) => writeExtracts(story, { budget, measure }),
    kept: (budget) => renderKept(kept, { budget, measure }).text,
    proposals: (budget) => renderProposals(proposals, { told, identifiers }, { budget, measure }),
    replies: (budget) => lastReplies(input, budget),
    work: workWriter(digest.work, { measure, tail, attribution, focus, identifiers }),
  };
}

/** The order in which the parts are served. A summary was told its share, and gets it whatever the others want. */
function shareOut(shares: Shares<Part>, input: CheckpointInput, demand: Demand): void {
  const { budget, pins, measure, narrative } = input;
  const pinned = pinsDemand(pins, measure);
  // A summary tells of an old plan, but the work on an open one needs every step.
  const { words, proposals } = input.digest;
  const hasOpenPlan =
    proposals.pending || proposals.answered.some(({ by }) => words.requests.open.some(({ seq }) => seq === by));
  const essentialUpTo = (share: number): number =>
    Math.min(demand.essential, pinned + Math.max(share * budget, LEAST_WORDS));

  shares.raise("words", essentialUpTo(0.1));
  if (narrative) shares.raise("extracts", Math.max(0.1 * budget, LEAST_WORDS));
  shares.raise("summary", narrativeBudget(budget) + WRAPPING);
  shares.raise("kept", 0.3 * budget);
  shares.raise("words", essentialUpTo(0.2));
  shares.raise("kept", KEPT_SHARE * budget);
  if (!narrative) shares.raiseIfRoom("words", demand.essential);
  shares.raise("work", 0.1 * budget);
  shares.raise("extracts", 0.12 * budget);
  shares.raise("words", essentialUpTo(0.55));
  shares.raiseIfRoom("words", demand.short);
  if (!narrative || hasOpenPlan) shares.raise("proposals", 0.15 * budget);
  shares.raise("work", (budget < SMALL_BUDGET ? 0.15 : 0.25) * budget);
  shares.raise("kept");
  shares.raise("summary", 0.6 * budget);
  shares.raise("replies", 0.04 * budget);
  shares.raise("extracts", 0.2 * budget);
  shares.raise("words", demand.short);
  shares.raise("words", Math.min(demand.typed, demand.short + 0.08 * budget));
  shares.raise("work", 0.5 * budget);
  shares.raise("proposals");
  shares.raise("replies");
  for (const part of ["summary", "extracts", "words", "work"] as const) shares.raise(part);
}

/** The whole checkpoint. The same input gives the same text, which `measure` never puts over `budget`. */
export function* renderCheckpoint(input: CheckpointInput): Steps<string> {
  const { digest, pins, tail, budget, measure } = input;
  const write = writersOf(input);
  const said = { words: markChanged(digest.words, input.lifted), pins, tail, measure };
  const demand = yield* wordsDemand(said);
  const wanted = {
    summary: write.summary(budget),
    extracts: write.extracts(0.4 * budget),
    kept: write.kept(budget),
    proposals: write.proposals(0.4 * budget),
    replies: write.replies(0.12 * budget),
    work: write.work(budget),
  };
  const needs = {
    ...(Object.fromEntries(Object.entries(wanted).map(([part, text]) => [part, measure(text)])) as Record<
      Part,
      number
    >),
    words: Math.min(demand.all, demand.typed + PASTE_SHARE * budget),
  };

  function* writeParts(room: number): Steps<{ parts: string[]; omitted: string }> {
    yield;
    const shares = new Shares(room, needs);
    shareOut(shares, input, demand);
    const part = (name: keyof typeof wanted): string =>
      shares.of(name) >= needs[name] ? wanted[name] : write[name](shares.of(name));
    const allKept = pins.filter((pin) => pin.kept);
    const kept = renderKept(allKept, { budget: shares.of("kept"), measure });
    const before = [part("summary"), part("extracts"), kept.text];
    const after = [part("proposals"), part("replies"), part("work")];
    const left = [...before, ...after].reduce((rest, text) => rest - measure(text), room);
    const shownPins = [...pins.filter((pin) => !pin.kept), ...kept.shown];
    const words = yield* renderWords({ ...said, pins: shownPins, budget: Math.floor(Math.min(left, needs.words)) });
    const missing = allKept.length - kept.shown.length;
    const keptOut = missing > 0 && `${formatCount(missing)} more of the user's statements still hold, and didn't fit.`;
    return { parts: [...before, words.text, ...after], omitted: [keptOut, words.omitted].filter(Boolean).join(" ") };
  }

  const opening = writeOpening(digest.through, budget);
  const pointer = (omitted?: string): string => writePointer({ ...input, through: digest.through, omitted });
  // Parts measured one by one needn't add up to the whole, and the pointer depends on what they leave out.
  let room = budget - measure(`${opening}\n\n${pointer()}`) - Math.min(30, 6 + budget / 100);
  for (let attempt = 0; room > 0; attempt++) {
    const { parts, omitted } = yield* writeParts(room);
    const text = [opening, ...parts, pointer(omitted)].filter(Boolean).join("\n\n").toWellFormed();
    const excess = measure(text) - budget;
    if (excess <= 0) return text;
    room -= excess + 2 ** attempt;
  }
  return [`${opening}\n\n${pointer()}`, opening].find((text) => measure(text) <= budget) ?? "";
}
