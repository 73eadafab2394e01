import type { Client } from "./client.ts";

/** It holds these models to 200,000 tokens unless the user picks their `[1m]` variant. */
const STANDARD_WINDOW_MODEL = /claude-(?:3|(?:opus|sonnet|haiku)-4(?!-[7-9]\b))/;

/** It names a request's class only to Anthropic itself, or with `CLAUDE_CODE_GATEWAY_HINT_HEADERS` set. */
export const claudeCode: Client = (header, model) => {
  const session = header("x-claude-code-session-id");
  if (!session) return undefined;
  const agent = header("x-claude-code-agent-id");
  const isStandard = STANDARD_WINDOW_MODEL.test(model) && !header("anthropic-beta").includes("context-1m");
  return {
    session: agent ? `${session}/${agent}` : session,
    isSubAgent: agent !== "",
    isSideCall: ["auxiliary", "compaction"].includes(header("x-claude-code-request-class")),
    window: isStandard ? 200_000 : undefined,
  };
};
