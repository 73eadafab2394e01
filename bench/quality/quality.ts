import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Report } from "../targets.ts";
import { examReport, sitAll } from "./exam.ts";
import { SOURCES } from "./exam-data.ts";
import { saved } from "./files.ts";
import type { QualityOptions } from "./options.ts";
import { preferencesReport } from "./preferences.ts";
import type { Split } from "./questions.ts";
import { rulesReport } from "./rules.ts";
import type { Run } from "./run.ts";
import { OURS, type Sitting, THEIRS } from "./sittings.ts";

const PARTS = ["exam", "repeated", "preferences", "rules"];
const REPEATED = ["claude-code", "personal"];
/** A tuning pass is a quick look at Throughline alone. */
const DEFAULTS = {
  final: { parts: PARTS, conversations: Object.keys(SOURCES), contenders: [OURS, THEIRS] },
  tune: { parts: ["exam"], conversations: ["claude-code", "support", "personal"], contenders: [OURS] },
};

function chosen(option: string, given: string | undefined, known: readonly string[]): string[] | undefined {
  const names = given?.split(",").map((name) => name.trim());
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`--${option} takes ${known.join(", ")}, and not "${unknown}".`);
  return names && known.filter((name) => names.includes(name));
}

async function runOf(data: string, options: QualityOptions): Promise<Run> {
  const { model, "base-url": baseURL, split = "final" } = options;
  if (!model || !baseURL) throw new Error("It needs --model NAME and --base-url URL, and any key in BENCH_API_KEY.");
  if (!Object.hasOwn(DEFAULTS, split)) throw new Error(`--split takes tune or final, and not "${split}".`);
  const out = resolve(process.env.INIT_CWD ?? "", options.out ?? mkdtempSync(join(tmpdir(), "throughline-quality-")));
  const first = await saved(join(out, "saved/model.json"), async () => model);
  if (first !== model) throw new Error(`${out} holds the work of ${first}. Give ${model} another --out.`);
  return { model: { baseURL, model }, data, out, split: split as Split };
}

function sittingsOf(parts: readonly string[], names: readonly string[], contenders: readonly string[]): Sitting[] {
  const once = parts.includes("exam") ? names : [];
  const repeated = parts.includes("repeated") ? names.filter((name) => REPEATED.includes(name)) : [];
  const held = (conversations: readonly string[], compactions: number): Sitting[] =>
    conversations.flatMap((conversation) => contenders.map((contender) => ({ conversation, contender, compactions })));
  return [...held(once, 1), ...held(repeated, 5)];
}

/** Runs the chosen parts side by side. One that fails is reported, and doesn't cost the others their figures. */
export async function qualityReport(data: string, options: QualityOptions): Promise<Report> {
  const run = await runOf(data, options);
  const defaults = DEFAULTS[run.split];
  const parts = chosen("only", options.only, PARTS) ?? defaults.parts;
  const names = chosen("conversations", options.conversations, Object.keys(SOURCES)) ?? defaults.conversations;
  console.error(`Contexts and misses are written to ${run.out}.`);
  if (options.prepare) {
    await sitAll(run, sittingsOf(parts, names, [THEIRS]));
    return { markdown: "The questions, and OpenClaw's summaries and answers, are saved.", targets: [] };
  }

  const sittings = sittingsOf(parts, names, defaults.contenders);
  const outcomes = await Promise.allSettled([
    ...(sittings.length > 0 ? [examReport(run, sittings)] : []),
    ...(parts.includes("preferences") ? [preferencesReport(run)] : []),
    ...(parts.includes("rules") ? [rulesReport(run)] : []),
  ]);
  const reports = outcomes.map((outcome): Report => {
    if (outcome.status === "fulfilled") return outcome.value;
    process.exitCode = 1;
    return { markdown: `**A part failed.** ${outcome.reason.message}\n`, targets: [] };
  });
  return {
    markdown: reports.map(({ markdown }) => markdown).join("\n"),
    targets: reports.flatMap(({ targets }) => targets),
  };
}
