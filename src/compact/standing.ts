import { largestFitting } from "../checkpoint/fit.ts";
import type { Clip } from "../conversation/entry.ts";
import { type Message, partsOf, proseOf } from "../conversation/message.ts";
import { sliceText } from "../conversation/text.ts";
import { findUnits, splitUnits } from "../conversation/units.ts";
import { holdsProviderSummary, systemPrompt, viewMessages } from "../conversation/view.ts";
import { type StandingBlock, writeBlock, writeStanding } from "../harnesses/standing-text.ts";
import { costOf, textCost } from "../request/size.ts";
import type { Plan } from "./plan.ts";

/** What stays in view of the messages that a checkpoint covers. */
export interface KeptStanding {
  readonly retained: Message[];
  readonly clips: Clip[];
  /** The message that holds the blocks, and says what was left out. */
  readonly text?: string;
}

/** Blocks by which a provider knows that a deferred tool has been loaded. */
const TOOL_LOADS = new Set(["tool_reference", "tool_search_output", "tool_search_tool_result"]);
/** Characters that each text keeps in a step that stays only for the tools that it loaded. */
const BESIDE_TOOLS = 200;
/** With more kinds of system message than this, an app is using them for passing context. */
const MOST_KINDS = 12;
/** Tokens for the message's opening and notes, and the least of a text that is worth keeping. */
const FRAME = 120;
const LEAST_PART = 100;
const MOST_NAMED = 6;
/** When room is short, the earlier of these is kept first. */
const URGENCY = ["task", "mode", "rules", "context", "environment", "skill"];

/** The distinct system messages after the system prompt, newest first. */
function laterSystem(covered: readonly Message[]): Message[] {
  const opening = systemPrompt(covered);
  const contentOf = ({ parts }: Message): string => JSON.stringify(parts);
  const seen = new Set(opening.map(contentOf));
  return covered
    .slice(opening.length)
    .toReversed()
    .filter((message) => message.role === "system")
    .filter((message) => !seen.has(contentOf(message)) && seen.add(contentOf(message)));
}

/** The opening system prompt, the system messages after it that `stays` allows, and the provider's own last summary. */
export function retainedOf(covered: readonly Message[], stays: (later: Message) => boolean = () => true): Message[] {
  const summary = covered.findLast(holdsProviderSummary);
  const standsAlone = summary && partsOf(summary, "call").length === 0;
  return [...systemPrompt(covered), ...laterSystem(covered).filter(stays).reverse(), ...(standsAlone ? [summary] : [])];
}

/** The first message and the latest of each kind are standing. One that opens as a later one does may be its old version. */
function splitSystem(newestFirst: readonly Message[]): { current: Message[]; older: Message[] } {
  const kindOf = (message: Message): string =>
    proseOf(message)
      .slice(0, 200)
      .replace(/<[^<>]*>|[\d\s]/g, "")
      .slice(0, 30);
  const latest = new Map(newestFirst.toReversed().map((message) => [kindOf(message), message]));
  const kinds = newestFirst.filter((message) => latest.get(kindOf(message)) === message).slice(0, MOST_KINDS);
  const current = [...new Set([...kinds, ...newestFirst.slice(-1)])];
  return { current, older: newestFirst.filter((message) => !current.includes(message)) };
}

/** The whole steps in which tools were loaded, since a provider takes such a block only beside its call. */
export function toolLoads(covered: readonly Message[]): Message[][] {
  const loadsTools = ({ parts }: Message): boolean =>
    parts.some((part) => part.type === "opaque" && TOOL_LOADS.has(part.kind));
  if (!covered.some(loadsTools)) return [];
  return splitUnits(covered)
    .filter((unit) => unit.some(loadsTools) && !unit.some(holdsProviderSummary))
    .filter((unit) => findUnits(unit, false).soundFrom === 0 && !findUnits(unit, false).pending);
}

function urgencyOf({ name }: StandingBlock): number {
  const rank = URGENCY.indexOf(name.split(" ")[0] ?? "");
  return rank < 0 ? URGENCY.length : rank;
}

