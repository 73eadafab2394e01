import type { Profile } from "../profile.ts";

const SETUP = /^This is the Gemini CLI\. We are setting up the context/;

export const geminiCli: Profile = {
  name: "gemini-cli",
  marks: {
    text: /^(?:<session_context>\s*)?This is the Gemini CLI\./,
    prompt: /You are (?:Gemini CLI|an? (?:non-)?interactive CLI agent specializing in software)/,
    tool: /^(?:run_shell_command|read_many_files|activate_skill)$/,
  },
  tags: [/session_context|hook_context|loaded_context|state_snapshot/],
  notices: [SETUP, /^(?:Here is the user's editor context|Here is a summary of changes in the user's editor|System: )/],
  contextMark: /^--- Content from referenced files ---$/,
  standing: [
    { name: "context", opening: /^<session_context>/, closing: "</session_context>" },
    { name: "context", opening: SETUP },
    { name: "rules", opening: /^<loaded_context>/, closing: "</loaded_context>" },
  ],
  tools: {
    look: /^(?:glob|grep_search|search_file_content|list_directory|read_many_files|update_topic)$/,
    read: /^read_file$/,
    edit: /^(?:write_file|replace)$/,
    shell: /^run_shell_command$/,
    ask: /^ask_user$/,
    skill: /^activate_skill$/,
  },
  saved: /^Successfully (?:modified|created|overwrote)/,
  refusal: /^(?:\{"error":")?\[Operation Cancelled\]/,
  envelope: /^(?:<untrusted_context>\n)?(?:Output: )?|\nProcess Group PGID: \d+|\n<\/untrusted_context>$/g,
  jobs: {
    running: /^(?:<untrusted_context>\n)?Command (?:moved to|is running in) background[^\d\n]{1,20}(\d{1,10})/,
    ended: /Exit Code: |No such process/,
  },
  folder: /(?:currently working in the directory:|\*\*Workspace Directories:\*\*\s+-) ([^\n]{1,240})/,
};
