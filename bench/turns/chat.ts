import type { Format } from "../../src/index.ts";
import { estimateJson } from "../../src/tokens/estimate.ts";
import { builderFor } from "../../test/support/conversations.ts";

/** A reply that the model gives to one question only. Chats that held the same replies would be taken for one. */
export const answerTo = (ticket: number | string): string =>
  `Ticket ${ticket} is fine, so I am moving on to the next one.`;

export const SUMMARY =
  "## Goal\nCheck each part of the source.\n\n## Done\nRead every part so far. Each row is read right.\n\n## Next\nCheck the next part.";

export const cpuTime = ({ user, system } = process.cpuUsage()): number => (user + system) / 1000;

/** The CPU time of the event loop's thread. Linux brings that up to date only when it is asked for the process's. */
export function loopTime(): number {
  process.cpuUsage();
  return cpuTime(process.threadCpuUsage());
}

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

export const sourceOf = (seed: number, lines: number): string =>
  Array.from(
    { length: lines },
    (_, n) => `  const row${n} = read("part-${seed}", { at: ${seed * n} }); // one row`,
  ).join("\n");

/** A question, a call, a result of so many lines, and an answer. */
export function exchange(format: Format, step: number, lines: number, result = sourceOf(step, lines)): unknown[] {
  const build = builderFor(format);
  const call = { id: `call_${step}`, name: "read", input: { path: `src/part-${step}.ts` } };
  return [
    ...build.user(`Now check part ${step}.`),
    ...build.calls([call], { text: "Reading it." }),
    ...build.results([{ ...call, text: result }]),
    ...build.assistant("That file is fine, so I am moving on to the next one."),
  ];
}

/** A coding chat of so many tokens. All of them open alike. */
export function chatOf(format: Format, tokens: number, seed = 0): unknown[] {
  const history = exchange(format, 0, 1);
  for (let step = seed * 1_000 + 1, size = 0; size < tokens; step++) {
    const added = exchange(format, step, 50);
    size += estimateJson(added, "openai");
    history.push(...added);
  }
  return history;
}

/** A chat of so many short messages. */
export function longChatOf(format: Format, messages: number): unknown[] {
  const history: unknown[] = [];
  for (let step = 0; history.length < messages; step++) history.push(...exchange(format, step, 3));
  return history;
}

/** The median CPU time of five for one `JSON.parse`. */
export function parseTime(json: string): number {
  const times = Array.from({ length: 5 }, () => {
    const started = loopTime();
    JSON.parse(json);
    return loopTime() - started;
  });
  return median(times);
}
