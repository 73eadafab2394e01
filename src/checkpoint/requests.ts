import { type Message, partsOf, proseOf } from "../conversation/message.ts";
import { isObservation, typedText } from "../harnesses/typed.ts";
import { shownProse } from "./replies.ts";

/** A message that the assistant owes a closing reply. */
interface Request {
  readonly seq: number;
  /** How often the assistant has called tools for it. */
  readonly steps?: number;
  readonly isQuestion?: boolean;
  /** A harness sent it. */
  readonly isNotice?: boolean;
}

/** The requests that wait, oldest first. One that a later message interrupts waits until the work is taken up again. */
export interface Requests {
  readonly open: readonly Request[];
  /** What was open before the last reply. Some formats send a remark apart from the calls that go with it. */
  readonly closed: readonly Request[];
}

export const NO_REQUESTS: Requests = { open: [], closed: [] };

const MOST_OPEN = 4;
/** People ask for work in the form of a question too, and that shows in how much it takes. */
const MOST_ASIDE_STEPS = 3;

export const isQuestion = (text: string): boolean => /[?？؟]\W{0,4}$/.test(text.slice(-8).trimEnd());

/** Its answer finishes no other work. */
const isAside = (request: Request | undefined): boolean =>
  Boolean(request?.isQuestion) && (request?.steps ?? 0) <= MOST_ASIDE_STEPS;

/** Whether the user wrote in this message, or only sent a file. */
export function isRequest(message: Message): boolean {
  const isFileAlone = message.parts.length > 0 && message.parts.every(({ type }) => type === "media");
  return typedText(message) !== "" || (message.role === "user" && !message.injected && isFileAlone);
}

function afterWork({ open, closed }: Requests): Requests {
  const resumesEarlier = open.length > 0 && isAside(closed.at(-1));
  const waiting = closed.length === 0 || resumesEarlier ? open : closed;
  const last = waiting.findLast(({ isNotice }) => !isNotice);
  const steps = (last?.steps ?? 0) + 1;
  return { open: waiting.map((request) => (request === last ? { ...request, steps } : request)), closed: [] };
}

/** A reply closes the latest request, and those that it interrupted only if it ends work that was more than an aside. */
function afterReply({ open }: Requests, isSilent: boolean): Requests {
  const asked = isSilent ? open : open.filter(({ isNotice }) => !isNotice);
  const last = asked.at(-1);
  const endsWork = last?.steps && !isAside(last) && !isSilent;
  return { open: endsWork ? [] : asked.slice(0, -1).filter(({ steps }) => steps), closed: open };
}

export function withMessage(requests: Requests, message: Message): Requests {
  const { seq, role } = message;
  if (message.unsent) return requests;
  if (partsOf(message, "call").length > 0 || isObservation(message)) return afterWork(requests);
  const isAsked = isRequest(message);
  const hasProse = proseOf(message).trim() !== "";
  if (isAsked || (role === "user" && hasProse)) {
    const request = isAsked ? { seq, isQuestion: isQuestion(typedText(message)) } : { seq, isNotice: true };
    const open = [...requests.open.filter(({ isNotice }) => !isNotice), request];
    return { open: open.filter((_, at) => at === 0 || at > open.length - MOST_OPEN), closed: [] };
  }
  if (role !== "assistant" || !hasProse || requests.closed.length > 0) return requests;
  return afterReply(requests, shownProse(message) === "");
}
