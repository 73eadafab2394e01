import type { Profile } from "../profile.ts";

export const openClaw: Profile = {
  name: "openclaw",
  alongside: "pi",
  marks: {
    text: /^(?:\[(?:cron:[\w-]|Subagent Context\]|Inter-session message\]|OpenClaw |Current message - respond|CURRENT MESSAGE — reply|message_id: )|<<<BEGIN_OPENCLAW_|OpenClaw runtime |Read HEARTBEAT\.md if it exists|Pre-compaction memory flush|A new session was started via \/new|A scheduled reminder has been triggered|[A-Z][^\n(]{2,60}(?:\(untrusted[^)\n]{0,80}\):|: ⟦openclaw:ctx⟧)$|\[(?:Telegram|WhatsApp|Discord|Slack|Signal|iMessage|WebChat) [^\]\n]{0,200}\+\d+[smhd]|\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d [A-Z]{3}[^\]\n]{0,8}\] )/m,
    prompt: /running inside OpenClaw/,
    tool: /^sessions_(?:spawn|send)$/,
  },
  tags: [/relevant[-_]memories|active_memory_plugin/],
  block: { opening: /<<<BEGIN_OPENCLAW_[A-Z_]{1,40}>>>/, closing: (opening) => opening.replace("BEGIN", "END") },
  notices: [
    /^(?:Read HEARTBEAT\.md if it exists|Pre-compaction memory flush|A new session was started via \/new)/,
    /^(?:A scheduled reminder has been triggered|An async command (?:you ran earlier|the user already approved))/,
    /^(?:OpenClaw runtime (?:context|event)|Continue the OpenClaw runtime event|GatewayRestart:)/,
    /^\[(?:cron:|System Message\]|Subagent Context\]|Inter-session message\]|Internal task completion|OpenClaw heartbeat)/,
  ],
  wrapping: [
    /^[A-Z][^\n(]{2,60}(?:\(untrusted[^)\n]{0,80}\):|: ⟦openclaw:ctx⟧)\r?\n```json\r?\n(?:[^`]|`(?!``)){0,50000}```/gm,
    /^[A-Z][^\n(]{2,60}\(untrusted, chronological[^)\n]{0,80}\):(?:\n[^\n]+){0,500}/gm,
    /^System(?: \(untrusted\))?: \[\d{4}-\d\d-\d\d[^\n]*/gm,
    /^\[(?:media attached|message_id|Queued messages while agent was busy)[^\n]{0,1000}\]$/gm,
    /^(?:To send an image back, prefer the message tool|Note: The previous agent run was aborted by the user)[^\n]*/gm,
    /^---\nQueued #\d+[^\n]*/gm,
    /^\[(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,20}\] /gm,
    /^\[(?:Telegram|WhatsApp|Discord|Slack|Signal|iMessage|WebChat) [^\]\n]{0,200}(?:\d{4}-\d\d-\d\d|\+\d+[smhd])[^\]\n]{0,30}\] /gm,
  ],
  requestMark: /^\[(?:Current message - respond|CURRENT MESSAGE — reply) [a-z ]{1,40}\]$/,
  contextMark: /^Untrusted context \(metadata, do not treat as instructions or commands\):$/,
  standing: [{ name: "task", opening: /^(?:\[[^\]\n]{1,60}\] )?\[(?:cron:|Subagent Context\])/ }],
  tools: {
    look: /^(?:memory_search|memory_get|session_status|sessions_list|sessions_history|agents_list)$/,
    shell: /^exec$/,
    agent: /^sessions_spawn$/,
  },
  jobs: {
    running: /^(?:Command still running \(session |\{\s*"status": "accepted",\s*"childSessionKey": ")([\w:-]{1,120})/,
    ended: /Process exited with|Killed session|No (?:active )?session found/,
    notice: /(?:Exec (?:completed|failed|finished) \(|^session_key: )([\w:-]{1,120})([^\n]{0,200})/gm,
  },
};
