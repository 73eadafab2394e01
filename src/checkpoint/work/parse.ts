import { readFenced } from "../fence.ts";
import { type Line, readLine, readList, type Section } from "../sections.ts";
import { weightOfLabel } from "./calls.ts";
import { ARROW, CAPTIONS, HEADING } from "./captions.ts";
import { type Action, type FileEntry, NO_WORK, type Touch, type Work } from "./work.ts";

const TOUCHES = ["read", "removed", "changed"] as const;
const COUNTED = ["jobs", "todos", "actions", ...TOUCHES] as const;
/** The captions of release 0.1.0, whose lines of files also held symbols. */
const FIRST_CAPTIONS = {
  actions: "Already done:",
  changed: "Files changed, with symbols seen in them:",
  removed: "Files deleted or moved away:",
  read: "Files read:",
};

function readAction(entry: string): Action {
  const { seq, text } = readLine(entry);
  const [call = "", ...rest] = text.split(ARROW);
  const [, place, label = ""] = /^(?:cd (\S+) && )?(.*)$/s.exec(call) ?? [];
  const [, runs, result] = /^(?:\[last of (\d{1,9}) runs\] )?(.*)$/s.exec(rest.join(ARROW)) ?? [];
  const action = { seq, text: label, weight: "action", result: result || "[result not recorded]" } as const;
  return { ...action, ...(place && { place }), ...(runs && { runs: Number(runs) }) };
}

function readFiles(entry: string, touch: Touch): FileEntry[] {
  const [path = "", ...result] = entry.split(ARROW);
  const [, folder, names] = /^(.*\/): (.+)$/.exec(path) ?? [];
  if (names) return names.split(" ").map((name) => ({ path: folder + name, touch }));
  return [{ path, touch, ...(result.length > 0 && { result: result.join(ARROW) }) }];
}

function unlistedAfter(caption: string, lines: readonly string[]): number {
  const last = lines.includes(caption) ? lines[lines.indexOf(caption) + readList(caption, lines).length + 1] : "";
  return Number(/^\((\d{1,12}) more not listed\)$/.exec(last ?? "")?.[1] ?? 0);
}

function readPlan([caption = "", ...lines]: readonly string[]): Line | undefined {
  const text = readFenced(lines.join("\n"), 0)?.text;
  return text ? { seq: Number.parseInt(caption.slice(CAPTIONS.plan.length), 10) || 0, text } : undefined;
}

/** The Ledger and the to-do list of a checkpoint that release 0.1.0 wrote. Its verdicts were guesses, and are not kept. */
function parseLedger(ledger: readonly string[], extracts: readonly string[]): Work {
  const expand = (alias: string): string => ledger.find((line) => line.startsWith(`${alias} = `))?.slice(5) ?? alias;
  const filesIn = (touch: Touch): FileEntry[] =>
    readList(FIRST_CAPTIONS[touch], ledger)
      .flatMap((entry) => readFiles(entry.replace(/(?<!\/): [\w $.]+$/, ""), touch))
      .map(({ path }) => ({ path: path.replace(/^\$[ABC](?=\/)/, expand).replace("(folder not given)/", ""), touch }));
  const failures = readList("Failed, and not seen to succeed since:", ledger).map(readAction);
  return {
    ...NO_WORK,
    actions: [
      ...readList(FIRST_CAPTIONS.actions, ledger).map(readAction),
      ...failures.map((action): Action => ({ ...action, weight: "command", result: `[error] ${action.result}` })),
    ],
    todos: readList("Its latest plan:", extracts).map(readLine),
    files: TOUCHES.flatMap((touch) => filesIn(touch).reverse()),
    ids: readList("Identifiers:", ledger).map(readLine),
    dropped: { actions: unlistedAfter(FIRST_CAPTIONS.actions, ledger) },
  };
}

/** Recovers the work that a checkpoint shows. */
export function parseWork(sections: readonly Section[]): Work {
  const linesOf = (heading: string): string[] => sections.find((section) => section.heading === heading)?.lines ?? [];
  const all = linesOf(HEADING);
  if (all.length === 0) return parseLedger(linesOf("## Ledger"), linesOf("## The work so far"));
  // The plan comes last, and may hold any line at all.
  const planAt = [...all, CAPTIONS.plan].findIndex((line) => line.startsWith(CAPTIONS.plan));
  const lines = all.slice(0, planAt);
  const after = (caption: string): string | undefined =>
    lines.find((line) => line.startsWith(caption))?.slice(caption.length);
  const jobs = readList(CAPTIONS.jobs, lines)
    .map(readLine)
    .map(({ seq, text }) => {
      const [handle = "", ...label] = text.split(": ");
      return { seq, handle, text: label.join(": "), weight: weightOfLabel(label.join(": ")) };
    });
  const folder = after(CAPTIONS.folder);
  const inFolder = (path: string): string => path.replace(/^\.(?=\/)/, () => folder ?? ".");
  const filesIn = (touch: Touch): FileEntry[] =>
    readList(CAPTIONS[touch], lines).flatMap((entry) => readFiles(inFolder(entry), touch));
  return {
    pending: [],
    actions: readList(CAPTIONS.actions, lines)
      .map(readAction)
      .map((action) => ({
        ...action,
        weight: weightOfLabel(action.text),
        place: action.place && inFolder(action.place),
      })),
    jobs,
    todos: readList(CAPTIONS.todos, lines).map(readLine),
    plan: readPlan(all.slice(planAt)),
    files: TOUCHES.flatMap(filesIn),
    ids: readList(CAPTIONS.ids, lines).map(readLine),
    folder,
    branch: after(CAPTIONS.branch),
    dropped: Object.fromEntries(COUNTED.map((name) => [name, unlistedAfter(CAPTIONS[name], lines)])),
  };
}
