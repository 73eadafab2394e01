import { stripVTControlCharacters } from "node:util";
import type { ResultPart } from "../../conversation/message.ts";
import type { Profile } from "../../harnesses/profile.ts";
import { kindOfTool } from "../../harnesses/recognise.ts";
import { endsOf, startOf } from "../excerpt.ts";
import { unescaped } from "./arguments.ts";
import { type Call, safeLine } from "./calls.ts";

/** What came back from a call. */
export interface Outcome {
  /** The format, the harness or the exit code says so. False doesn't mean that it worked. */
  readonly failed: boolean;
  /** What to show beside the files that the call changes, unless an exit code or the harness vouches for that. */
  doubt(): string | undefined;
  /** The start of the result on one line, after any verdict in brackets. Most results are never shown. */
  gist(): string;
  /** Its two ends, without what the harness put around it. */
  readonly output: string;
}

const LONGEST_GIST = { ask: 700, agent: 500, action: 400, other: 280 };
/** Where a shell tool puts the exit code: before the output or after it. */
const EXIT_CODE =
  /^(?:<returncode>|\(?(?:Exit code:?|(?:Process|Command) exited with code) )(-?\d+)(?:<\/returncode>|\))?$|"(?:exit_?code|returncode)": ?(-?\d+)/im;
const COMMIT = /^\[\S{1,120} (?:\(root-commit\) )?[\da-f]{7,40}\]/m;
/** An exit code speaks only for a command's last part, but a shell and its file tools sign their errors. */
const COMPLAINT = /^(?:\/\S{0,80}\/)?(?:rm|mv|cp|sed|tee|(?:ba|da|z)?sh)(?::\d+)?: .+/m;
const JSON_OUTPUT = /^\{"output":"([\s\S]*)","metadata":\{[^{}]*\}\}$/;

/** A command says at its end how it went, and so may an action that first repeats its request. */
function shortened(line: string, { kind, weight }: Call, isShell: boolean): string {
  if (isShell) return endsOf(line, LONGEST_GIST.other);
  if (kind === "ask" || kind === "agent") return startOf(line, LONGEST_GIST[kind]);
  return weight === "action" ? endsOf(line, LONGEST_GIST.action) : startOf(line, LONGEST_GIST.other);
}

/** Whether a result that is held opens with the verdict that its call failed. */
export const isFailure = (result: string): boolean => /^\[(?:exit code (?!0\])|error\]|refused\])/.test(result);

export function outcomeOf({ text, isError }: ResultPart, call: Call, profiles: readonly Profile[]): Outcome {
  if (profiles.some(({ refusal }) => refusal?.test(text)))
    return { failed: true, doubt: () => undefined, gist: () => "[refused]", output: "" };

  const plain = profiles.find(({ plainResult }) => plainResult)?.plainResult?.(text) ?? text;
  const ends = stripVTControlCharacters(endsOf(plain, 8_000));
  const isShell = call.kind === "shell" || call.label.startsWith("apply_patch ");
  const status = isShell ? (EXIT_CODE.exec(ends.slice(0, 120)) ?? EXIT_CODE.exec(ends.slice(-80))) : null;
  const code = Number(status?.[1] ?? status?.[2] ?? 0);
  const printed = JSON_OUTPUT.exec(ends)?.[1];
  let output = printed === undefined ? ends.replace(status?.[0] ?? "", "") : unescaped(printed);
  for (const { envelope } of profiles) if (envelope) output = output.replace(envelope, "");

  const verdict = status && code !== 0 ? `[exit code ${code}]` : isError ? "[error]" : "";
  function gistOf(): string {
    // What hooks print ahead of a commit would hide its hash.
    const start = isShell && !verdict ? Math.max(output.search(COMMIT), 0) : 0;
    const line = safeLine(output.slice(start).replace(/^<\/?output>$/gm, ""));
    return `${verdict} ${shortened(line, call, isShell)}`.trim() || (status ? "[exit code 0]" : "[no output]");
  }
  function doubt(): string | undefined {
    const complaint = isShell ? COMPLAINT.exec(output)?.[0] : undefined;
    if (complaint) return safeLine(complaint);
    // A harness reports it when a command of its own shell fails.
    const isVouchedFor =
      status !== null ||
      kindOfTool(profiles, call.name) === "shell" ||
      profiles.some(({ saved }) => saved?.test(output));
    return isVouchedFor ? undefined : gist();
  }
  let held: string | undefined;
  const gist = (): string => (held ??= gistOf());
  return { failed: verdict !== "", doubt, gist, output };
}
