import type { Digest } from "../checkpoint/digest.ts";
import {
  type Boundary,
  type Checkpoint,
  type Narrative,
  NO_BOUNDARY,
  type PinList,
  type Quote,
  type Spend,
} from "../conversation/entry.ts";
import type { Usage } from "../conversation/message.ts";
import type { EntryFilter, NewEntry, Position, SessionRecord, Store, StoredEntry } from "../store/store.ts";
import type { Gauge } from "../tokens/gauge.ts";

/** What shapes the view at one time. */
export interface Shape {
  readonly boundary: Boundary;
  /** The id of the checkpoint entry in force. */
  readonly checkpoint?: number;
  /** That checkpoint as written again for the pins of a later time. */
  readonly reissue?: Pick<Checkpoint, "text" | "pins">;
  /** The user took a compaction back, so the next one waits until there is no room left. */
  readonly held?: boolean;
  /** Results were trimmed to bridge the time until a draft is ready, so it is adopted as soon as it is. */
  readonly bridged?: boolean;
}

export interface Compaction {
  /** What users call it: 1 for a session's first, never reused. */
  readonly number: number;
  /** How many compactions are in force with this one. */
  readonly count: number;
  /** The tokens that they keep out of the view together. */
  readonly removed: number;
  readonly checkpoint: Checkpoint;
  readonly boundary: Boundary;
  /** What a log's usage had taught by then, in a session with no call of its own. */
  readonly gauge?: Gauge;
  /** What an undo returns to. */
  readonly before: Shape;
  /** It opens a successor, which branches and restores then continue. */
  readonly successor?: boolean;
}

/** A narrative that is ready before it is needed. */
export interface Draft {
  readonly narrative: Narrative;
  readonly quotes?: readonly Quote[];
  readonly notes: readonly string[];
  readonly spend?: Spend;
  /** What its calls took, in all. */
  readonly tokens?: number;
}

/** A compaction that is worked out but not yet in force. */
export interface Proposal {
  readonly checkpoint: Checkpoint;
  readonly boundary: Boundary;
  readonly notes: readonly string[];
  /** The words that it keeps, which join the pins when it is committed. */
  readonly quotes?: readonly Quote[];
  /** What the calls behind it took. */
  readonly tokens?: number;
  /** It can be committed as long as the entry with this id shapes the view, and the history it read is unchanged. */
  readonly standing: number;
  readonly tip: Tip;
}

/** Names one exact history. */
export interface Tip {
  readonly seq: number;
  readonly hash: string;
}

/** One answered call of the session's own model. */
export interface Call {
  readonly model?: string;
  /** The last message that was sent. */
  readonly seq: number;
  /** The id of the entry that shaped the view. */
  readonly standing: number;
  /** The prompt's size: as reported, or as measured if the provider reported none. */
  readonly tokens: number;
  readonly usage?: Usage;
  readonly window: number;
  readonly threshold: number;
  /** Tokens that compaction kept out of this prompt. */
  readonly removed: number;
  readonly gauge: Gauge;
  /** The raw estimate of the system prompt and tools. */
  readonly fixed: number;
  /** A running mean of the tokens that a call adds to the prompt. */
  readonly growth?: number;
  /** The provider has read from its prompt cache in this session. */
  readonly caches: boolean;
  /** The agent had the recall tools. */
  readonly recall?: Boundary["recall"];
  /** The request's output cap. */
  readonly maxOutputTokens?: number;
  /** The client has been seen to replace the last message of a request, as one that adds retrieved text does. */
  readonly rewrites?: boolean;
}

/** The running total of a session's summary and flush calls. */
export interface SideCalls {
  readonly calls: number;
  /** Input and output, as reported, or as estimated for a call that reported none. */
  readonly tokens: number;
  /** Those of them that went into a checkpoint or a note. */
  readonly usedTokens: number;
}

/** A window that turned out smaller than the one assumed. */
export interface LearnedWindow {
  readonly model?: string;
  readonly assumed: number;
  readonly tokens: number;
  /** Set when it was inferred and not stated, so that a wrong guess wears off. */
  readonly expires?: number;
}

/** What a client has stopped sending. It stays stored, for recall. */
export interface Dropped {
  /** The last such message, or 0. */
  readonly through: number;
  /** How many of the first messages it sends all the same, or did when it last left some out behind them. */
  readonly opening?: number;
  /** The end of a thread that the session left, and that its client may turn out to be on. */
  readonly left?: Pick<SessionRecord, "head" | "createdAt">;
}

/** Every kind of entry in a session's log. These shapes are stored: a change to one needs a migration. */
export interface EntryData {
  readonly checkpoint: Compaction;
  readonly boundary: Shape & {
    readonly cause: "prune" | "clip" | "thinking" | "rejection" | "pins" | "undo" | "restore";
  };
  readonly pins: PinList;
  readonly call: Call;
  readonly window: LearnedWindow;
  readonly spend: SideCalls;
  readonly dropped: Dropped;
  readonly flush: { readonly cycle: number; readonly through: number };
  /** Null withdraws the one before. */
  readonly draft: Draft | null;
  readonly preview: Proposal;
  /** A cache: it can always be rebuilt from the messages. */
  readonly digest: Digest;
}

export type Kind = keyof EntryData;

export type Entry<K extends Kind = Kind> = {
  [P in K]: Omit<StoredEntry, "kind" | "data"> & { readonly kind: P; readonly data: EntryData[P] };
}[K];

export function entry<K extends Kind>(kind: K, data: EntryData[K]): NewEntry {
  return { kind, data };
}

export async function readEntries<K extends Kind>(
  store: Store,
  at: Position,
  filter: EntryFilter & { readonly kinds: readonly K[] },
): Promise<Entry<K>[]> {
  return (await store.entries(at, filter)) as Entry<K>[];
}

export async function lastEntry<K extends Kind>(
  store: Store,
  at: Position,
  ...kinds: K[]
): Promise<Entry<K> | undefined> {
  return (await readEntries(store, at, { kinds, last: 1 }))[0];
}

export function shapeOf(shaping: Entry<"checkpoint" | "boundary"> | undefined): Shape {
  if (!shaping) return { boundary: NO_BOUNDARY };
  if (shaping.kind === "checkpoint") return { boundary: shaping.data.boundary, checkpoint: shaping.id };
  const { cause: _, ...shape } = shaping.data;
  return shape;
}

export async function checkpointEntry(
  store: Store,
  at: Position,
  id: number | undefined,
): Promise<Entry<"checkpoint"> | undefined> {
  if (id === undefined) return undefined;
  return (await readEntries(store, at, { kinds: ["checkpoint"], from: id, to: id }))[0];
}
