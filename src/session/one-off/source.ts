import type { Digest } from "../../checkpoint/digest.ts";
import { readCheckpoint } from "../../checkpoint/parse.ts";
import type { Codec } from "../../conversation/codec.ts";
import { NO_BOUNDARY, type Pin } from "../../conversation/entry.ts";
import { type Message, proseOf } from "../../conversation/message.ts";
import type { Context } from "../../conversation/view.ts";
import { pastStanding } from "../../harnesses/standing.ts";
import { ScratchLog } from "../../log/scratch-log.ts";
import { stateOf } from "../../log/state.ts";
import type { Transcript } from "../../transcripts/transcript.ts";
import { inheritedCheckpoint } from "../inherited.ts";
import { secretsBehind } from "./known-secrets.ts";
import { type Holding, InputReader } from "./reader.ts";

/** What has been read of a conversation that is compacted once, outside any session. */
interface Input {
  readonly context: Context;
  /** The originals after the checkpoint, and those behind it that a model has yet to summarise. */
  readonly originals: readonly Message[];
  /** What is known of the messages behind the checkpoint. */
  readonly digest?: Digest;
  readonly pins: readonly Pin[];
  /** Usage on replies up to this message describes a prompt that a compaction has since replaced. */
  readonly staleThrough: number;
  /** A message's `seq` less its position in the input. */
  readonly offset: number;
}

type Readable = Pick<Transcript, "format" | "items" | "model" | "request">;

/** The output of an earlier compaction opens with its checkpoint, and its numbering goes on from there. */
function afterOwnCheckpoint(codec: Codec, messages: readonly Message[]): Input | undefined {
  const { next: first, standing, carrier } = pastStanding(messages);
  const parsed = readCheckpoint(first);
  if (!first || !parsed) return undefined;
  const { pins, text: summary } = parsed;
  const digest = { ...parsed.digest, standing, secrets: secretsBehind(summary) };
  const offset = digest.through - first.seq;
  const rest = messages.slice(first.seq).map((message) => ({ ...message, seq: message.seq + offset }));
  const checkpoint = inheritedCheckpoint({
    type: "compaction",
    summary,
    through: digest.through,
    timestamp: first.timestamp,
  });
  const context = {
    codec,
    boundary: NO_BOUNDARY,
    checkpoint: { ...checkpoint, standing: carrier && proseOf(carrier) },
    retained: messages.slice(0, first.seq - 1).filter((message) => message !== carrier),
    messages: rest,
  };
  const older = rest.findLast(({ timestamp = 0 }) => timestamp <= (first.timestamp ?? Number.POSITIVE_INFINITY));
  return { context, originals: rest, digest, pins, staleThrough: older?.seq ?? digest.through, offset };
}

interface Opened {
  readonly log: ScratchLog;
  /** A message's `seq` less its position in the input. */
  readonly offset: number;
  /** The window that the log records. */
  readonly window?: number;
  /** The estimated tokens that the conversation has in view, but the log's context doesn't. */
  readonly unheld: number;
}

/** A transcript as a log that the pipeline can compact. */
export async function openInput(transcript: Readable, holding: Holding): Promise<Opened> {
  const reader = new InputReader(transcript, holding);
  for await (const item of transcript.items) reader.add(item);
  const { window, unheld, gauge, ...read } = reader.finish();
  const own = read.digest ? undefined : afterOwnCheckpoint(read.context.codec, read.originals);
  const { context, originals, digest, pins, staleThrough, offset }: Input = own ?? { ...read, pins: [], offset: 0 };
  const nextId = Math.max(0, ...pins.map(({ id }) => id)) + 1;
  const pinned = { id: 0, kind: "pins", atSeq: 0, createdAt: 0, data: { pins, nextId } } as const;
  const state = {
    ...stateOf({ owner: "", id: "" }, context),
    shapedAt: staleThrough,
    counted: { after: unheld > 0 ? Infinity : staleThrough, gauge },
    latest: { pins: pinned },
  };
  return { log: new ScratchLog(state, originals, digest), offset, window, unheld };
}
