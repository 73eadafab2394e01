import { retainedOf } from "../../compact/standing.ts";
import { voidThinking } from "../../compact/thinking.ts";
import { type Codec, readMessage } from "../../conversation/codec.ts";
import { type Checkpoint, NO_BOUNDARY } from "../../conversation/entry.ts";
import type { Message } from "../../conversation/message.ts";
import { holdsProviderSummary, viewOf } from "../../conversation/view.ts";
import { codecFor } from "../../formats/codecs.ts";
import { type Compaction, checkpointEntry, entry, lastEntry, readEntries, shapeOf } from "../../log/entries.ts";
import type { NewEntry, SessionRecord, Store } from "../../store/store.ts";
import { familyFor } from "../../tokens/family.ts";
import type { Gauge } from "../../tokens/gauge.ts";
import { LogSizes } from "../../tokens/log-sizes.ts";
import type { CompactionItem, MessageItem, Transcript } from "../../transcripts/transcript.ts";
import { inheritedCheckpoint } from "../inherited.ts";

/** More than a log records at one place. */
const RECENT_CHECKPOINTS = 16;

/** A compaction of the log's own, with its sizes. */
interface Recorded {
  readonly checkpoint: Checkpoint;
  readonly retained: readonly Message[];
  readonly gauge: Gauge;
}

/** Follows a log from its first message, and keeps just enough to make a checkpoint of each compaction in it. */
export class RecordedCompactions {
  readonly #codec: Codec;
  readonly #model: string | undefined;
  readonly #sizes: LogSizes;
  #count = 0;
  /** The messages that may stay in view behind a checkpoint. */
  readonly #retainable: Message[] = [];
  /** The last user message, and the last message after it. */
  #turn: Message[] = [];

  constructor({ format, model }: Pick<Transcript, "format" | "model">) {
    this.#codec = codecFor(format);
    this.#sizes = new LogSizes(familyFor(model, format));
    this.#model = model;
  }

  see({ raw, envelope }: MessageItem): void {
    const message = readMessage(this.#codec, ++this.#count, raw, envelope);
    this.#sizes.add(message);
    if (message.role === "system" || holdsProviderSummary(message)) this.#retainable.push(message);
    this.#turn = message.role === "user" ? [message] : [...this.#turn.slice(0, 1), message];
  }

  /** Takes a compaction in. Its size afterwards is what the `next` messages' usage shows, if they have any. */
  compact(item: CompactionItem, next: readonly MessageItem[]): Recorded | undefined {
    if (item.through === 0) return undefined;
    const codec = this.#codec;
    const inherited = inheritedCheckpoint(item);
    const retained = retainedOf(this.#retainable.filter(({ seq }) => seq <= item.through));
    const tokensBefore = inherited.tokensBefore || this.#sizes.size().tokens;
    const head = viewOf({ codec, boundary: NO_BOUNDARY, checkpoint: inherited, retained, messages: [] });
    this.#sizes.compact(head, item.through, item.tokensBefore);
    const { tokens, gauge } = this.#sizes.size(next.map(({ raw, envelope }) => readMessage(codec, 0, raw, envelope)));
    const createdAt = inherited.createdAt || Date.now();
    return { checkpoint: { ...inherited, tokensBefore, tokensAfter: tokens, createdAt }, retained, gauge };
  }

  /** The entry that puts it in force in a session that ends with the messages seen, unless the session has it. */
  async entryFor(store: Store, { head }: SessionRecord, recorded: Recorded): Promise<NewEntry | undefined> {
    const { checkpoint, retained, gauge } = recorded;
    const recent = await readEntries(store, head, { kinds: ["checkpoint"], last: RECENT_CHECKPOINTS });
    const isSame = ({ checkpoint: { text, through } }: Compaction): boolean =>
      through === checkpoint.through && text === checkpoint.text;
    if (recent.some(({ data }) => isSame(data))) return undefined;

    const before = shapeOf(await lastEntry(store, head, "checkpoint", "boundary"));
    const earlier = await checkpointEntry(store, head, before.checkpoint);
    const boundary = { ...NO_BOUNDARY, retained: retained.map(({ seq }) => seq), recall: before.boundary.recall };
    const compaction: Compaction = {
      number: (recent.at(-1)?.data.number ?? 0) + 1,
      count: (earlier?.data.count ?? 0) + 1,
      removed: (earlier?.data.removed ?? 0) + Math.max(checkpoint.tokensBefore - checkpoint.tokensAfter, 0),
      checkpoint,
      gauge,
      boundary: voidThinking({ codec: this.#codec, boundary, retained, messages: this.#turn }, this.#model).boundary,
      before,
    };
    return { ...entry("checkpoint", compaction), createdAt: compaction.checkpoint.createdAt };
  }
}
