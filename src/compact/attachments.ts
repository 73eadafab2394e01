import { withMessage } from "../checkpoint/requests.ts";
import { openAmong, type Words } from "../checkpoint/words/words.ts";
import { hasAttachments, type Message } from "../conversation/message.ts";
import { costOf } from "../request/size.ts";
import type { Plan } from "./plan.ts";

/** Of the room under the threshold. With more, the next compaction would follow at once. */
const ATTACHED_SHARE = 0.15;

/**
 * The open requests behind a cut that stay in view whole, since no text can stand for their images and files. None
 * does after a refusal, which may have been for their bytes, or for a host that takes nothing but text.
 */
export function openAttachments({ state: { context }, budget, trigger, through }: Plan, words: Words): Message[] {
  if (trigger === "overflow" || budget.characters) return [];
  const tail = context.messages.filter(({ seq }) => seq > through);
  const open = openAmong(words.messages, tail.reduce(withMessage, words.requests)).filter(({ files }) => files?.length);
  // One that stayed before has a new number if the context was read back from a file.
  const leaving = context.messages.filter(({ seq }) => seq <= through && open.some((said) => said.seq === seq));
  const stayed = open.length > leaving.length ? context.retained : [];
  const dropped = new Set(context.boundary.clips.filter(({ dropMedia }) => dropMedia).map(({ seq }) => seq));
  let room = ATTACHED_SHARE * (budget.threshold - budget.base);
  const kept: Message[] = [];
  for (const message of [...stayed, ...leaving].toReversed()) {
    if (!hasAttachments(message) || dropped.has(message.seq)) continue;
    const cost = costOf(budget, [message]);
    if (cost > room) continue;
    room -= cost;
    kept.unshift(message);
  }
  return kept;
}
