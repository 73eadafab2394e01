import type { Line } from "../sections.ts";
import type { Call, Weight } from "./calls.ts";

/** A call, and what came back. */
export interface Action extends Line {
  readonly weight: Weight;
  readonly result: string;
  readonly place?: Call["place"];
  /** How many runs of the call it stands for, if it is the last of several. */
  readonly runs?: number;
}

/** Work that went on after its call had returned. Its text is that call's label. */
export interface Job extends Line {
  readonly handle: string;
  readonly place?: Call["place"];
  readonly weight: Weight;
}

export type Touch = "read" | "changed" | "removed";

export interface FileEntry {
  readonly path: string;
  readonly touch: Touch;
  /** What came back from the last change, where nothing says whether that worked. */
  readonly result?: string;
}

/** What the agent did with its tools. Plain JSON, bounded in size, and free of credentials. Lists are oldest first. */
export interface Work {
  /** Calls that wait for their results. */
  readonly pending: readonly Call[];
  readonly actions: readonly Action[];
  readonly jobs: readonly Job[];
  /** Each as `status: step`. */
  readonly todos: readonly Line[];
  /** The plan that the user approved. */
  readonly plan?: Line;
  readonly files: readonly FileEntry[];
  /** Ids, hashes and URLs in results that no action shows, after their call. */
  readonly ids: readonly Line[];
  readonly folder?: string;
  readonly branch?: string;
  /** How many entries of each list are no longer held. */
  readonly dropped: Readonly<Partial<Record<"actions" | "todos" | "jobs" | Touch, number>>>;
}

export const NO_WORK: Work = { pending: [], actions: [], jobs: [], todos: [], files: [], ids: [], dropped: {} };
