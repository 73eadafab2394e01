import { createHash } from "node:crypto";
import { z } from "zod";
import { askFor, type Model } from "./model.ts";
import type { Question } from "./questions.ts";

export const POINTS = { right: 1, half: 0.5, wrong: 0 };
export type Grade = keyof typeof POINTS;

const QUESTIONS_PER_CALL = 45;

export interface Answer {
  readonly question: Question;
  readonly contender: string;
  readonly compactions: number;
  readonly text: string;
}

export interface Graded extends Answer {
  readonly grade: Grade;
}

/** An order that looks random and is the same in every run. */
export function shuffled<T>(items: readonly T[], seedOf: (item: T) => string): T[] {
  const rank = (item: T): number => createHash("sha256").update(seedOf(item)).digest().readUInt32BE();
  return items.toSorted((a, b) => rank(a) - rank(b));
}

async function gradeBatch(model: Model, groups: readonly Answer[][]): Promise<Graded[]> {
  const labelled = new Map<string, Answer>();
  const blocks = groups.map((answers, index) => {
    const mixed = shuffled(answers, ({ question, contender, compactions }) => question.id + contender + compactions);
    const lines = mixed.map((answer, place) => {
      const label = `${index + 1}${"abcd"[place]}`;
      labelled.set(label, answer);
      return `${label}: ${JSON.stringify(answer.text)}`;
    });
    const { question, key } = answers[0].question;
    return [`Question ${index + 1}: ${question}`, `Key: ${key}`, ...lines].join("\n");
  });
  const prompt = `Grade each answer against its key, on its own merits.
- right: it gives all that the question asks for, as the key does, in any words. Exact values match. More detail does no harm unless it contradicts the key.
- half: it gives a real part of that, and contradicts none of it.
- wrong: anything else, and "Unknown".

${blocks.join("\n\n")}

Reply with JSON alone, with every answer's label: {"1a": "right", "2a": "half"}`;
  const shape = z.record(z.enum([...labelled.keys()]), z.enum(["right", "half", "wrong"]));
  const grades = await askFor(model, `the grades from ${groups[0][0].question.id} on`, prompt, shape);
  return [...labelled].map(([label, answer]) => ({ ...answer, grade: grades[label] }));
}

/** All answers to a question are graded side by side, shuffled and with no names. */
export async function grade(model: Model, answers: readonly Answer[]): Promise<Graded[]> {
  const groups = [...Map.groupBy(answers, ({ question }) => question.id).values()];
  const batches = Map.groupBy(groups, (_, index) => Math.floor(index / QUESTIONS_PER_CALL));
  return (await Promise.all([...batches.values()].map((batch) => gradeBatch(model, batch)))).flat();
}
