import type { CallPart } from "../../conversation/message.ts";
import type { Profile, ToolKind } from "../../harnesses/profile.ts";
import { kindOfTool } from "../../harnesses/recognise.ts";
import { redact } from "../../secrets/redact.ts";
import { endsOf, oneLine, startOf } from "../excerpt.ts";
import { callsInScript, type Field, fieldsOf, valuesOf } from "./arguments.ts";
import { isFileName, resolvePath, shellEffects } from "./shell.ts";

/**
 * How much a call's line matters when room is short. It is no claim about what the call did. A `read` is known to
 * change nothing and gets no line; of a repeated `lookup` or `command` only the latest does.
 */
export const WEIGHTS = ["read", "lookup", "command", "action"] as const;
export type Weight = (typeof WEIGHTS)[number];

/** What a tool call sets out to do, whichever harness named the tool and shaped its arguments. */
export interface Call {
  readonly id: string;
  readonly seq: number;
  readonly name: string;
  /** One line that is the same for two attempts at the same thing. */
  readonly label: string;
  readonly weight: Weight;
  readonly kind?: ToolKind;
  readonly reads?: readonly string[];
  readonly changes?: readonly string[];
  readonly removes?: readonly string[];
  readonly folder?: string;
  /** The folder in which a command begins, if it names one. The same command in another is another call. */
  readonly place?: string;
  /** The whole to-do list that it writes, as `status: step`. */
  readonly todos?: readonly string[];
  /** The plan that it asks the user to approve. */
  readonly plan?: string;
}

type Effects = Omit<Call, "id" | "seq" | "name">;

const LONGEST_LABEL = 240;
const LONGEST_PLAN = 24_000;
const MOST_FILES = 100;
const PATH_KEY = /^(?:(?:target|absolute|relative|notebook)_?)?(?:file_?(?:path|name)?|path)s?$/i;
const FILE_READ = /^(?:read|view|cat|open)(?:_(?:text_)?files?)?$/;
const FILE_DELETE = /^(?:delete|remove)(?:_files?)?$/;
const FILE_EDIT =
  /^(?:(?:str|search|multi|apply|search_and)_?)?(?:edit|write|create|replace|insert|append|diff|patch|update)(?:_(?:to_|in_)?files?)?$/;
const LOOKUP = /^(?:web_?)?(?:get|list|ls|read|search|find|fetch|lookup|view|grep|glob)(?:_(?!.*\b_?(?:and|or)_)|$)/;
const TODO_TOOL = /todos?$|todo_?(?:write|list)|(?:^|_)plan$/i;
const RECALL = /recall_(?:search|read)$/;
const PATCHED_FILE = /^\*\*\* (Add|Update|Delete) File: (.{1,240})(?:\n\*\*\* Move to: (.{1,240}))?$/gm;

/** Credentials go before the text is shortened, since a part of one is no longer recognised. */
export const safeLine = (text: string): string => oneLine(redact(endsOf(text, 4_000))).toWellFormed();

/** A name without its server's prefix, in snake case. */
const verbOf = (name: string): string =>
  (name.split("__").at(-1) ?? "").replace(/(?<=[a-z])(?=[A-Z])|-/g, "_").toLowerCase();

/** A call that names one to-do or one plan, and not a list of steps, is an action of the app's own. */
function todosIn(name: string, fields: readonly Field[]): string[] | undefined {
  if (!TODO_TOOL.test(name)) return undefined;
  const listed = fields.filter(([, , isListed]) => isListed);
  const statuses = valuesOf(listed, /^status$/);
  if (statuses.length === 0) return /^todo_?write$/i.test(name) ? [] : undefined;
  const steps = [/^content$/, /^step$/, /^(?:title|task|description)$/].map((key) => valuesOf(listed, key));
  const texts = steps.find(({ length }) => length === statuses.length);
  return texts?.map((step, index) => startOf(safeLine(`${statuses[index]?.replace("_", " ")}: ${step}`), 300));
}

function patchEffects(fields: readonly Field[], folder: string): Effects | undefined {
  const patches = fields.filter(([key, value]) =>
    !/content|text|string/i.test(key) || key === "patchText" ? value.includes("*** Begin Patch") : false,
  );
  const patched = patches.flatMap(([, patch]) => [...patch.matchAll(PATCHED_FILE)]);
  if (patched.length === 0) return undefined;
  const resolved = (paths: string[]): string[] => paths.map((path) => resolvePath(folder, path));
  const changes = resolved(patched.flatMap(([, verb, path = "", moved]) => (verb === "Delete" ? [] : (moved ?? path))));
  const removes = resolved(patched.flatMap(([, verb, path = "", moved]) => (verb === "Delete" || moved ? path : [])));
  return { label: `apply_patch ${[...changes, ...removes].join(" ")}`, weight: "read", changes, removes };
}

