import { type Message, partsOf } from "../conversation/message.ts";
import { typedText } from "../harnesses/typed.ts";
import { redact } from "../secrets/redact.ts";
import { endsOf } from "./excerpt.ts";
import { largestFitting, type Room, wholeOrLargest } from "./fit.ts";
import { withoutIdentifiers } from "./identifiers.ts";
import { readQuotations, writeQuotations } from "./quotations.ts";
import { shownProse } from "./replies.ts";
import { isQuestion } from "./requests.ts";
import type { Line, Section } from "./sections.ts";

/** A plan or a question of the assistant's, and the user's message that makes no sense without it. */
interface Answered extends Line {
  readonly by: number;
  /** The assistant has only talked since, so the list was an explanation and the reply a remark on it. */
  readonly isTalk?: boolean;
}

export interface Proposals {
  readonly answered: readonly Answered[];
  /** The last reply if it is one of those, until the user speaks. */
  readonly pending?: Line;
}

export const NO_PROPOSALS: Proposals = { answered: [] };

const HEADING = "## What the user's short replies answered";
const LEGEND = "The assistant's words. The user's reply says whether they were agreed to.";
const LONGEST_PLAN = 12_000;
const LONGEST_QUESTION = 300;
const LONGEST_ANSWER = 160;
const MOST_PLANS = 2;
const MOST_QUESTIONS = 8;

const count = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

/** Steps in order, or a list that is put up for a decision. */
function isPlan({ text }: { readonly text: string }): boolean {
  const steps = count(text, /^[ \t#*]{0,8}(?:(?:\p{L}{1,12} )?\d{1,2}[.):、]|- \[ \])/gmu);
  return steps >= 3 || (isQuestion(text) && steps + count(text, /^ {0,8}[-*•] /gm) >= 3);
}

function withAnswer(answered: readonly Answered[], reply: Line, by: number): readonly Answered[] {
  const { text } = reply;
  const question = endsOf(text.split(/\n\s*\n/).at(-1) ?? "", LONGEST_QUESTION);
  const all = [...answered, { seq: reply.seq, text: isPlan(reply) ? text : question, by }];
  const plans = all.filter(isPlan).slice(-MOST_PLANS);
  const questions = all.filter((line) => !isPlan(line)).slice(-MOST_QUESTIONS);
  return all.filter((line) => plans.includes(line) || questions.includes(line));
}

/** Notes what the assistant does in the turn that the last answer opened. A call settles it. */
function withConduct(answered: readonly Answered[], message: Message): readonly Answered[] {
  const last = answered.at(-1);
  if (!last || last.isTalk === false || message.role !== "assistant") return answered;
  return answered.with(-1, { ...last, isTalk: partsOf(message, "call").length === 0 && !isQuestion(last.text) });
}

export function withProposal(before: Proposals, message: Message): Proposals {
  const { seq, role } = message;
  const { pending } = before;
  const answered = withConduct(before.answered, message);
  const reply = role === "assistant" ? shownProse(message).trim() : "";
  if (reply && !isPlan({ text: reply }) && !isQuestion(reply)) return { answered };
  if (reply) return { answered, pending: { seq, text: redact(endsOf(reply, LONGEST_PLAN)).toWellFormed() } };
  const typed = typedText(message);
  if (!typed) return { answered, pending };
  const leansOnIt = pending && typed.length <= LONGEST_ANSWER && !isQuestion(typed);
  const acted = answered.filter(({ isTalk }) => !isTalk).map((line) => ({ ...line, isTalk: false }));
  return { answered: leansOnIt ? withAnswer(acted, pending, seq) : acted };
}

/** The latest plan first, whole if it fits, and then the others from the newest. A summary tells of those itself. */
export function renderProposals(
  { answered }: Proposals,
  { told, identifiers }: { readonly told: number; readonly identifiers: boolean },
  room: Room,
): string {
  const acted = answered.filter(({ isTalk }) => !isTalk);
  const plan = acted.findLast(isPlan);
  const others = acted.filter((line) => line !== plan && line.by > told).reverse();
  const ranked = plan ? [plan, ...others] : others;
  const write = (size: number, length = Infinity): string => {
    const shown = ranked.slice(0, size).sort((a, b) => a.by - b.by);
    const quotations = shown.map(({ seq, text, by }) => ({
      seq,
      label: `answered by #${by}`,
      spans: [{ kind: "typed", text: endsOf(identifiers ? text : withoutIdentifiers(text), length) } as const],
    }));
    return [HEADING, LEGEND, writeQuotations(quotations)].join("\n");
  };
  return (
    wholeOrLargest(ranked.length, write, room) ||
    largestFitting(plan?.text.length ?? 0, (length) => write(1, LONGEST_QUESTION + length), room)
  );
}

export function readProposals(sections: readonly Section[]): Proposals {
  const answered = readQuotations(sections.find(({ heading }) => heading === HEADING)).map(
    ({ seq = 0, label = "", spans }) => ({
      seq,
      text: spans[0]?.text ?? "",
      by: Number(label.replace(/\D/g, "")),
      isTalk: false,
    }),
  );
  return { answered };
}
