import "node:sqlite";
import { createEngine } from "../../src/index.ts";
// The engine loads these when it opens a store, and loading is not what is timed.
import "../../src/store/sql-store.ts";
import "../../src/store/sqlite-backend.ts";
import { exchange, summaryAt } from "./log.ts";
import { measureOpening, type Opening } from "./opening.ts";

const SESSION = "scale";
const TURNS = 300;

export async function importLog(log: string, store: string): Promise<void> {
  const engine = await createEngine({ store });
  await engine.import(log, { session: SESSION });
  await engine.close();
}

export function open(store: string): Promise<Opening> {
  return measureOpening(async () => {
    const session = await (await createEngine({ store })).find(SESSION);
    return { session, context: await session.context() };
  });
}

export interface Turns {
  /** The process's mean CPU time for a turn, with storing, indexing, summaries and compactions. */
  readonly milliseconds: number;
  readonly compactions: number;
}

/** Carries the session on with a model that answers at once. Every size gets the same turns. */
export async function takeTurns(store: string): Promise<Turns> {
  let compactions = 0;
  const failures: string[] = [];
  const engine = await createEngine({
    store,
    onEvent(event) {
      if (event.type === "compaction-complete") compactions++;
      if (event.type === "summary-failed") failures.push(event.reason);
    },
  });
  const session = await engine.find(SESSION);
  const turn = async (step: number): Promise<void> => {
    const { asked, answer } = exchange(step);
    await session.turn({
      add: [asked],
      model: "bench/m",
      window: 128_000,
      call: async () => ({ messages: [answer] }),
      aside: async () => ({ text: summaryAt(step, 20), stop: "end" }),
    });
    await engine.idle();
  };
  await turn(0);
  const started = process.cpuUsage();
  for (let step = 1; step <= TURNS; step++) await turn(step);
  const { user, system } = process.cpuUsage(started);
  await engine.close();
  if (failures.length > 0) throw new Error(`A summary failed: ${failures[0]}`);
  return { milliseconds: (user + system) / 1000 / TURNS, compactions };
}