function notesOn(leftOut: readonly string[], hasTools: boolean, recall: boolean): string[] {
  const more = leftOut.length > MOST_NAMED ? `, and ${leftOut.length - MOST_NAMED} more` : "";
  const remedy = recall ? "The recall tools have the originals." : "Read it again where you need it.";
  const missing = `Left out for lack of room: ${leftOut.slice(0, MOST_NAMED).join(", ")}${more}. ${remedy}`;
  return [...(leftOut.length > 0 ? [missing] : []), ...(hasTools ? ["The calls that follow loaded tools."] : [])];
}

/**
 * Chooses the standing context behind a cut. All of it stays whole unless it is over `budget.standing`. Then what fits
 * whole comes first, the rest keeps its start while there is room, and the model is told.
 */
export function keepStanding(
  { state, request, budget, through }: Plan,
  all: readonly StandingBlock[],
  attached: readonly Message[],
): KeptStanding {
  const { context } = state;
  const covered = [...context.retained, ...context.messages.filter(({ seq }) => seq <= through)];
  const { current, older } = splitSystem(laterSystem(covered));
  const leftOut: string[] = [];
  let room = budget.standing - FRAME;
  const takes = (tokens: number): boolean => {
    if (tokens > room) return false;
    room -= tokens;
    return true;
  };
  const clippedCost = (messages: readonly Message[], keep: number): number => {
    const clips = messages.map(({ seq }) => ({ seq, keep, dropMedia: true }));
    return costOf(budget, viewMessages(context.codec, { ...context.boundary, clips }, messages));
  };

  const ranked = all.toSorted((a, b) => urgencyOf(a) - urgencyOf(b) || b.seq - a.seq);
  const blocks = new Map(ranked.filter((block) => takes(textCost(budget, writeBlock(block)))).map((b) => [b, b]));
  const system = new Set(current.filter((message) => takes(costOf(budget, [message]))));
  const loads = toolLoads(covered);
  const tools = loads.toReversed().filter((unit) => takes(clippedCost(unit, BESIDE_TOOLS)));
  const clips: Clip[] = tools.flat().map(({ seq }) => ({ seq, keep: BESIDE_TOOLS, dropMedia: true }));
  if (tools.length < loads.length) leftOut.push("tools that were loaded earlier");

  for (const block of ranked.filter((whole) => !blocks.has(whole))) {
    const within = {
      budget: room - textCost(budget, writeBlock({ ...block, text: "" })),
      measure: (text: string) => textCost(budget, text),
    };
    const start = (length: number): string => `${sliceText(block.text, 0, length)}\n[The rest was left out.]`;
    const text = within.budget < LEAST_PART ? "" : largestFitting(block.text.length, start, within);
    if (text) blocks.set(block, { ...block, text });
    if (text) room = 0;
    leftOut.push(`${text ? "the end of " : ""}${block.name} (message ${block.seq})`);
  }
  for (const message of current.filter((whole) => !system.has(whole))) {
    const keep = Math.floor((0.9 * proseOf(message).length * (room - LEAST_PART)) / costOf(budget, [message]));
    const staysInPart = keep > 0 && takes(clippedCost([message], keep));
    if (staysInPart) system.add(message);
    if (staysInPart) clips.push({ seq: message.seq, keep });
    leftOut.push(`${staysInPart ? "part of " : ""}system message ${message.seq}`);
  }
  room = Math.min(room, budget.checkpoint / 2);
  for (const message of older) {
    if (takes(costOf(budget, [message]))) system.add(message);
    else leftOut.push(`system message ${message.seq}`);
  }

  const kept = all.flatMap((block) => blocks.get(block) ?? []);
  const notes = notesOn(leftOut, tools.length > 0, Boolean(request.recall));
  if (attached.length > 0) notes.push("An open request follows, repeated for its attachments.");
  return {
    retained: [...retainedOf(covered, (message) => system.has(message)), ...tools.toReversed().flat(), ...attached],
    clips,
    text: kept.length + notes.length > 0 ? writeStanding(kept, notes) : undefined,
  };
}
