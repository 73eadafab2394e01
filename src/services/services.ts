import type { Config } from "../config/schema.ts";
import type { ModelFacts } from "../models/model-facts.ts";
import type { EngineEvent, Logger } from "./events.ts";
import type { Extensions } from "./extensions.ts";
import type { traced } from "./tracing.ts";

/** What all the conversations of one engine share. */
export interface Services {
  readonly config: Config;
  /** The folder of `AGENTS.md`, and of the memory files if `writesNotes` is set. */
  readonly workspace: string;
  readonly writesNotes: boolean;
  readonly extensions: Extensions;
  readonly models: Pick<ModelFacts, "window" | "prices" | "answered">;
  readonly logger: Logger;
  readonly now: () => number;
  readonly report: (event: EngineEvent) => void;
  readonly traced: typeof traced;
  /** Aborts when the engine closes. */
  readonly closing: AbortSignal;
  /** Keeps track of work that no turn waits for, and logs its failure. */
  readonly detach: (work: Promise<unknown>) => void;
}
