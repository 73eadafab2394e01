import type { Message } from "../../conversation/message.ts";
import { type Attribution, attribute } from "../../harnesses/attribute.ts";
import { endsOf, startOf } from "../excerpt.ts";
import { fence } from "../fence.ts";
import { type Room, wholeOrLargest } from "../fit.ts";
import { relevanceTo } from "../focus.ts";
import { withoutIdentifiers } from "../identifiers.ts";
import { type Line, writeLine, writeList } from "../sections.ts";
import { ARROW, CAPTIONS, HEADING } from "./captions.ts";
import { NO_RESULT, updateWork } from "./update.ts";
import type { Action, FileEntry, Touch, Work } from "./work.ts";

export interface WorkOptions extends Pick<Room, "measure"> {
  /** The messages that stay in view. What they settle or replace is left out. */
  readonly tail: readonly Message[];
  readonly attribution?: Attribution | undefined;
  readonly focus?: string | undefined;
  /** Whether to keep opaque ids, hashes and URLs. */
  readonly identifiers: boolean;
}

type Entry = Line | FileEntry;

const CLOSED = /^(?:completed|done|cancell?ed):/;
/** The lengths of result to try. Every action matters more than a long result of each. */
const RESULT_LENGTHS = [700, 120, 50];
/** Room alone is no reason to list more than these. */
const MOST_SHOWN = { command: 14, lookup: 20, read: 40 };
const LATEST_ACTIONS = 8;
const PLAN_SHARE = 0.7;
/** Paths in a working folder of this length are given from there. */
const LONG_FOLDER = 16;
const IN_TAIL = -1;

function fromFolder(path: string, folder = ""): string {
  return folder.length >= LONG_FOLDER && path.startsWith(`${folder}/`) ? `.${path.slice(folder.length)}` : path;
}

/** The work behind the cut, as it stands at the end of the tail. */
function settled(work: Work, { tail, attribution }: WorkOptions): Work {
  const later = attribute(attribution, tail).messages.map((message) => ({ ...message, seq: IN_TAIL }));
  const now = updateWork(work, later);
  const isBehind = ({ seq }: { seq: number }): boolean => seq !== IN_TAIL;
  const unanswered = now.pending
    .filter(({ weight }) => weight === "action")
    .map(({ seq, label, weight }): Action => ({ seq, text: label, weight, result: NO_RESULT }));
  return {
    ...work,
    files: work.files.map((file) => ({ ...file, path: fromFolder(file.path, work.folder) })),
    actions: [...now.actions, ...unanswered].filter(isBehind),
    jobs: now.jobs.filter(isBehind),
    todos: now.todos.filter((todo) => isBehind(todo) && !CLOSED.test(todo.text)),
    plan: now.plan === work.plan ? work.plan : undefined,
    dropped: { ...work.dropped, actions: now.dropped.actions, todos: now.dropped.todos },
  };
}

/** The entries in the order in which they get room. The first `essential` are worth shortening results for. */
function ranked(work: Work, { focus, identifiers }: WorkOptions): { entries: Entry[]; essential: number } {
  const calls = (weight: Action["weight"]): Action[] =>
    work.actions.filter((action) => action.weight === weight).reverse();
  const files = (touch: Touch): FileEntry[] => work.files.filter((file) => file.touch === touch).reverse();
  const relevance = relevanceTo(focus);
  const inFocus = [...work.actions, ...work.files].filter(
    (entry) => relevance("path" in entry ? entry.path : entry.text) > 0,
  );
  const essential = new Set([
    ...work.jobs,
    ...work.todos,
    ...inFocus.reverse().slice(0, LATEST_ACTIONS),
    ...calls("action").slice(0, LATEST_ACTIONS),
    ...files("changed").slice(0, LATEST_ACTIONS),
    ...calls("command").slice(0, 2),
    ...calls("action"),
    ...files("changed"),
    ...files("removed"),
  ]);
  const rest = [
    ...inFocus,
    ...calls("command").slice(0, LATEST_ACTIONS),
    ...calls("lookup").slice(0, MOST_SHOWN.lookup),
    ...files("read").slice(0, MOST_SHOWN.read),
    ...calls("command").slice(0, MOST_SHOWN.command),
    ...(identifiers ? work.ids.toReversed() : []),
  ];
  return { entries: [...new Set([...essential, ...rest])], essential: essential.size };
}

