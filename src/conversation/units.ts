import { type CallPart, type Message, partsOf, type ResultPart } from "./message.ts";

/**
 * Where a list of messages may be cut. A unit is a reply with its reasoning, its calls and all their results, or any
 * other single message. An index names the first message that stays.
 */
export interface Units {
  /** The index at which each unit starts, ascending. */
  readonly starts: readonly number[];
  /** The last unit still waits for a result, so it can't leave the view. */
  readonly pending: boolean;
  /** Before this index lies a call or a result without its partner, which an API would refuse. */
  readonly soundFrom: number;
}

/** Brings the ids of the calls whose last result is still to come, in some later turn, up to date with a message. */
function trackRunning(running: Set<string>, { parts }: Message): void {
  for (const part of parts) {
    if (part.type === "call" && part.async) running.add(part.id);
    if (part.type === "result" && part.running) running.add(part.callId);
    else if (part.type === "result") running.delete(part.callId);
  }
}

/**
 * Pairs by position and not by id alone, since some providers reuse call ids. `ahead` is what the view holds before
 * `messages`, whose calls may be answered late.
 */
export function findUnits(
  messages: readonly Message[],
  closesAbandonedCalls: boolean,
  ahead: readonly Message[] = [],
): Units {
  const running = new Set<string>();
  for (const message of ahead) trackRunning(running, message);
  const starts: number[] = [];
  let open: string[] = [];
  let lastBroken = -1;
  let previous: Message | undefined;

  for (const [index, message] of messages.entries()) {
    if (message.role === "foreign") continue;
    const { role, parts, unsent } = message;
    const sameReply = role === "assistant" && previous?.role === "assistant" && !previous.unsent;
    if (!sameReply && (!previous || !parts.some(({ type }) => type === "result"))) {
      if (open.length > 0 && !closesAbandonedCalls) lastBroken = index - 1;
      open = [];
      starts.push(index);
    }
    for (const part of parts) if (part.type === "call" && !part.async && !unsent) open.push(part.id);
    for (const part of parts) {
      if (part.type !== "result") continue;
      const call = open.indexOf(part.callId);
      if (call >= 0) open.splice(call, 1);
      else if (!running.has(part.callId)) lastBroken = index;
    }
    trackRunning(running, message);
    previous = message;
  }

  const soundFrom = starts.find((start) => start > lastBroken) ?? messages.length;
  return { starts, pending: open.length > 0 && soundFrom < messages.length, soundFrom };
}

/** The messages, unit by unit. */
export function splitUnits(messages: readonly Message[]): Message[][] {
  const { starts } = findUnits(messages, false);
  return starts.map((start, index) => messages.slice(start, starts[index + 1]));
}

const callIdsIn = (unit: readonly Message[]): string[] =>
  unit
    .flatMap(({ parts }) => parts)
    .flatMap((part) => (part.type === "call" ? part.id : part.type === "result" ? part.callId : []));

/**
 * The units that have to stay in view because a call in them is still running. With them stay the units that share a
 * call with them, so that no late result is left without its call, and no finished call without its end.
 */
export function unfinishedSteps(messages: readonly Message[]): Message[] {
  const wanted = new Set<string>();
  for (const message of messages) trackRunning(wanted, message);
  if (wanted.size === 0) return [];
  const units = splitUnits(messages);
  const unitsOf = new Map<string, Message[][]>();
  for (const unit of units) {
    for (const id of callIdsIn(unit)) unitsOf.set(id, [...(unitsOf.get(id) ?? []), unit]);
  }
  const kept = new Set<Message[]>();
  // A set's iterator also visits what is added on the way.
  for (const id of wanted) {
    for (const unit of withoutProgress(unitsOf.get(id) ?? [])) {
      kept.add(unit);
      for (const linked of callIdsIn(unit)) wanted.add(linked);
    }
  }
  return units.filter((unit) => kept.has(unit)).flat();
}

/** Of the units that name one call, the first holds the call and the last its latest result. */
const withoutProgress = (units: readonly Message[][]): Message[][] => [...units.slice(0, 1), ...units.slice(-1)];

/** The call that each result answers. Calls that share an id, as all of Ollama's do, are answered in order. */
export function callsByResult(messages: readonly Message[]): Map<ResultPart, CallPart> {
  const answered = new Map<ResultPart, CallPart>();
  const open = new Map<string, CallPart[]>();
  for (const message of messages) {
    const calls = partsOf(message, "call");
    for (const { id } of calls) open.set(id, []);
    for (const call of calls) open.get(call.id)?.push(call);
    for (const result of partsOf(message, "result")) {
      const waiting = open.get(result.callId) ?? [];
      const call = waiting.length > 1 ? waiting.shift() : waiting[0];
      if (call) answered.set(result, call);
    }
  }
  return answered;
}
