import type { Profile } from "../profile.ts";

const OBSERVATIONS: readonly RegExp[] = [
  /^(?:<exception>[\s\S]{0,2000}<\/exception>\s*)?<returncode>-?\d+<\/returncode>/,
  /^\{\s*"returncode":/,
  /^(?:OBSERVATION:|Observation:(?:\n| *<)|EXECUTION RESULT of \[|API output:|exitcode: -?\d+ \(execution)/,
  /^<(?:tool_response|tool_result|function_results|observation)[ >]/,
  /^(?:Please always provide EXACTLY ONE action|Tool call error:|The last command <command>)/,
];
const SHELL_STATE = /\(Open file: [^\n]*\)\n\(Current directory: [^\n]*\)\nbash-\$$/;

/** Harnesses that have no tool role and send a tool's output as the user, such as SWE-agent. */
export const textTools: Profile = {
  name: "text-tools",
  marks: { text: new RegExp([...OBSERVATIONS, SHELL_STATE].map(({ source }) => source).join("|")) },
  observation: (text) =>
    OBSERVATIONS.some((pattern) => pattern.test(text)) || SHELL_STATE.test(text.slice(-600))
      ? { output: text }
      : undefined,
};
