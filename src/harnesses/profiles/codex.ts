import type { Profile } from "../profile.ts";

/** What a script prints of a command: a line of JSON, with the output last. */
const COMMAND_RESULT = /\{("(?:chunk_id|wall_time_seconds)":[^{}\n]{0,300}?)"output":"(.*)"\}$/gm;
const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;

/** Escapes are read one by one, since Codex may have cut the middle out of the JSON. Any failure's code goes first. */
function plainResult(text: string): string {
  const codes: string[] = [];
  const plain = text.replace(COMMAND_RESULT, (_, fields: string, output: string) => {
    codes.push(...(/(?<="exit_code":)-?\d+/.exec(fields) ?? []));
    return output.replace(ESCAPE, (escaped) => JSON.parse(`"${escaped}"`));
  });
  const code = codes.find((candidate) => candidate !== "0") ?? codes[0];
  return code === undefined ? plain : `Process exited with code ${code}\n${plain}`;
}

export const codex: Profile = {
  name: "codex",
  marks: {
    text: /^(?:<(?:environment_context|user_instructions|user_shell_command|turn_aborted|subagent_notification|codex_internal_context)[ >]|<skill>\n<name>|# AGENTS\.md instructions\b|#{1,2} My request for Codex:$|Warning: apply_patch was requested via)/m,
    prompt: /You are Codex\b|running in the Codex CLI|<permissions instructions>/,
    tool: /^(?:exec_command|write_stdin|shell_command)$/,
  },
  tags: [
    /environment_context|user_instructions|user_shell_command|turn_aborted|skill(?=>\n<name>)/,
    /permissions instructions|collaboration_mode|codex_internal_context|subagent_notification/,
  ],
  notices: [
    /^# AGENTS\.md instructions\b/,
    /^Warning: (?:apply_patch was requested via|The maximum number of unified exec processes)/,
  ],
  wrapping: [/^<\/?image(?: name=[^\n>]{1,80})?>$/gm],
  requestMark: /^#{1,2} My request for Codex:$/,
  standing: [
    { name: "rules", opening: /^# AGENTS\.md instructions\b(?: for ([^\n]{1,300}))?/, closing: "</INSTRUCTIONS>" },
    { name: "rules", opening: /^<user_instructions>/, closing: "</user_instructions>" },
    { name: "environment", opening: /^<environment_context>/, closing: "</environment_context>" },
    { name: "mode", opening: /^<collaboration_mode>/, closing: "</collaboration_mode>" },
    { name: "skill", opening: /^<skill>\n<name>([^<\n]{1,80})/, closing: "</skill>" },
  ],
  tools: {
    look: /^(?:view_image|list_dir|grep_files|tool_search|wait|wait_agent)$/,
    ask: /^request_user_input$/,
    agent: /^spawn_agent$/,
  },
  saved: /^Success\. Updated the following files/m,
  refusal: /^(?:(?:exec command|patch) rejected by user|aborted by user)/,
  envelope: /^(?:Chunk ID: \w+|Wall time:? [\d.]+ seconds|Original token count: \d+|Output:|Script completed)$/gm,
  plainResult,
  jobs: {
    running:
      /^(?:(?:Chunk ID|Wall time)[^\n]*\n){0,2}(?:Process running with session ID |Script running with cell ID |\{"agent_id":"|Script completed\n[\s\S]{0,200}?"session_id": ?)([\w-]{1,64})/,
    ended:
      /^Process exited with code|^Script (?:completed|failed|terminated)|Unknown (?:process|session) id|"(?:completed|errored)":|"previous_status"/m,
    notice: /<subagent_notification>\s*\{"agent_(?:id|path)":"([\w/-]{1,64})","status":([^\n]{1,300})/g,
  },
  folder: /<cwd>([^<\n]{1,240})<\/cwd>/,
  summaryPreface: /^Another language model started to solve this problem/,
};
