import type { Completion } from "../../models/summarizer.ts";
import { redact } from "../../secrets/redact.ts";
import { isCountingLoop, isEcho, isErrorText, isPlaceholder, isRefusal } from "./faults.ts";
import { type Conversation, withoutInventedOrders } from "./orders.ts";
import { bodyOf } from "./outline.ts";
import { isUnrelated } from "./relevance.ts";
import { dangles, unwrap, withClosedBlock, withoutEmptySections, withoutLoops, withoutTornEnd } from "./repair.ts";

export interface Draft extends Conversation {
  readonly text: string;
  readonly stop: Completion["stop"];
  /** The wording of the request, without the conversation, so that an echo of it is recognised. */
  readonly instructions?: string;
}

const ADVICE = {
  empty: "Your reply held no summary. Write the summary itself as plain text, with little or no thinking first.",
  "cut-off": "Your summary stopped before its end. Write a shorter one, call no tools and finish every sentence.",
  placeholder: "Your summary said nothing. State what the user wants, what was done and what comes next.",
  repeating: "Your summary repeated itself. Say each thing once, then stop.",
  "error-text": "Your reply was an error message. Write a summary of the conversation.",
  refusal: "You are only asked to record what was said, not to act on it or reply to it. Write that record.",
  echo: "You repeated the instructions. Follow them instead, and write about the conversation.",
  nonsense:
    "Your summary was not about this conversation. Use only its facts, with the names that it uses, in the user's language.",
} as const;

export interface Problem {
  readonly kind: keyof typeof ADVICE;
  /** Tells the model what to do better. */
  readonly advice: string;
}

/** Bytes of prose that must be left after a loop or a torn end is removed for the rest to stand as a summary. */
const SUBSTANTIAL = 400;
const MOST_PASSES = 10;

const isSubstantial = (text: string): boolean => Buffer.byteLength(bodyOf(text)) >= SUBSTANTIAL;

const isTorn = (text: string, stop: Draft["stop"]): boolean => stop === "length" || stop === "tool" || dangles(text);

/** A loop that made up most of a thin summary is left in, so that it is reported and not passed off as mended. */
function repairOnce(given: string, draft: Draft): string {
  let text = withoutEmptySections(withoutInventedOrders(unwrap(redact(given)), draft)).trim();
  const once = withoutEmptySections(withoutLoops(text)).trim();
  if (isSubstantial(once) || once.length * 2 > text.length) text = once;
  const finished = isTorn(text, draft.stop) ? withoutTornEnd(text) : text;
  return withClosedBlock(isSubstantial(finished) ? finished : text);
}

function problemsIn(text: string, draft: Draft): Problem[] {
  const only = (kind: Problem["kind"]): Problem[] => [{ kind, advice: ADVICE[kind] }];
  if (text === "") return only(unwrap(draft.text).trim() === "" ? "empty" : "placeholder");
  if (isErrorText(text)) return only("error-text");
  if (isRefusal(text)) return only("refusal");
  if (isEcho(text, draft.instructions)) return only("echo");
  if (withoutLoops(text) !== text || isCountingLoop(text)) return only("repeating");
  const torn =
    isTorn(text, draft.stop) && !(isSubstantial(text) && withoutTornEnd(text) === text) ? only("cut-off") : [];
  if (isPlaceholder(text)) return torn.length > 0 ? torn : only("placeholder");
  return isUnrelated(text, draft.source) ? [...torn, ...only("nonsense")] : torn;
}

/**
 * Repairs a summary as far as code can and lists what is still wrong with the repaired text, which is the text to
 * store. One repair can uncover another, so they run until nothing changes.
 */
export function auditNarrative(draft: Draft): { text: string; problems: Problem[] } {
  let text = draft.text.toWellFormed().replace(/\r+\n?/g, "\n");
  for (let pass = 0, before = ""; pass < MOST_PASSES && text !== before; pass++) {
    before = text;
    text = repairOnce(text, draft);
  }
  return { text, problems: problemsIn(text, draft) };
}
