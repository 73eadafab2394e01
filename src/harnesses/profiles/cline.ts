import type { Observation, Profile } from "../profile.ts";

const HEADER = /^\[([a-z]+_[a-z_]+)(?: for '?([^\n]{1,500}?)'?)?\] Result:\s*/;
const SCOLDING = /^\[ERROR\] You did not use a tool/;
const NOTES = /\n(?:<environment_details>|# task_progress |# TODO LIST UPDATE)/;
const REQUEST = /^(?:\[TASK RESUMPTION\][^<]{0,2000})?<(task|user_message|feedback|answer)>([\s\S]*?)<\/\1>/;
/** Cline itself writes the start of these tools' results. That of a file or a page could be anything. */
const OPENED_BY_CLINE =
  /^(?:execute_command|write_to_file|replace_in_file|apply_patch|browser_action|attempt_completion|ask_followup_question|plan_mode_respond|new_task)$/;
const FEEDBACK =
  /^(?:The user (?:denied this operation|provided|has provided)[^<]{0,300}|\[The user has switched[^<]{0,300})?<(feedback|answer|user_message)>([\s\S]*?)<\/\1>/;

function observation(text: string): Observation | undefined {
  const [header, tool, subject] = HEADER.exec(text) ?? [];
  if (header) return { tool, subject, output: text.slice(header.length).split(NOTES)[0] ?? "" };
  return SCOLDING.test(text) ? { output: "" } : undefined;
}

function typedWithin(text: string): string | undefined {
  const { tool = "", output = "" } = observation(text) ?? {};
  return (OPENED_BY_CLINE.test(tool) ? FEEDBACK.exec(output) : REQUEST.exec(text))?.[2]?.trim();
}

export const cline: Profile = {
  name: "cline",
  marks: {
    text: new RegExp(`${HEADER.source}|${SCOLDING.source}|^<environment_details>|^# task_progress `, "m"),
    prompt: /You are Cline\b/,
    tool: /^(?:write_to_file|replace_in_file|attempt_completion)$/,
  },
  tags: [/environment_details/],
  notices: [/^(?:# task_progress |# TODO LIST UPDATE|\[TASK RESUMPTION\])/],
  typedWithin,
  observation,
  tools: {
    look: /^(?:list_files|search_files|list_code_definition_names|attempt_completion|plan_mode_respond|focus_chain)$/,
    read: /^read_file$/,
    edit: /^(?:write_to_file|replace_in_file)$/,
    shell: /^execute_command$/,
    ask: /^ask_followup_question$/,
    skill: /^use_skill$/,
  },
  saved: /^The content was successfully saved/,
  refusal: /^The user denied this operation/,
  folder: /^# Current Working Directory \(([^\n]{1,240})\) Files/m,
};
