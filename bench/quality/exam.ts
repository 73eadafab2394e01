import { join } from "node:path";
import { figure, type Row, table } from "../markdown.ts";
import type { Report, Target } from "../targets.ts";
import { write } from "./files.ts";
import { type Graded, grade, POINTS } from "./grade.ts";
import { KINDS } from "./questions.ts";
import type { Run } from "./run.ts";
import { OURS, type Sat, type Sitting, sit, THEIRS } from "./sittings.ts";
import { tokensOf } from "./tokens.ts";

const missesOf = (graded: readonly Graded[]): number => graded.reduce((sum, one) => sum + 1 - POINTS[one.grade], 0);
const scoreOf = (graded: readonly Graded[]): number => 100 * (1 - missesOf(graded) / graded.length);

export async function sitAll(run: Run, sittings: readonly Sitting[]): Promise<Sat[]> {
  const byConversation = [...Map.groupBy(sittings, ({ conversation }) => conversation)];
  return (await Promise.all(byConversation.map(([name, held]) => sit(run, name, held)))).flat();
}

function rowOf(label: string, sats: readonly Sat[], graded: readonly Graded[]): Row {
  const kinds = KINDS.map((kind) => [kind, scoreOf(graded.filter(({ question }) => question.kind === kind))]);
  return {
    Conversation: label,
    Compactions: sats[0].compactions,
    Tool: sats[0].contender,
    Questions: graded.length,
    Score: scoreOf(graded),
    Misses: missesOf(graded),
    ...Object.fromEntries(kinds),
    "Context, mean tokens": sats.reduce((sum, { context }) => sum + tokensOf(context), 0) / sats.length,
  };
}

function targetsOf(compactions: number, graded: readonly Graded[]): Target[] {
  const [ours, theirs] = [OURS, THEIRS].map((name) => graded.filter(({ contender }) => contender === name));
  const exam = `${ours.length} questions after ${compactions === 1 ? "one compaction" : `${compactions} compactions`}`;
  const score = {
    measure: `Score on ${exam}`,
    target: "95",
    measured: figure(scoreOf(ours)),
    met: scoreOf(ours) >= 95,
  };
  const misses = {
    measure: `Misses on ${exam}, against OpenClaw's`,
    target: "at most half",
    measured: `${missesOf(ours)} against ${missesOf(theirs)}`,
    met: missesOf(ours) * 2 <= missesOf(theirs),
  };
  return [...(compactions === 1 ? [score] : []), ...(theirs.length > 0 ? [misses] : [])];
}

function describeMiss({ question, contender, compactions, text, grade }: Graded): string {
  const heading = `## ${question.id}: ${grade} (${contender}, compactions: ${compactions})`;
  return `${heading}\n${question.question}\n- Key: ${question.key}\n- Answer: ${text}\n`;
}

export async function examReport(run: Run, sittings: readonly Sitting[]): Promise<Report> {
  const sats = await sitAll(run, sittings);
  const answers = sats.flatMap((sat) => sat.answers);
  const graded = await grade(run.model, answers);
  const missed = graded.filter((one) => one.grade !== "right");
  write(join(run.out, `missed-questions.${run.split}.md`), missed.map(describeMiss).join("\n"));

  const gradesOf = (sat: Sat): Graded[] =>
    graded.filter(
      ({ question, contender, compactions }) =>
        question.id.startsWith(`${sat.conversation}/`) &&
        contender === sat.contender &&
        compactions === sat.compactions,
    );
  const totals = [...Map.groupBy(sats, ({ contender, compactions }) => `${contender} ${compactions}`).values()];
  const rows = [
    ...totals.map((group) => rowOf(`All ${group.length}`, group, group.flatMap(gradesOf))),
    ...sats.map((sat) => rowOf(sat.conversation, [sat], gradesOf(sat))),
  ];
  const byCompactions = [...Map.groupBy(graded, ({ compactions }) => compactions)];
  return {
    markdown: `${table(rows)}\nModel-written questions, model-graded. A half-right answer is half a miss.\n`,
    targets: byCompactions.flatMap(([compactions, group]) => targetsOf(compactions, group)),
  };
}
