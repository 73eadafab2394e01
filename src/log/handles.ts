import type { Batch, Handle } from "../store/store.ts";
import type { Entry } from "./entries.ts";

function handlesIn(entry: Entry): Handle[] {
  if (entry.kind !== "checkpoint" && entry.kind !== "boundary") return [];
  const { clips, prunes } = entry.data.boundary;
  const checkpoint = entry.kind === "checkpoint" ? [entry.data.checkpoint] : [];
  const pointers = [...checkpoint.map(({ handle, through }) => ({ handle, seq: through })), ...clips, ...prunes];
  return pointers.flatMap(({ handle, seq }) => (handle ? { handle, seq } : []));
}

/** The batch with the handles that its entries show, so that each one works from the moment a model can see it. */
export function withHandles(batch: Batch): Batch {
  return { ...batch, handles: ((batch.entries ?? []) as Entry[]).flatMap(handlesIn) };
}
