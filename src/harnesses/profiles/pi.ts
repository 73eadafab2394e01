import type { Profile } from "../profile.ts";

const USERS_COMMAND = /^Ran `[^\n]{1,2000}`\n(?:```|\(no output\))/;

export const pi: Profile = {
  name: "pi",
  alongside: "openclaw",
  marks: { text: /^<skill name="[^"\n]{1,80}" location=/, prompt: /operating inside pi\b/ },
  tags: [/skill(?= name="[^"\n]{1,80}" location=)/],
  notices: [/^The following is a summary of a branch/],
  observation: (text) => (USERS_COMMAND.test(text) ? { output: text } : undefined),
  standing: [{ name: "skill", opening: /^<skill name="([^"\n]{1,80})" location=/, closing: "</skill>" }],
  tools: { look: /^(?:grep|find|ls)$/, read: /^read$/, edit: /^(?:edit|write)$/, shell: /^bash$/ },
  saved: /^Successfully (?:replaced|wrote)/,
  summaryPreface: /^The conversation history before this point was compacted/,
  summaryOrders: /^<\/summary>/,
};
