import { type Digest, EMPTY_DIGEST, updateDigest } from "../../checkpoint/digest.ts";
import { readCheckpoint } from "../../checkpoint/parse.ts";
import { retainedOf, toolLoads } from "../../compact/standing.ts";
import type { Codec } from "../../conversation/codec.ts";
import { type Checkpoint, NO_BOUNDARY } from "../../conversation/entry.ts";
import type { Message } from "../../conversation/message.ts";
import { findUnits, unfinishedSteps } from "../../conversation/units.ts";
import { type Context, viewOf } from "../../conversation/view.ts";
import { codecFor } from "../../formats/codecs.ts";
import { pastStanding } from "../../harnesses/standing.ts";
import { readNumbered } from "../../log/messages.ts";
import { lastLogged } from "../../request/request.ts";
import { estimateJson, estimateMessage } from "../../tokens/estimate.ts";
import { type Family, familyFor } from "../../tokens/family.ts";
import type { Gauge } from "../../tokens/gauge.ts";
import { LogSizes } from "../../tokens/log-sizes.ts";
import type { CompactionItem, Transcript, TranscriptItem } from "../../transcripts/transcript.ts";
import { inheritedCheckpoint } from "../inherited.ts";

/** Which originals have to stay in memory. */
export interface Holding {
  /** Those that no narrative covers, for a model to read. */
  readonly untold: boolean;
  /** The most tokens that the compaction will leave in view. Without it, all that is in view is held. */
  readonly tail?: number;
}

export interface Read {
  readonly context: Context;
  readonly originals: readonly Message[];
  /** Of the messages that have left the context, if any have. */
  readonly digest?: Digest;
  /** The last message before a recorded compaction. */
  readonly staleThrough: number;
  /** What usage has taught: up to there, or to the end if anything is `unheld`. */
  readonly gauge?: Gauge;
  readonly window?: number;
  readonly unheld: number;
}

/** Beside the tail, which may be several times its estimate. Twice this is more than any window holds. */
const HELD_TOKENS = 500_000;
const TAIL_MARGIN = 4;

/**
 * Reads a conversation in bounded memory. Originals are digested and let go once they lie behind a recorded
 * compaction, or so far back that the coming one must cover them.
 */
export class InputReader {
  readonly #codec: Codec;
  readonly #family: Family;
  readonly #sizes: LogSizes;
  readonly #holding: Holding;
  #originals: Message[] = [];
  #retained: Message[] = [];
  #checkpoint: Checkpoint | undefined;
  #digest = EMPTY_DIGEST;
  #window: number | undefined;
  #count = 0;
  #staleThrough = 0;
  #sizedThrough = 0;
  /** Estimated tokens since anything was last let go, and of what is in view but was. */
  #added = 0;
  #unheld = 0;

  constructor({ format, model, request }: Pick<Transcript, "format" | "model" | "request">, holding: Holding) {
    this.#codec = codecFor(format);
    this.#family = familyFor(model, format);
    const fixed = estimateJson(request?.system, this.#family) + estimateJson(request?.tools, this.#family);
    this.#sizes = new LogSizes(this.#family, fixed);
    this.#holding = holding;
  }

  add(item: TranscriptItem): void {
    if (item.type === "compaction") {
      this.#compact(item);
      return;
    }
    const message = readNumbered(this.#codec, item, ++this.#count);
    this.#originals.push(message);
    const { untold, tail } = this.#holding;
    if (untold || tail === undefined) return;
    this.#added += estimateMessage(message, this.#family);
    const held = HELD_TOKENS + TAIL_MARGIN * tail;
    if (this.#added > 2 * held) this.#letGo(held);
  }

  finish(): Read {
    const isPartial = this.#checkpoint !== undefined || this.#unheld > 0;
    if (this.#unheld > 0) this.#measure();
    const messages = this.#originals.filter(({ seq }) => seq > this.#digest.through);
    return {
      context: this.#contextOf(messages),
      originals: this.#originals,
      digest: isPartial ? this.#digest : undefined,
      staleThrough: this.#staleThrough,
      gauge: isPartial ? this.#sizes.size().gauge : undefined,
      window: this.#loggedWindow(),
      unheld: this.#unheld,
    };
  }

  #compact(item: CompactionItem): void {
    const through = Math.max(item.through, this.#digest.through);
    const covered = this.#cover(through);
    this.#checkpoint = inheritedCheckpoint({ ...item, through });
    this.#retained = retainedOf([...this.#retained, ...covered]);
    this.#sizes.compact(viewOf(this.#contextOf([])), through, item.tokensBefore);
    const told = this.#holding.untold ? Math.min(this.#checkpoint.narrative?.through ?? 0, through) : through;
    this.#originals = this.#originals.filter(({ seq }) => seq > told);
    this.#staleThrough = this.#count;
    this.#added = 0;
    this.#unheld = 0;
  }

  /** Keeps the last `held` tokens, in whole units, and the earlier steps that a compaction may leave in view. */
  #letGo(held: number): void {
    const originals = this.#originals;
    this.#added = held;
    // What follows a checkpoint of our own is numbered anew, once all is read.
    if (this.#digest.through === 0 && readCheckpoint(pastStanding(originals).next)) return;
    let tokens = 0;
    const reach = originals.findLastIndex((message) => {
      tokens += estimateMessage(message, this.#family);
      return tokens >= held;
    });
    const start = findUnits(originals, false).starts.findLast((index) => index <= reach) ?? 0;
    const last = originals[start - 1];
    if (!last) return;
    const before = [...this.#retained, ...this.#cover(last.seq)];
    const staying = new Set([...retainedOf(before), ...toolLoads(before).flat(), ...unfinishedSteps(before)]);
    for (const message of before) if (!staying.has(message)) this.#unheld += estimateMessage(message, this.#family);
    this.#retained = before.filter((message) => staying.has(message));
    this.#originals = originals.slice(start);
  }

  /** Takes from the originals all that is needed of those up to `through`, and returns the newly covered. */
  #cover(through: number): Message[] {
    const covered = this.#originals.filter(({ seq }) => seq > this.#digest.through && seq <= through);
    this.#digest = updateDigest(this.#digest, covered);
    this.#window = this.#loggedWindow();
    this.#measure();
    return covered;
  }

  #measure(): void {
    for (const message of this.#originals) if (message.seq > this.#sizedThrough) this.#sizes.add(message);
    this.#sizedThrough = this.#count;
  }

  #loggedWindow(): number | undefined {
    const logged = lastLogged(this.#originals);
    return logged ? logged.window : this.#window;
  }

  #contextOf(messages: readonly Message[]): Context {
    return {
      codec: this.#codec,
      boundary: NO_BOUNDARY,
      checkpoint: this.#checkpoint,
      retained: this.#retained,
      messages,
    };
  }
}
