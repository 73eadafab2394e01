import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { extend } from "../../../src/hosts/pi/extension.ts";
import type { Driver } from "../driver.ts";
import { chatClient } from "../openai.ts";

const EPOCH = 1_700_000_000_000;
/** pi's logs, which outlive a restart. An entry's id is its place. */
const logs = new WeakMap();

const textOf = ({ content, summary }) =>
  summary ?? (typeof content === "string" ? content : content.map(({ text = "" }) => text).join(""));

function toChat(message) {
  const content = textOf(message);
  if (message.role === "toolResult") return { role: "tool", tool_call_id: message.toolCallId, content };
  if (message.role !== "assistant") return { role: "user", content };
  const calls = message.content
    .filter(({ type }) => type === "toolCall")
    .map(({ id, name, arguments: input }) => ({
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
  return { role: "assistant", content, ...(calls.length > 0 && { tool_calls: calls }) };
}

function projectionOf(entries) {
  const omitted = new Set(entries.map(({ targetId }) => targetId));
  const compaction = entries.findLast(({ type }) => type === "compaction");
  const kept = entries.slice(Number(compaction?.firstKeptEntryId ?? compaction?.id ?? 0));
  const messages = kept.filter(({ id, message }) => message && !omitted.has(id)).map(({ message }) => message);
  return {
    messages: compaction ? [{ role: "compactionSummary", summary: compaction.summary }, ...messages] : messages,
  };
}

/** The extension under the events that pi raises. test/agents has it in the real pi. */
export const pi: Driver = async (site) => {
  const { provider, window, folder, store } = site;
  const entries = logs.get(site) ?? logs.set(site, []).get(site);
  const append = (entry) => entries.push({ ...entry, id: `${entries.length}`, parentId: entries.at(-1)?.id ?? null });
  const add = (message) => append({ type: "message", message });
  const timestamp = () => EPOCH + entries.length;

  const chat = chatClient(provider.baseURL);
  async function complete({ systemPrompt, messages }) {
    const reply = { role: "assistant", content: [], timestamp: timestamp() };
    try {
      const {
        messages: [said],
        text,
        usage,
      } = await chat({ system: systemPrompt }, messages.map(toChat));
      const calls = (said.tool_calls ?? []).map(({ id, function: { name, arguments: input } }) => {
        return { type: "toolCall", id, name, arguments: JSON.parse(input) };
      });
      const content = calls.length > 0 ? calls : [{ type: "text", text }];
      return {
        ...reply,
        content,
        usage: { input: usage.input, output: usage.output },
        stopReason: calls[0] ? "toolUse" : "stop",
      };
    } catch ({ message }) {
      return { ...reply, stopReason: "error", errorMessage: message };
    }
  }

  const notices = [];
  const context = {
    hasUI: true,
    ui: { notify: (text) => notices.push(text) },
    model: { provider: "mock", id: "m", contextWindow: window, maxTokens: 1_024 },
    modelRegistry: { streamSimple: (_, request) => ({ result: () => complete(request) }) },
    sessionManager: {
      getSessionId: () => "s",
      getSessionFile: () => "s.jsonl",
      getLeafEntry: () => entries.at(-1),
      getEntry: (id) => entries[id],
      buildSessionProjection: () => projectionOf(entries),
    },
  };
  const handlers = {};
  const config = join(folder, "throughline.json5");
  writeFileSync(config, JSON.stringify({ ...site.config, store }));
  extend({
    config,
    library: {
      convertToLlm: (messages) => messages,
      sessionEntryToContextMessages: ({ message }) => (message ? [message] : []),
    },
    pi: {
      on: (name, handler) => Object.assign(handlers, { [name]: handler }),
      registerTool: ({ name, execute }) => Object.assign(handlers, { [name]: execute }),
      registerCommand: (name, { handler }) => Object.assign(handlers, { [name]: handler }),
      getActiveTools: () => ["recall_search"],
      getSettings: () => ({}),
    },
  });
  const emit = (name, event = {}) => handlers[name](event, context);

  async function step() {
    const given = structuredClone(projectionOf(entries));
    const { messages } = (await emit("context", given)) ?? given;
    await emit("context_with_system", { messages });
    const message = await complete({ messages });
    await emit("message_end", { message });
    const messageEntryId = `${add(message) - 1}`;
    for (const { id, name, arguments: input } of message.content.filter(({ type }) => type === "toolCall")) {
      const { content } = await handlers[name](id, input, undefined, undefined, context);
      add({ role: "toolResult", toolCallId: id, toolName: name, content, timestamp: timestamp() });
    }
    for (const entry of (await emit("turn_end", { entries: [], messageEntryId }))?.entries ?? []) append(entry);
    return message;
  }

  return {
    async ask({ messages }) {
      add({ role: "user", content: messages.at(-1).content, timestamp: timestamp() });
      for (;;) {
        const reply = await step();
        if (reply.stopReason === "stop") return [toChat(reply)];
        if (reply.stopReason === "error" && !(await emit("agent_before_settle"))) throw new Error(reply.errorMessage);
      }
    },
    async compact() {
      const answer = await emit("session_before_compact", { reason: "manual", signal: new AbortController().signal });
      if (!answer?.compaction) throw new Error(notices.at(-1));
      append({ type: "compaction", ...answer.compaction });
    },
    undo: () => emit("throughline", "undo"),
    async idle() {
      do await emit("throughline", "status");
      while (/being written|preparing/i.test(notices.at(-1)) && (await sleep(10, true)));
    },
    close: () => emit("session_shutdown"),
  };
};
