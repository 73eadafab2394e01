import { randomUUID } from "node:crypto";
import { PassThrough } from "node:stream";
import { register } from "../../../src/hosts/claude-code/plugin/hooks.ts";
import { serve } from "../../../src/hosts/claude-code/worker.ts";
import { createEngine } from "../../../src/index.ts";
import type { Driver } from "../driver.ts";
import { chatClient } from "../openai.ts";

/** Claude Code's transcripts, which outlive a restart. */
const transcripts = new WeakMap();

const row = (role, text, more = {}) => ({ role, text, toolUses: [], ...more, handle: randomUUID() });

function toApi(rows) {
  const messages = [];
  for (const { role, text, toolUses, toolResults = [] } of rows) {
    const content = [
      ...toolResults.map(({ tool_use_id, text }) => ({ type: "tool_result", tool_use_id, content: text })),
      ...(text ? [{ type: "text", text }] : []),
      ...toolUses.map(({ tool_use_id: id, tool: name, input }) => ({ type: "tool_use", id, name, input })),
    ];
    if (messages.at(-1)?.role === role) messages.at(-1).content.push(...content);
    else messages.push({ role, content });
  }
  return messages;
}

function toChat({ role, text, toolUses, toolResults }) {
  if (toolResults) return { role: "tool", tool_call_id: toolResults[0].tool_use_id, content: toolResults[0].text };
  const calls = toolUses.map(({ tool_use_id: id, tool: name, input }) => {
    return { id, type: "function", function: { name, arguments: JSON.stringify(input) } };
  });
  return { role, content: text, ...(calls.length > 0 && { tool_calls: calls }) };
}

/** The hooks and their worker, under the events that Claude Code raises. test/agents has them in the real client. */
export const claudeCode: Driver = async (site) => {
  const { provider, window, store, config, logger, onEvent, now } = site;
  const engine = await createEngine({ store, config, logger, onEvent, now });
  const transcript = transcripts.get(site) ?? transcripts.set(site, { rows: [], tokens: 0 }).get(site);
  const threshold = Math.floor(window * 0.8);
  const chat = chatClient(provider.baseURL);
  async function send(rows, system = undefined) {
    const { messages, text, usage } = await chat({ system }, rows.map(toChat));
    return { reply: messages[0], text, usage: { input_tokens: usage.input, output_tokens: usage.output } };
  }

  const output = new PassThrough({ objectMode: true });
  const pieces = output[Symbol.asyncIterator]();
  const worker = serve(engine, (text) => output.write({ stream: "stdout", text }));
  const lingering = [];
  const $ = {
    plugin: { root: "" },
    fs: { read: async () => "{}" },
    ui: { log: (text) => logger.warn({}, text) },
    command: { register: async () => {} },
    process: {
      open: async () => ({}),
      send: async ({ text }) => worker.receive(text),
      read: async () => (await pieces.next()).value ?? { exit: {} },
    },
    session: {
      id: async () => "s",
      model: async () => "m",
      usage: async () => ({
        context: { window, breakdown: { rawMaxTokens: window, autoCompactThreshold: threshold } },
      }),
      messages: async () => toApi(transcript.rows),
      waitUntil: (work) => lingering.push(work),
    },
    model: {
      complete: ({ from, system, prompt }) =>
        send([...(from ? transcript.rows : []), row("user", prompt)], system).then(
          ({ text, usage }) => ({ isAnswered: true, text, usage }),
          ({ status }) => ({ isAnswered: false, reason: "api-error", status }),
        ),
    },
  };
  const hooks = {};
  register((name, ...rest) => Object.assign(hooks, { [name]: rest.at(-1) }));
  await hooks["session.start"]($, {}, async () => {});

  async function compact(trigger, instructions = undefined) {
    const builtIn = () => Promise.reject(new Error("The built-in compaction was asked for."));
    builtIn.signal = new AbortController().signal;
    const { messages, skip } = await hooks["session.compact"](
      $,
      { trigger, instructions, messages: transcript.rows },
      builtIn,
    );
    if (skip) throw new Error(skip);
    Object.assign(transcript, { rows: messages.map(({ role, text, ...more }) => row(role, text, more)), tokens: 0 });
  }

  async function step() {
    // biome-ignore lint/correctness/useYield: the stream of a step has no pieces here.
    const stream = hooks["turn.step"]($, { model: "m" }, async function* () {
      return await send(transcript.rows);
    });
    return (await stream.next()).value;
  }

  return {
    async ask({ messages }) {
      const { content } = messages.at(-1);
      transcript.rows.push(row("user", content));
      if (transcript.tokens + content.length / 4 > threshold) await compact("auto");
      for (;;) {
        const { reply, text, usage } = await step().catch(async (error) => {
          if (!/context length/.test(error.message)) throw error;
          await compact("auto");
          return step();
        });
        transcript.tokens = usage.input_tokens + usage.output_tokens;
        const [call] = reply.tool_calls ?? [];
        const use = call && {
          tool_use_id: call.id,
          tool: call.function.name,
          input: JSON.parse(call.function.arguments),
        };
        transcript.rows.push(row("assistant", text, { toolUses: use ? [use] : [] }));
        if (!use) {
          await hooks["turn.complete"]($, {}, async () => {});
          return [reply];
        }
        const { result } = await hooks["tool.call"]($, { tool: use.tool, ...use.input });
        transcript.rows.push(row("user", "", { toolResults: [{ tool_use_id: call.id, text: result }] }));
      }
    },
    compact: () => compact("manual"),
    undo: () => compact("manual", "undo"),
    idle: () => Promise.all(lingering.splice(0)),
    async close() {
      await engine.close();
      output.end();
      await new Promise((resolve) => output.on("close", () => setImmediate(resolve)));
    },
  };
};