/** A verb and a path don't make a file tool, since a URL has a path too. A tool that does many things names the one. */
function fileEffects(name: string, fields: readonly Field[], paths: string[], kind?: ToolKind): Effects | undefined {
  const verb = verbOf(valuesOf(fields, /^(?:command|type)$/).find((word) => /^\w+$/.test(word)) ?? name);
  const described = { label: `${name} ${paths.join(" ")}`, weight: "read" } as const;
  if (paths.length === 0) return undefined;
  if (!kind && !/file|edit|write|read/i.test(name + verb) && !paths.every(isFileName)) return undefined;
  if (kind === "read" || FILE_READ.test(verb)) return { ...described, reads: paths };
  if (kind === "edit" || FILE_EDIT.test(verb)) return { ...described, changes: paths };
  return FILE_DELETE.test(verb) ? { ...described, removes: paths } : undefined;
}

function commandEffects(words: readonly string[], folder: string): Effects {
  const command = /^-\w*c$/.test(words[1] ?? "") ? words.slice(2) : words;
  const { essence, lasting, onlyReads, ...files } = shellEffects(endsOf(command.join(" "), 20_000), folder);
  const weight = onlyReads ? "read" : "command";
  return { ...files, label: essence, kind: "shell", weight: lasting ? "action" : weight };
}

function effectsOf(name: string, fields: readonly Field[], profiles: readonly Profile[]): Effects {
  const kind = kindOfTool(profiles, name);
  const todos = todosIn(name, fields);
  if (todos) return { label: name, weight: "read", todos };
  if (kind === "plan") {
    const plan = redact(endsOf(valuesOf(fields, /^plan$/)[0] ?? "", LONGEST_PLAN)).trim();
    return { label: name, weight: "command", kind, plan };
  }
  const folder = valuesOf(fields, /^(?:workdir|cwd|dir_path)$/)[0]?.slice(0, 240) ?? "";
  const paths = valuesOf(fields, PATH_KEY).filter((path) => path && path.length <= 240);
  const words = valuesOf(fields, /^(?:commands?|cmd)$/);
  const resolved = paths.map((path) => resolvePath(folder, path));
  const onFiles =
    kind === "look" ? undefined : (fileEffects(name, fields, resolved, kind) ?? patchEffects(fields, folder));
  if (onFiles) return { ...onFiles, kind };
  const isShell = kind === "shell" || /bash|sh(?:ell)?$|^shell|exec|command|cmd|terminal|^run/i.test(name);
  if (isShell && words.length > 0) return commandEffects(words, folder);

  const shown = fields
    .slice(0, 12)
    .map(([key, value]) => startOf(safeLine(`${key}="${value}"`).replaceAll('"', ""), 120));
  const label = [name, ...shown].join(" ");
  if (RECALL.test(name)) return { label, kind: "look", weight: "read" };
  if (kind === "look" || kind === "skill" || kind === "task") return { label, kind, weight: "read" };
  const verb = verbOf(valuesOf(fields, /^(?:action|operation)$/)[0] ?? name);
  return { label, kind, weight: LOOKUP.test(verb) ? "lookup" : "action" };
}

/** The calls of one script share a result, and so a line. */
function together(all: readonly Effects[]): Effects {
  const told = all.filter(({ weight }) => weight !== "read");
  return {
    ...Object.assign({}, ...all),
    label: [...new Set((told.length > 0 ? told : all).map(({ label }) => label))].join(" ; "),
    weight: WEIGHTS.findLast((weight) => all.some((effects) => effects.weight === weight)),
    place: (told[0] ?? all[0])?.place,
    reads: all.flatMap(({ reads = [] }) => reads),
    changes: all.flatMap(({ changes = [] }) => changes),
    removes: all.flatMap(({ removes = [] }) => removes),
  };
}

const tidy = (paths: readonly string[] = []): string[] => [...new Set(paths)].slice(0, MOST_FILES).map(safeLine);

export function describeCall({ id, name, input }: CallPart, seq: number, profiles: readonly Profile[]): Call {
  const inner = typeof input === "string" && !input.startsWith("***") ? callsInScript(input) : [];
  const effects =
    inner.length > 0
      ? together(inner.map((call) => effectsOf(call.name, call.fields, profiles)))
      : effectsOf(name, fieldsOf(input), profiles);
  return {
    ...effects,
    id,
    seq,
    name,
    label: endsOf(safeLine(effects.label), LONGEST_LABEL),
    reads: tidy(effects.reads),
    changes: tidy(effects.changes),
    removes: tidy(effects.removes),
    folder: safeLine(effects.folder ?? ""),
    place: safeLine(effects.place ?? ""),
  };
}

/** The weight of a call of which only the label is left. A tool's has `key=value` after its name, or nothing. */
export function weightOfLabel(label: string): Weight {
  const tool = /^([\w.-]+)(?: \w+=|$)/.exec(label)?.[1];
  if (tool) return LOOKUP.test(verbOf(tool)) ? "lookup" : "action";
  return shellEffects(label, "").lasting ? "action" : "command";
}
