import { type Message, proseOf } from "../conversation/message.ts";
import { redact } from "../secrets/redact.ts";
import { endsOf, oneLine } from "./excerpt.ts";
import { largestFitting, type Room } from "./fit.ts";
import { withoutIdentifiers } from "./identifiers.ts";
import { type Line, writeLine, writeList } from "./sections.ts";

const MOST_REPLIES = 12;
/** Both ends are kept, since a reply tends to close on the question that the user answers next. */
const LONGEST_REPLY = 600;

/** OpenClaw's replies that are never shown, and its marks for how to deliver one. */
const DELIVERY_MARKS =
  /^\s*(?:HEARTBEAT_OK|NO_REPLY|ANNOUNCE_SKIP|REPLY_SKIP)\s*$|\[\[(?:reply_to|audio_as_voice)[^\]\n]{0,80}\]\] ?/g;

/** What the user gets to see of a reply. */
export const shownProse = (reply: Message): string => proseOf(reply).replace(DELIVERY_MARKS, "");

/** Holds the last thing that the assistant said in each of the latest turns. `asked` is where the open turn began. */
export function withReply(replies: readonly Line[], { seq, text }: Line, asked: number): readonly Line[] {
  const earlier = replies.filter((reply) => reply.seq < asked).slice(1 - MOST_REPLIES);
  return [...earlier, { seq, text: endsOf(oneLine(redact(endsOf(text, 10 * LONGEST_REPLY))), LONGEST_REPLY) }];
}

/** As many of the newest replies as fit. */
export function writeReplies(replies: readonly Line[], identifiers: boolean, room: Room): string {
  const entries = replies.map(({ seq, text }) =>
    writeLine({ seq, text: identifiers ? text : withoutIdentifiers(text) }),
  );
  const write = (count: number): string =>
    writeList("## The assistant's last replies", entries.slice(-count)).join("\n");
  return largestFitting(entries.length, write, room);
}
