import { fieldsOf, stringOf } from "../../formats/fields.ts";
import type { Host, Target } from "./api.ts";

/** Events of a transcript, and where the next read goes on. */
export interface Events {
  readonly events: readonly unknown[];
  /** Missing if the last of them is not simply the end of the conversation. */
  readonly place?: Place;
}

export interface Place {
  readonly cursor: string;
  readonly lastId: unknown;
}

/** The most that OpenClaw gives at once. */
const PAGE = { maxEvents: 10_000, maxBytes: 64 * 2 ** 20 };
/** Any other, such as a reset, a compaction or an edit, changes what the events before it mean. */
const ADDITIONS = ["message", "custom_message", "custom", "model_change", "thinking_level_change"];

function isAddition(event: unknown): boolean {
  const { type, appendMode, appendParentId } = fieldsOf(event);
  return ADDITIONS.includes(stringOf(type)) && appendMode === undefined && appendParentId === undefined;
}

/** Undefined if the transcript is missing or was replaced, or has an event that no page can hold. */
async function readPages(host: Host, target: Target, from?: Place): Promise<Events | undefined> {
  const transcripts = await host.transcripts();
  let events: unknown[] = [];
  for (let cursor = from?.cursor; ; ) {
    const page = await transcripts.readSessionTranscriptRawDelta({ ...target, ...PAGE, cursor });
    if (page.kind !== "page" || page.requiredBytes !== undefined) return undefined;
    events = events.concat(page.events.map(({ event }) => event));
    cursor = page.cursor;
    if (page.hasMore) continue;
    const last = events.at(-1);
    return { events, place: isAddition(last) ? { cursor, lastId: fieldsOf(last).id } : last ? undefined : from };
  }
}

export async function readWhole(host: Host, target: Target): Promise<Events> {
  const paged = await readPages(host, target);
  return paged ?? { events: await (await host.transcripts()).readSessionTranscriptEvents(target) };
}

/** What has come since `place`, provided that it only carries the conversation on. */
export async function readAdded(host: Host, target: Target, place: Place): Promise<Events | undefined> {
  // OpenClaw refuses a cursor that lies past the message whose turn it is. A whole read reports any other failure.
  const added = await readPages(host, target, place).catch(() => undefined);
  const goesOn = added?.events.every((event, index, events) => {
    const previous = index === 0 ? place.lastId : fieldsOf(events[index - 1]).id;
    return isAddition(event) && fieldsOf(event).parentId === previous;
  });
  return goesOn ? added : undefined;
}
