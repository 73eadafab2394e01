import { type Message, partsOf, proseOf, type ResultPart } from "../../conversation/message.ts";
import type { Profile } from "../../harnesses/profile.ts";
import { profilesOf } from "../../harnesses/recognise.ts";
import { observationIn } from "../../harnesses/typed.ts";
import { redact } from "../../secrets/redact.ts";
import { startOf } from "../excerpt.ts";
import { isId, URL_PATTERN } from "../identifiers.ts";
import { type Call, describeCall, safeLine } from "./calls.ts";
import { isFailure, type Outcome, outcomeOf } from "./outcome.ts";
import { isAbsolute } from "./shell.ts";
import type { Action, FileEntry, Job, Touch, Work } from "./work.ts";

type Draft = { -readonly [K in keyof Work]: Work[K] };

const MOST = { pending: 200, actions: 400, files: 600, jobs: 40, ids: 12, idsOfResult: 6 };
export const NO_RESULT = "[no result]";
const BRANCH =
  /^(?:On branch |Switched to (?:a new )?branch '|\[(?=\S+ (?:\(root-commit\) )?[\da-f]{7,40}\]))([\w./-]{1,120})/gm;

function drop(work: Draft, list: keyof Work["dropped"]): void {
  work.dropped = { ...work.dropped, [list]: (work.dropped[list] ?? 0) + 1 };
}

type Attempt = Pick<Call, "seq" | "label" | "weight" | "place">;

/** A command that names no folder may have run in any. */
const mayBeSame = (one = "", other = ""): boolean =>
  !one || !other || `/${one}`.endsWith(`/${other}`) || `/${other}`.endsWith(`/${one}`);

/** The earlier runs of a call, for which it has a newer result. Those stay where doing it twice may matter. */
function attemptsAt(actions: readonly Action[], { label, place }: Attempt): Action[] {
  const labels = [label, ...label.split(" && ")];
  return actions.filter(
    (action) => action.weight !== "action" && labels.includes(action.text) && mayBeSame(action.place, place),
  );
}

function dropAttempts(work: Draft, call: Attempt): void {
  const attempts = attemptsAt(work.actions, call);
  if (attempts.length > 0) work.actions = work.actions.filter((action) => !attempts.includes(action));
}

function addAction(work: Draft, call: Attempt, result: string): void {
  const { seq, label, weight, place } = call;
  // A run that fails doesn't undo one that went through.
  const attempts = attemptsAt(work.actions, call).filter((action) => !isFailure(result) || isFailure(action.result));
  const runs = attempts.reduce((sum, action) => sum + (action.text === label ? (action.runs ?? 1) : 0), 1);
  const all = work.actions.filter((action) => !attempts.includes(action));
  all.push({ seq, text: label, weight, result, ...(place && { place }), ...(runs > 1 && { runs }) });
  const least = all.length > MOST.actions ? (all.find((action) => action.weight !== "action") ?? all[0]) : undefined;
  if (least) drop(work, "actions");
  work.actions = least ? all.toSpliced(all.indexOf(least), 1) : all;
}

function addFile(work: Draft, given: string, touch: Touch, result?: string): void {
  const isSame = (short: string, long: string): boolean =>
    long.length > short.length &&
    long[long.length - short.length - 1] === "/" &&
    long.endsWith(short) &&
    short.includes("/") &&
    isAbsolute(long);
  const known = work.files.findLast(({ path }) => path === given || isSame(given, path) || isSame(path, given));
  const path = known && known.path.length > given.length ? known.path : given;
  const file: FileEntry =
    touch === "read" && known?.touch === "changed" ? { ...known, path } : { path, touch, ...(result && { result }) };
  const all = [...work.files.filter((other) => other !== known), file];
  const least = all.length > MOST.files ? (all.find((other) => other.touch === "read") ?? all[0]) : undefined;
  if (least) drop(work, least.touch);
  work.files = least ? all.toSpliced(all.indexOf(least), 1) : all;
}

function endJob(work: Draft, job: Job, result: string): void {
  work.jobs = work.jobs.filter((other) => other !== job);
  addAction(work, { ...job, label: job.text }, result);
}

/** Follows work in the background. Returns true if the call only asked after a job. */
function followJobs(work: Draft, call: Call, text: string, { gist }: Outcome, profiles: readonly Profile[]): boolean {
  const start = text.slice(0, 600);
  const handle = profiles.map(({ jobs }) => jobs?.running.exec(start)?.[1]).find(Boolean);
  if (!handle && work.jobs.length === 0) return false;
  const values = call.kind === "shell" ? [] : call.label.split(" ").map((word) => word.split("=")[1]);
  const asked = work.jobs.filter((job) => values.includes(job.handle));
  const hasEnded = !handle && profiles.some(({ jobs }) => jobs?.ended.test(`${start}\n${text.slice(-200)}`));
  for (const job of hasEnded ? asked : []) {
    if (asked.length === 1 || text.includes(job.handle)) endJob(work, job, gist());
  }
  if (handle && asked.length === 0) {
    const weight = call.weight === "action" ? call.weight : "command";
    const all: Job[] = [
      ...work.jobs.filter((job) => job.handle !== handle),
      { seq: call.seq, text: call.label, handle, weight, place: call.place },
    ];
    if (all.length > MOST.jobs) drop(work, "jobs");
    work.jobs = all.slice(-MOST.jobs);
    dropAttempts(work, call);
  }
  return (
    handle !== undefined ||
    (asked.length > 0 && (hasEnded || /\b(?:chars=(?: |$)|action=(?:poll|log))/.test(call.label)))
  );
}

/** A list that is edited one step at a time. A step's number is only in the result. */
function editTodos(work: Draft, { seq, label }: Call, output: string): void {
  const [, created, subject] = /^Task #(\d{1,6}) created[^:\n]*(?:: (.+))?/.exec(output) ?? [];
  const step = safeLine(subject ?? /subject=(.*?)(?: \w+=|$)/.exec(label)?.[1] ?? "");
  if (created) work.todos = [...work.todos, { seq, text: `pending: task ${created}, ${step}` }].slice(-500);
  const id = /\btaskId=(\d+)/.exec(label)?.[1];
  const status = /\bstatus=(\w+)/.exec(label)?.[1]?.replace("_", " ");
  work.todos = work.todos.flatMap((todo) => {
    const rest = todo.text.slice(todo.text.indexOf(":"));
    if (!status || !rest.startsWith(`: task ${id}, `)) return todo;
    return status === "deleted" ? [] : { ...todo, text: status + rest };
  });
}

function addIds(work: Draft, call: Call, { output, gist }: Outcome): void {
  const find = (text: string): string[] => [
    ...(text.match(URL_PATTERN) ?? []),
    ...(text.replace(URL_PATTERN, "").match(/[\w-]{6,}/g) ?? []).filter(isId),
  ];
  // Source code and logs are full of such strings, and can be read again.
  if (call.kind || find(output).length === 0) return;
  const unseen = find(redact(output)).filter(
    (id) => id.length <= 200 && (call.weight === "read" || !gist().includes(id)),
  );
  const ids = [...new Set(unseen)].slice(0, MOST.idsOfResult);
  const text = `${startOf(call.label, 80)} → ${ids.join(" ")}`;
  if (ids.length > 0)
    work.ids = [...work.ids.filter((line) => line.text !== text), { seq: call.seq, text }].slice(-MOST.ids);
}

function addEffects(work: Draft, call: Call, { doubt, output }: Outcome): void {
  const evidence = (): string => startOf(doubt() ?? "", 100);
  for (const path of call.reads ?? []) addFile(work, path, "read");
  for (const path of call.removes ?? []) addFile(work, path, "removed", evidence());
  for (const path of call.changes ?? []) addFile(work, path, "changed", evidence());
  if (call.folder && isAbsolute(call.folder)) work.folder = call.folder;
  if (call.kind === "task") editTodos(work, call, output);
  if (!call.todos) return;
  work.todos = call.todos.map((text) => ({ seq: call.seq, text }));
  work.dropped = { ...work.dropped, todos: 0 };
}

function addResult(work: Draft, call: Call, result: ResultPart, profiles: readonly Profile[]): void {
  work.pending = work.pending.filter((other) => other !== call);
  const isAboutJob = work.jobs.some(({ handle }) => call.label.includes(`=${handle}`));
  const outcome = outcomeOf(result, isAboutJob ? { ...call, kind: "shell" } : call, profiles);
  if (call.kind === "shell" && /\bgit /.test(call.label))
    work.branch = [...outcome.output.matchAll(BRANCH)].at(-1)?.[1] ?? work.branch;
  if (followJobs(work, call, result.text, outcome, profiles)) return;
  const edits = (call.changes?.length ?? 0) + (call.removes?.length ?? 0) > 0;
  if (call.kind === "plan" && profiles.some(({ approval }) => approval?.test(result.text))) {
    const text = /\n#+ Approved Plan[^\n]*\n([\s\S]{1,24000})/.exec(result.text)?.[1];
    work.plan = { seq: call.seq, text: (text ? redact(text).trim() : call.plan) || outcome.gist() };
    dropAttempts(work, call);
  } else if (call.weight === "lookup" && outcome.failed) return;
  else if (call.weight !== "read") addAction(work, call, outcome.gist());
  else if (edits && outcome.failed) addAction(work, { ...call, weight: "lookup" }, outcome.gist());
  else if (edits) dropAttempts(work, call);
  if (outcome.failed) return;
  addEffects(work, call, outcome);
  addIds(work, call, outcome);
}

/** A harness with no tool role names the call in the message that holds its output. */
function addObservation(work: Draft, message: Message, profiles: readonly Profile[]): boolean {
  const observation = observationIn(message);
  if (!observation?.tool) return observation !== undefined;
  const { tool: name, subject, output } = observation;
  const input = name.endsWith("_command") ? { command: subject } : { path: subject };
  const call =
    work.pending.find((pending) => pending.name === name) ??
    describeCall({ type: "call", id: "", name, input }, message.seq, profiles);
  addResult(work, call, { type: "result", callId: call.id, text: output, isError: false }, profiles);
  return true;
}

/** What the harness itself says of the place and of jobs. */
function addNotices(work: Draft, text: string, profiles: readonly Profile[]): void {
  for (const { folder, branch, jobs } of profiles) {
    work.folder = safeLine(folder?.exec(text)?.[1] ?? "") || work.folder;
    work.branch = safeLine(branch?.exec(text)?.[1] ?? "") || work.branch;
    for (const [, handle, outcome = ""] of jobs?.notice && work.jobs.length > 0 ? text.matchAll(jobs.notice) : []) {
      const job = work.jobs.find(
        (candidate) => candidate.handle === handle || (handle?.length === 8 && candidate.handle.startsWith(handle)),
      );
      if (job) endJob(work, job, `[ended] ${safeLine(outcome.replace(/<[^<>]*>/g, " "))}`);
    }
  }
}

/** Takes in further messages. However they are split into pages, the result is the same. */
export function updateWork(before: Work, messages: readonly Message[]): Work {
  const work: Draft = { ...before };
  for (const message of messages) {
    if (message.role === "foreign" || message.unsent) continue;
    const profiles = profilesOf(message);
    for (const part of partsOf(message, "call")) {
      // Ids are reused, so a call that was never answered must not take the result of a later one.
      const stale = work.pending.find(({ id, seq }) => id === part.id && seq !== message.seq);
      const abandoned = stale ?? (work.pending.length >= MOST.pending ? work.pending[0] : undefined);
      if (abandoned?.weight === "action") addAction(work, abandoned, NO_RESULT);
      work.pending = [...work.pending.filter((call) => call !== abandoned), describeCall(part, message.seq, profiles)];
    }
    for (const result of partsOf(message, "result")) {
      const call = work.pending.find(({ id }) => id === result.callId);
      if (call) addResult(work, call, result, profiles);
    }
    const prose = message.role === "assistant" ? "" : proseOf(message);
    if (prose && !addObservation(work, message, profiles)) addNotices(work, prose, profiles);
  }
  return work;
}
