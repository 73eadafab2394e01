import { withRecall } from "../conversation/handle.ts";
import type { Context } from "../conversation/view.ts";
import { type EntryData, entry, type Shape } from "../log/entries.ts";
import { holds, type Log } from "../log/log.ts";
import type { State } from "../log/state.ts";
import type { Request } from "../request/request.ts";
import type { NewEntry } from "../store/store.ts";
import { voidThinking } from "./thinking.ts";

type BoundaryCause = EntryData["boundary"]["cause"];

/** A changed view of the same checkpoint: pruned, clipped, or without its thinking. */
export interface Reshaping {
  readonly cause: BoundaryCause;
  readonly context: Context;
  /** It bridges the time until a draft is ready. */
  readonly bridged?: boolean;
}

/** The entry for a boundary that is not a compaction. The prefix changes, so the thinking so far is void. */
export function boundaryEntry(
  shape: Shape,
  context: Context,
  { cause, model }: { cause: BoundaryCause; model?: string },
): NewEntry {
  return entry("boundary", { ...shape, cause, boundary: voidThinking(context, model).boundary });
}

/** Records a changed view, unless somebody else has reshaped the session since `state`. */
export function reshape(
  log: Log,
  state: State,
  request: Request,
  { cause, context, bridged }: Reshaping,
): Promise<State> {
  const boundary = withRecall(context.boundary, request.recall);
  const shape = bridged ? { ...state.shape, bridged } : state.shape;
  const entries = [boundaryEntry(shape, { ...context, boundary }, { cause, model: request.model })];
  return log.write(async (latest) =>
    latest.shapeId === state.shapeId && (await holds(log, latest, state.tip)) ? { entries } : undefined,
  );
}
