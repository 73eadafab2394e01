import type { Usage } from "./message.ts";

export type Trigger = "threshold" | "overflow" | "bytes" | "manual" | "imported";

/** Text that every later checkpoint repeats word for word. */
export interface Pin {
  readonly id: number;
  readonly text: string;
  /** The message that it copies, unless it is free text. */
  readonly seq?: number;
  /** Set when a model chose these words of the user's. Later words of the user's may then replace them. */
  readonly kept?: Provenance;
}

/** Who said some words, when, and what they refer to. */
export interface Provenance {
  readonly sender?: string;
  /** In UTC, as 2026-03-02. */
  readonly day?: string;
  /** The assistant's words that they answer. */
  readonly answers?: string;
  /** The line that introduces the list in which they stand. */
  readonly under?: string;
  /** The message whose words they correct or take back. */
  readonly replaces?: number;
}

/** Words that a model quoted, as code found them in what the user typed. */
export interface Quote {
  readonly seq: number;
  readonly text: string;
  readonly kept: Provenance;
  /** Earlier words that no longer hold because of these. */
  readonly lifts?: readonly Quote[];
  /** Of sentences that are lifted, the words that are, if the rest goes on holding. */
  readonly part?: string;
}

export interface PinList {
  readonly pins: readonly Pin[];
  readonly nextId: number;
  /** Kept words that held until that message, which for unpinned ones is their own. They are not kept again. */
  readonly lifted?: readonly (Pin & Pick<Quote, "part"> & { readonly until: number })[];
}

/** What the model calls behind a narrative cost. */
export interface Spend {
  readonly model: string;
  readonly calls: number;
  readonly usage: Usage;
  readonly milliseconds: number;
}

/** A model's account of the conversation from its first message. */
export interface Narrative {
  readonly text: string;
  /** Every message up to this one reached a successful summary call. */
  readonly through: number;
}

export interface Checkpoint {
  /** The whole message that the model sees. */
  readonly text: string;
  /** The standing context of the messages that it covers, which the model sees as a message ahead of it. */
  readonly standing?: string;
  /** It stands for every message up to this one. */
  readonly through: number;
  /** The last good narrative. When it ends before `through`, the next compaction summarises from where it ends. */
  readonly narrative?: Narrative;
  /** A model should have written the narrative and didn't. */
  readonly degraded: boolean;
  readonly trigger: Trigger;
  readonly focus?: string;
  /** The ids of the pins in `text`. */
  readonly pins: readonly number[];
  readonly createdAt: number;
  readonly tokensBefore: number;
  readonly tokensAfter: number;
  readonly window?: number;
  /** The most that `text` was allowed. */
  readonly budget?: number;
  readonly spend?: Spend;
  /** How long a turn stood still for it. */
  readonly waitedMilliseconds?: number;
  /** The handle in `text`, which recalls the messages up to `through`. */
  readonly handle?: string;
}

/** Shortens one oversized message in the view. */
export interface Clip {
  readonly seq: number;
  /** The most characters that any one text of the message keeps. */
  readonly keep: number;
  readonly dropMedia?: boolean;
  /** Recalls the messages up to this one. */
  readonly handle?: string;
}

/** Shortens one old tool result in the view: to its two ends, or to a placeholder. */
export interface Prune {
  readonly seq: number;
  readonly callId: string;
  readonly to: { readonly head: number; readonly tail: number } | { readonly placeholder: string };
  /** Recalls the messages up to this one. */
  readonly handle?: string;
}

/** What an agent calls recall tools that are bound to no session, and so have to be given a handle. */
export interface RecallToolNames {
  readonly search: string;
  readonly read: string;
}

/** The recorded decisions that turn the log into the view. Between two boundaries the view only grows at its end. */
export interface Boundary {
  /** Messages that the checkpoint covers and that stay in the view, ahead of it, such as the system prompt. */
  readonly retained: readonly number[];
  /** Messages up to this one lose the thinking and the citations that a changed prefix has voided. */
  readonly stripThrough: number;
  /** The provider binds no thinking to a prefix, and wants all of it back. */
  readonly keepsThinking?: boolean;
  /** The provider refuses two user turns in a row. */
  readonly alternates?: boolean;
  /**
   * The provider refused a view for a reason that it didn't give, so the messages up to `stripThrough` go as text.
   * The fault may have been a passing one, so this counts the compactions until the usual form is tried again.
   */
  readonly plain?: number;
  readonly clips: readonly Clip[];
  readonly prunes: readonly Prune[];
  /** Retried user turns that a successor leaves out. */
  readonly repeats: readonly number[];
  /** The agent has the recall tools, so notes about missing text point to them. */
  readonly recall: boolean | RecallToolNames;
}

export const NO_BOUNDARY: Boundary = {
  retained: [],
  stripThrough: 0,
  clips: [],
  prunes: [],
  repeats: [],
  recall: false,
};
