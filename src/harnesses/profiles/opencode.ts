import type { Profile } from "../profile.ts";

const PLAN_MODE = /^<system-reminder>\s*# Plan Mode - System Reminder/;
const BUILD_MODE = /^<system-reminder>\s*Your operational mode has changed from plan to build/;

export const openCode: Profile = {
  name: "opencode",
  marks: {
    text: new RegExp(`${PLAN_MODE.source}|${BUILD_MODE.source}`, "m"),
    prompt: /You are opencode\b/i,
    tool: /^(?:todowrite|webfetch)$/,
  },
  tags: [/system-reminder/],
  notices: [
    /^(?:Continue if you have next steps|The following tool was executed by the user|Summarize the task tool output)/,
    /^(?:Called the Read tool with the following input|<(?:path|file)>)/,
  ],
  standing: [
    { name: "mode", opening: PLAN_MODE, closing: "</system-reminder>" },
    { name: "mode", opening: BUILD_MODE, closing: "</system-reminder>", lifts: true },
  ],
  tools: {
    look: /^(?:grep|glob|list|lsp|todoread)$/,
    read: /^read$/,
    edit: /^(?:edit|multiedit|write|apply_patch)$/,
    shell: /^bash$/,
    ask: /^question$/,
    skill: /^skill$/,
    agent: /^task$/,
  },
  saved: /^(?:Edit applied successfully|Wrote file successfully|Success\. Updated)/,
  refusal: /^(?:Error: )?The user rejected permission to use this specific tool call/,
  feedback:
    /^(?:Error: )?The user rejected permission to use this specific tool call with the following feedback: ([\s\S]*)/,
};
