import { withQuotes } from "../checkpoint/kept/list.ts";
import { parseCheckpoint, readCheckpoint } from "../checkpoint/parse.ts";
import type { Pin, PinList, Quote } from "../conversation/entry.ts";
import { pastStanding } from "../harnesses/standing.ts";
import { entry } from "../log/entries.ts";
import { pinListOf, pinsOf, type State } from "../log/state.ts";
import { type Budget, budgetFor } from "../request/budget.ts";
import { requestLikeLast } from "../request/request.ts";
import { textCost } from "../request/size.ts";
import type { Services } from "../services/services.ts";
import type { NewEntry } from "../store/store.ts";
import { agentSections } from "../workspace/files.ts";
import { checkpointText } from "./compose.ts";
import type { Source } from "./plan.ts";
import { boundaryEntry } from "./reshape.ts";

/** The kept words of a checkpoint that a log recorded, or that a session opens with. They are in no entry yet. */
function inheritedQuotes({ context: { checkpoint, messages } }: State): Quote[] {
  if (checkpoint) return (checkpoint.trigger === "imported" && parseCheckpoint(checkpoint.text)?.quotes) || [];
  const first = pastStanding(messages).next;
  const quotes = readCheckpoint(first)?.quotes ?? [];
  return quotes.map((quote) => ({ ...quote, seq: first?.seq ?? 0, kept: { ...quote.kept, replaces: undefined } }));
}

/** The session's pins and kept words, once those that a summary quoted have joined them. */
export function pinsWith(state: State, quotes: readonly Quote[] = []): PinList {
  return withQuotes(withQuotes(pinListOf(state), inheritedQuotes(state)), quotes);
}

/** The entry that stores them, unless nothing is new. */
export function pinEntries(state: State, quotes?: readonly Quote[]): NewEntry[] {
  const list = pinsWith(state, quotes);
  return list.nextId === pinListOf(state).nextId ? [] : [entry("pins", list)];
}

/** A pinned message that is still in view needs no second copy. */
export function pinsBehind(pins: readonly Pin[], through: number): Pin[] {
  return pins.filter(({ seq = 0 }) => seq <= through);
}

/** The workspace's standing instructions ride along as pin 0, as long as they leave room for the rest. */
export async function withSections({ config, workspace }: Services, pins: Pin[], budget: Budget): Promise<Pin[]> {
  const sections = await agentSections(workspace, config.compaction.postCompactionSections ?? []);
  const fitting = sections.filter(
    (_, index) => textCost(budget, sections.slice(0, index + 1).join("\n\n")) <= budget.checkpoint / 3,
  );
  const text = fitting.join("\n\n");
  // A checkpoint that was read back from a file brings its own copy.
  return text ? [...pins.filter((pin) => pin.id !== 0 && pin.text !== text), { id: 0, text }] : pins;
}

/** False after a fork that left a rewritten checkpoint behind, or a crash between a change and `followPins`. */
export function showsPins(state: State): boolean {
  const { checkpoint } = state.context;
  const ids = pinsBehind(pinsOf(state), checkpoint?.through ?? 0).map((pin) => pin.id);
  return !checkpoint || ids.join() === checkpoint.pins.join();
}

/** Writes the checkpoint in force again if the pins are no longer the ones it holds. No model is called. */
export function followPins(source: Source): Promise<State> {
  const { services, log } = source;
  return log.write(async (state) => {
    const { context, shape } = state;
    const { checkpoint } = context;
    if (!checkpoint || showsPins(state)) return undefined;
    const list = pinsWith(state);
    const pins = pinsBehind(list.pins, checkpoint.through);
    const request = await requestLikeLast(source, state);
    const budget = budgetFor(state, request);
    const text = await checkpointText(
      context,
      request,
      { ...budget, checkpoint: checkpoint.budget ?? budget.checkpoint },
      {
        ...checkpoint,
        digest: (await log.digest(state, checkpoint.through)).digest,
        pins: await withSections(services, pins, budget),
        lifted: list.lifted,
      },
    );
    const reissued = { ...shape, reissue: { text, pins: pins.map((pin) => pin.id) } };
    return {
      entries: [...pinEntries(state), boundaryEntry(reissued, context, { cause: "pins", model: request.model })],
    };
  });
}
