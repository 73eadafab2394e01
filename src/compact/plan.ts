import type { Trigger } from "../conversation/entry.ts";
import type { Log } from "../log/log.ts";
import type { State } from "../log/state.ts";
import type { Budget } from "../request/budget.ts";
import type { Request } from "../request/request.ts";
import type { Services } from "../services/services.ts";
import type { Drafter } from "./drafter.ts";
import type { Flusher } from "./flusher.ts";

/** A compaction that has been decided, as the session stood then. */
export interface Plan {
  readonly state: State;
  readonly request: Request;
  readonly budget: Budget;
  readonly trigger: Trigger;
  /** The last message that leaves the view. */
  readonly through: number;
  /** A model should have summarised that far, and there is no room left to wait for one. */
  readonly degraded?: boolean;
  /** It is given up unless it frees this share of the context. */
  readonly leastGain?: number;
}

/** The conversation that a plan is carried out on. Only a stored session has background work. */
export interface Source {
  readonly services: Services;
  readonly log: Log;
  readonly drafter?: Drafter;
  readonly flusher?: Flusher;
  /** Told how many messages a summary reads, before its first call and after each. */
  readonly onSummarizing?: (messages: number, calls: number) => void;
}