/** Files that were only read share a line with the rest of their folder. */
function byFolder(files: readonly FileEntry[]): string[] {
  const folders = new Map<string, string[]>();
  for (const { path } of files) {
    const folder = /^.*\/(?=[^/ ]+$)/.exec(path)?.[0] ?? path;
    folders.set(folder, [...(folders.get(folder) ?? []), path.slice(folder.length)]);
  }
  return Array.from(folders, ([folder, names]) =>
    names.length > 1 ? `${folder}: ${names.join(" ")}` : folder + names[0],
  );
}

function write(work: Work, shown: ReadonlySet<Entry>, resultLength: number, identifiers: boolean): string[] {
  // A list that looked complete would have the rest done again.
  function list<T extends Entry>(
    name: keyof Work["dropped"],
    all: readonly T[],
    lines: (entries: T[]) => string[],
  ): string[] {
    const entries = all.filter((entry) => shown.has(entry));
    const unlisted = all.length - entries.length + (work.dropped[name] ?? 0);
    if (unlisted === 0 || (name === "read" && entries.length === 0)) return writeList(CAPTIONS[name], lines(entries));
    return [CAPTIONS[name], ...lines(entries).map((line) => `- ${line}`), `(${unlisted} more not listed)`];
  }
  const plain = (text: string): string => (identifiers ? text : withoutIdentifiers(text));
  const call = ({ seq, text, result, weight, place, runs }: Action): string => {
    const length = weight === "action" ? resultLength : Math.min(resultLength, 160);
    // A result that still has its end keeps some of it, since that is where a command says how it went.
    const shorten = (length < 100 && weight !== "command") || result.endsWith("…") ? startOf : endsOf;
    const entered = place && place !== work.folder ? `cd ${fromFolder(place, work.folder)} && ` : "";
    const label = (entered + text).replaceAll(ARROW, " -> ");
    const count = runs ? `[last of ${runs} runs] ` : "";
    return writeLine({ seq, text: plain(label + ARROW + count + shorten(result, length)) });
  };
  const touched = (touch: Touch): FileEntry[] => work.files.filter((file) => file.touch === touch);
  const edited = (files: FileEntry[]): string[] =>
    files.map(({ path, result }) => (result ? path + ARROW + plain(result) : path));
  return [
    ...(work.folder ? [CAPTIONS.folder + work.folder] : []),
    ...(work.branch ? [CAPTIONS.branch + work.branch] : []),
    ...list("jobs", work.jobs, (jobs) =>
      jobs.map(({ seq, handle, text }) => writeLine({ seq, text: `${handle}: ${plain(text)}` })),
    ),
    ...list("todos", work.todos, (todos) => todos.map(writeLine)),
    ...list("actions", work.actions, (actions) => actions.sort((a, b) => a.seq - b.seq).map(call)),
    ...list("changed", touched("changed"), edited),
    ...list("removed", touched("removed"), edited),
    ...list("read", touched("read"), byFolder),
    ...writeList(CAPTIONS.ids, work.ids.filter((line) => shown.has(line)).map(writeLine)),
  ];
}

function writePlan({ seq, text }: Line, room: Room): string {
  const start = (length: number): string =>
    `${CAPTIONS.plan}${seq}:\n${fence(length < text.length ? `${startOf(text, length)}\n[The rest of the plan is left out.]` : text)}`;
  return wholeOrLargest(text.length, start, room);
}

/** Writes the Work section with its heading, within a budget; "" if there is nothing to show or no room. */
export function workWriter(before: Work, options: WorkOptions): (budget: number) => string {
  const { measure, identifiers } = options;
  const work = settled(before, options);
  const { entries, essential } = ranked(work, options);
  return (budget) => {
    const plan = work.plan ? writePlan(work.plan, { budget: PLAN_SHARE * budget, measure }) : "";
    const section = (count: number, resultLength: number): string => {
      const lines = [...write(work, new Set(entries.slice(0, count)), resultLength, identifiers), plan].filter(Boolean);
      return lines.length > 0 ? [HEADING, ...lines].join("\n") : "";
    };
    const fits = (text: string): boolean => measure(text) <= budget;
    // Where not all can be listed in any case, those that are should show how they ended.
    const length = RESULT_LENGTHS.find((candidate) => fits(section(essential, candidate))) ?? 120;
    return wholeOrLargest(entries.length + 1, (size) => section(size - 1, length), { budget, measure });
  };
}
