import { dropMediaBefore } from "../compact/clip.ts";
import { voidThinking } from "../compact/thinking.ts";
import type { Boundary } from "../conversation/entry.ts";
import { hasMedia } from "../conversation/message.ts";
import { type Context, lastSeq, viewOf } from "../conversation/view.ts";
import type { State } from "../log/state.ts";
import type { Rejection } from "./failure.ts";
import { outgoing, type View } from "./view.ts";

/** How many compactions a plain view lasts when the provider has never taken the view that it replaces. */
const PLAIN_COMPACTIONS = 4;

const withBoundary = (context: Context, changes: Partial<Boundary>): Context => ({
  ...context,
  boundary: { ...context.boundary, ...changes },
});

/** First the older half of the messages with attachments lose theirs, and then all but the last. */
function withFewerMedia({ state, messages }: View, attempt: number): Context | undefined {
  const withMedia = messages.filter(hasMedia);
  const firstKept = withMedia.at(attempt === 0 ? Math.floor(withMedia.length / 2) : -1);
  return firstKept && withMedia.length > 1 ? dropMediaBefore(state.context, firstKept.seq) : undefined;
}

/** A view that has been answered before, and has only grown since, is unlikely to be what the provider objects to. */
function asPlain({ context, latest, shapeId }: State): Context {
  const wasAnswered = latest.call?.data.standing === shapeId;
  const plain = Math.max(context.boundary.plain ?? 0, wasAnswered ? 1 : PLAIN_COMPACTIONS);
  return withBoundary(context, { plain, stripThrough: lastSeq(context) });
}

/** The changes that may answer a rejection, mildest first. A request that went as its client sent it is the client's. */
function remedies(sent: View, { about }: Rejection, attempt: number): (Context | undefined)[] {
  const { context } = sent.state;
  const fewerMedia = about === "media" ? withFewerMedia(sent, attempt) : undefined;
  if (!outgoing(sent).changed) return [fewerMedia];
  return [
    fewerMedia,
    about === "order" ? withBoundary(context, { alternates: true }) : undefined,
    about === "thinking" ? withBoundary(context, { keepsThinking: true }) : undefined,
    asPlain(sent.state),
  ];
}

/** The context to try after a provider rejected a request, or undefined if none would send anything else. */
export function adapt(sent: View, rejection: Rejection, attempt: number): Context | undefined {
  const wire = (context: Context): string => JSON.stringify(viewOf(context).map(({ raw }) => raw));
  const rejected = wire(sent.state.context);
  const changed = remedies(sent, rejection, attempt).find((context) => context && wire(context) !== rejected);
  return changed && voidThinking(changed, sent.request.model);
}
