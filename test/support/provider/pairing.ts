import type { Message, ProtocolName } from "./types.ts";

export type Dialect = ProtocolName | "ai-sdk" | "pi" | "langchain";

interface Rules {
  /** What may stand between a call and its result, besides other results. */
  between: "nothing" | "assistant" | "anything";
  orphan(id: string, index: number): string;
  unanswered(ids: string, index: number): string;
}

const plain: Rules = {
  between: "nothing",
  orphan: (id, index) => `messages.${index}: the tool result ${id} answers no open call`,
  unanswered: (ids, index) => `messages.${index}: tool calls have no result: ${ids}`,
};

const RULES: Record<Dialect, Rules> = {
  "openai-chat": {
    between: "nothing",
    orphan: (id, index) =>
      `Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'. (messages.[${index}], ${id})`,
    unanswered: (ids) =>
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${ids}`,
  },
  "openai-responses": {
    between: "anything",
    orphan: (id) => `No tool call found for function call output with call_id ${id}.`,
    unanswered: (ids) => `No tool output found for function call ${ids}.`,
  },
  anthropic: {
    between: "assistant",
    orphan: (id, index) =>
      `messages.${index}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`,
    unanswered: (ids, index) =>
      `messages.${index}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${ids}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`,
  },
  gemini: {
    between: "nothing",
    orphan: () => "Please ensure that function response turn comes immediately after a function call turn.",
    unanswered: () =>
      "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
  },
  bedrock: {
    between: "nothing",
    orphan: (_, index) =>
      `The number of toolResult blocks at messages.${index}.content exceeds the number of toolUse blocks of previous turn.`,
    unanswered: (ids, index) =>
      `Expected toolResult blocks at messages.${index + 1}.content for the following Ids: ${ids}`,
  },
  ollama: plain,
  "ai-sdk": { ...plain, between: "assistant" },
  pi: plain,
  langchain: plain,
};

const ROLES = ["system", "user", "assistant", "tool"];

export interface PairingOptions {
  /** The last calls may still be waiting for their results. */
  allowPending?: boolean;
  /** Calls and reasoning may lie in history that the provider holds. */
  hidden?: boolean;
}

/** The rules of role, pairing and order, in the wording of the given API. */
export function pairingProblems(dialect: Dialect, messages: Message[], options: PairingOptions = {}): string[] {
  const rules = RULES[dialect];
  const problems: string[] = [];
  let open: string[] = [];
  const running = new Set<string>();
  let openedAt = 0;
  let answering = false;

  function closeCalls(): void {
    // pi writes an error result for each abandoned call before it sends.
    if (open.length > 0 && dialect !== "pi") problems.push(rules.unanswered(open.join(", "), openedAt));
    open = [];
  }

  for (const [index, { role, parts }] of messages.entries()) {
    if (!ROLES.includes(role)) problems.push(`messages.${index}.role: Invalid value: ${role}.`);
    const mayInterrupt =
      rules.between === "anything" || (rules.between === "assistant" && role === "assistant" && !answering);
    const startsWithResult = role === "tool" || (role === "user" && parts[0]?.kind === "result");
    if (!startsWithResult && !mayInterrupt) closeCalls();
    answering = startsWithResult;

    for (const { kind, id, staysOpen } of parts) {
      if (kind === "call") {
        if (role !== "assistant") problems.push(`messages.${index}: only an assistant message can call a tool`);
        if (staysOpen) running.add(id);
        else open.push(id);
        openedAt = index;
      } else if (kind === "result") {
        if (role !== "assistant" && open.includes(id)) open.splice(open.indexOf(id), 1);
        else if (!options.hidden && !running.has(id)) problems.push(rules.orphan(id, index));
        if (staysOpen) running.add(id);
        else running.delete(id);
      } else if (role === "user" && !mayInterrupt) closeCalls();
    }
  }
  const endsInToolLoop = ["assistant", "tool"].includes(messages.at(-1)?.role);
  if (!(options.allowPending && endsInToolLoop)) closeCalls();
  return dialect === "openai-responses" ? [...problems, ...strandedReasoning(messages, options)] : problems;
}

function strandedReasoning(items: Message[], { allowPending }: PairingOptions): string[] {
  return items.flatMap(({ parts: [part] }, index) => {
    const next = items[index + 1];
    if (part?.kind !== "thinking" || (next ? next.role === "assistant" : allowPending)) return [];
    return [`Item '${part.id}' of type 'reasoning' was provided without its required following item.`];
  });
}
