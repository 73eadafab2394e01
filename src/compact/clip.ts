import type { Clip } from "../conversation/entry.ts";
import { flatText } from "../conversation/flat-text.ts";
import { hasMedia } from "../conversation/message.ts";
import { type Context, leadingSystem } from "../conversation/view.ts";
import type { Budget } from "../request/budget.ts";
import { sizeAfter } from "../request/size.ts";

/** Below this, a text says too little to be worth its place, so attachments go first. */
const LEAST_USEFUL = 1_000;

function withClips(context: Context, added: readonly Clip[]): Context {
  const bySeq = new Map(context.boundary.clips.map((clip) => [clip.seq, clip]));
  for (const clip of added) {
    const earlier = bySeq.get(clip.seq);
    const keep = Math.min(clip.keep, earlier?.keep ?? clip.keep);
    bySeq.set(clip.seq, { seq: clip.seq, keep, ...((clip.dropMedia || earlier?.dropMedia) && { dropMedia: true }) });
  }
  return { ...context, boundary: { ...context.boundary, clips: [...bySeq.values()] } };
}

/** Leaves out every attachment before message `from`, for a request that is too large in bytes. */
export function dropMediaBefore(context: Context, from: number): Context {
  const old = [...context.retained, ...context.messages].filter((message) => message.seq < from && hasMedia(message));
  return withClips(
    context,
    old.map(({ seq }) => ({ seq, keep: Number.MAX_SAFE_INTEGER, dropMedia: true })),
  );
}

/**
 * Clips the messages from `from` on until the view is within `target`. All texts share one length limit, the highest
 * that fits, so only the oversized ones change. The result is over `target` if even the lowest limit is.
 */
export function clipToFit(context: Context, budget: Budget, target: number, from = 0): Context {
  const system = context.checkpoint ? 0 : leadingSystem(context.messages).length;
  const candidates = context.messages
    .slice(system)
    .filter((message) => message.seq >= from)
    .map((message) => ({ seq: message.seq, length: flatText(message).length, media: hasMedia(message) }));

  const attempt = (keep: number, dropMedia: boolean): Context =>
    withClips(
      context,
      candidates
        .filter(({ length, media }) => length > keep || (dropMedia && media))
        .map(({ seq, media }) => ({ seq, keep, dropMedia: dropMedia && media })),
    );
  const fits = (clipped: Context): boolean => sizeAfter(budget, clipped) <= target;

  const dropMedia = !fits(attempt(LEAST_USEFUL, false));
  let low = 0;
  // No text packs more than a few dozen characters into a token, which bounds the search for a huge message.
  let high = Math.min(
    target * 32,
    candidates.reduce((longest, { length }) => Math.max(longest, length), 0),
  );
  while (high - low > Math.max(16, low / 50)) {
    const middle = Math.floor((low + high) / 2);
    if (fits(attempt(middle, dropMedia))) low = middle;
    else high = middle;
  }
  return attempt(fits(attempt(high, dropMedia)) ? high : low, dropMedia);
}

/** What a clipped view may fill of the room under the threshold, so that the work can go on for a while. */
const CLIPPED_SHARE = 0.85;

export function clipTarget({ base, threshold }: Budget): number {
  return Math.floor(base + (threshold - base) * CLIPPED_SHARE);
}
