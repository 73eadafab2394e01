import type { Format } from "../../conversation/codec.ts";
import type { Checkpoint, Pin, PinList, Spend } from "../../conversation/entry.ts";
import type { Role } from "../../conversation/message.ts";

/** A message as it was sent once something had been taken out of it. */
export interface Version {
  readonly text: string;
  /** How many messages there were when it was first sent like this. */
  readonly since: number;
  /** What made it, unless a compaction did. */
  readonly cause?: Change["cause"];
}

export interface ReportMessage {
  readonly seq: number;
  readonly role: Role;
  readonly time?: number;
  /** An estimate. */
  readonly tokens: number;
  readonly text: string;
  readonly versions?: readonly Version[];
  /** Where in `text` a person's own words begin, if a harness put its own before them. */
  readonly typedAt?: number;
  /** What it holds that isn't text, such as "image", or "encrypted reasoning" if that is all. */
  readonly badges?: readonly string[];
  /** Characters missing from the middle of `text`, in a session too large for one page. */
  readonly omitted?: number;
  /** A harness wrote it, not a person. */
  readonly injected?: boolean;
  /** It is in the log but is never sent to a model. */
  readonly unsent?: boolean;
}

/** Orders what happened with no message in between. */
interface Stepped {
  /** How many compactions and changes came before it at the same message. */
  readonly step?: number;
}

/** The size of the context when `seq` was its last message. */
export interface Size extends Stepped {
  readonly seq: number;
  readonly tokens: number;
  /** `call` and `usage` were counted by the provider: for a call that the engine recorded, or on a reply in a log. */
  readonly source: "call" | "usage" | "estimate" | "compaction";
  readonly cacheRead?: number;
  readonly window?: number;
  readonly threshold?: number;
}

export function isCounted({ source }: Size): boolean {
  return source === "call" || source === "usage";
}

/** What the model saw of the first `atSeq` messages at one moment. The lists hold positions. */
export interface ReportView {
  readonly atSeq: number;
  /** The checkpoint stands for every message up to this one, except those in `retained`. */
  readonly through: number;
  readonly checkpoint?: string;
  readonly standing?: string;
  /** Only the provider can read what stands for those messages. */
  readonly unreadable?: boolean;
  readonly retained: readonly number[];
  readonly clipped: readonly number[];
  readonly pruned: readonly number[];
  readonly repeats: readonly number[];
  /** For each message that isn't sent as it came, which of its `versions` is. */
  readonly versions: Readonly<Record<number, number>>;
  /** The ids of the pins in the checkpoint. */
  readonly pins: readonly number[];
}

export interface ReportCompaction
  extends ReportView,
    Stepped,
    Pick<Checkpoint, "trigger" | "degraded" | "focus" | "tokensBefore" | "waitedMilliseconds"> {
  /** An unreadable one has neither. */
  readonly number?: number;
  readonly tokensAfter?: number;
  readonly time?: number;
  readonly undone: boolean;
  /** The first prompt after it, if the provider counted it. */
  readonly nextPrompt?: number;
  readonly spend?: Spend & { readonly dollars?: number };
}

/** A change to the view that is not a compaction. */
export interface Change extends Stepped {
  readonly seq: number;
  readonly cause: "prune" | "clip" | "undo" | "restore";
}

export interface ReportWindow {
  readonly tokens: number;
  readonly source: "option" | "calls" | "log" | "config" | "catalog";
}

/** All that the page shows, and what `inspect --json` prints. */
export interface Report {
  readonly title: string;
  readonly format: Format;
  readonly model?: string;
  readonly window?: ReportWindow;
  readonly sizes: readonly Size[];
  readonly compactions: readonly ReportCompaction[];
  readonly changes: readonly Change[];
  readonly now: ReportView;
  /** Pins, and the kept words that still hold. */
  readonly pins: readonly Pin[];
  readonly lifted: NonNullable<PinList["lifted"]>;
  readonly messages: readonly ReportMessage[];
}
