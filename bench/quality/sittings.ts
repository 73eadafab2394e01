import { existsSync } from "node:fs";
import { join } from "node:path";
import { isolated } from "../isolated.ts";
import { type ExamConversation, examConversation } from "./exam-data.ts";
import { readJson, saved, write } from "./files.ts";
import type { Answer } from "./grade.ts";
import { apiKey } from "./model.ts";
import { answer, writeQuestions } from "./questions.ts";
import type { Run } from "./run.ts";
import { compactWithThroughline } from "./throughline.ts";

export const OURS = "Throughline";
export const THEIRS = "OpenClaw safeguard";

/** One contender's go at the questions on one conversation. */
export interface Sitting {
  readonly conversation: string;
  readonly contender: string;
  readonly compactions: number;
}

export interface Sat extends Sitting {
  readonly context: string;
  readonly answers: readonly Answer[];
}

const savedAt = ({ out }: Run, name: string): string => join(out, "saved", `${name}.json`);

async function safeguardContext(run: Run, name: string, times: number): Promise<string> {
  const path = savedAt(run, `${name}.openclaw.${times}`);
  if (!existsSync(path)) {
    const args = [run.model, savedAt(run, name), times, path];
    await isolated(import.meta.resolve("./openclaw.ts"), "saveSafeguardContext", args, { BENCH_API_KEY: apiKey() });
  }
  const context = readJson<string>(path);
  write(join(run.out, "contexts", `${name}.openclaw.${times}-of-${times}.md`), context);
  return context;
}

async function contextOf(run: Run, conversation: ExamConversation, sitting: Sitting): Promise<string> {
  if (sitting.contender === THEIRS) return safeguardContext(run, conversation.name, sitting.compactions);
  return (await compactWithThroughline(run, conversation, sitting.compactions)).context;
}

/** Holds the sittings on one conversation, all at once. Nothing that compacts sees a question. */
export async function sit(run: Run, name: string, sittings: readonly Sitting[]): Promise<Sat[]> {
  const conversation = await saved(savedAt(run, name), () => examConversation(run.data, name));
  const written = saved(savedAt(run, `${name}.questions`), () => writeQuestions(run.model, conversation));
  return Promise.all(
    sittings.map(async (sitting) => {
      const { contender, compactions } = sitting;
      const [all, context] = await Promise.all([written, contextOf(run, conversation, sitting)]);
      const questions = all.filter(({ split }) => split === run.split);
      const ask = (): Promise<string[]> => answer(run.model, context, questions);
      const path = savedAt(run, `${name}.openclaw.${compactions}.${run.split}-answers`);
      const texts = await (contender === THEIRS ? saved(path, ask) : ask());
      const answers = questions.map((question, index) => ({ question, contender, compactions, text: texts[index] }));
      return { ...sitting, context, answers };
    }),
  );
}
