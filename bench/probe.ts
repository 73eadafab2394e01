// Usage: scripts/with-node24 node bench/probe.ts
// Plants facts and rules in one scripted conversation, has each product compact it three times, then asks for them.
// A real model writes the summaries and the answers, at temperature 0. Nobody has recall tools.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import OpenAI from "openai";
import type { ChatCompletionFunctionTool } from "openai/resources";
import { type LiveServer, startLlamaServer } from "../test/support/live-servers.ts";
import { type ProviderRequest, type Reply, startProvider } from "../test/support/provider/provider.ts";
import { type Row, table } from "./markdown.ts";
import { API_KEY, CONTENDERS, type Contender, type ContenderName } from "./peers/contender.ts";
import { PROBES, ROUNDS } from "./probe-script.ts";

// OpenClaw logs each call to standard output, where the tables go.
process.env.OPENCLAW_LOG_LEVEL = "error";

const NAMES: ContenderName[] = ["Throughline", "OpenClaw default"];
const WINDOW = 4_096;
const TAIL = 150;
const SUMMARY_TOKENS = 450;
const ANSWER_TOKENS = 32;
const SYSTEM = "You help to run the software of a ferry company. Answer in one short sentence.";
const SHELL: ChatCompletionFunctionTool = {
  type: "function",
  function: {
    name: "bash",
    description: "Runs a command.",
    parameters: { type: "object", properties: { command: { type: "string" } } },
  },
};

const note = (text: string): boolean => process.stderr.write(`${text}\n`);
const holds = (text: string, answer: string): boolean => text.toLowerCase().includes(answer.toLowerCase());

/** The model's chat template has no tools, so calls and results reach it as text. */
async function askModel({ url, model }: LiveServer, request: ProviderRequest, cap?: number): Promise<Reply> {
  const said = request.messages.map(({ role, text }) => ({
    role: role === "assistant" ? ("assistant" as const) : ("user" as const),
    content: text,
  }));
  const { choices } = await new OpenAI({
    baseURL: `${url}/v1`,
    apiKey: API_KEY,
    maxRetries: 0,
  }).chat.completions.create(
    { model, temperature: 0, max_tokens: cap, messages: [{ role: "system", content: request.system }, ...said] },
    { signal: request.signal },
  );
  const [{ message, finish_reason }] = choices;
  return { text: message.content ?? "", stop: finish_reason === "length" ? "length" : undefined };
}

/** Returns the number of compactions that succeeded. `script` is given each reply before it is asked for. */
async function converse(contender: Contender, script: (reply: Reply) => void): Promise<number> {
  let compactions = 0;
  for (const [round, exchanges] of ROUNDS.entries()) {
    for (const [index, { user, tool, reply }] of exchanges.entries()) {
      const id = `call_${round}_${index}`;
      script(tool ? { toolCalls: [{ id, name: "bash", input: { command: tool.command } }] } : { text: reply });
      await contender.turn([{ role: "user", content: user }]);
      if (!tool) continue;
      script({ text: reply });
      await contender.turn([{ role: "tool", tool_call_id: id, content: tool.output }]);
    }
    try {
      if (await contender.compact?.()) compactions++;
    } catch (error) {
      note(`The compaction failed: ${error}`);
    }
  }
  return compactions;
}

async function probe(name: ContenderName, server: LiveServer): Promise<{ totals: Row; outcomes: string[] }> {
  const scripted: Reply[] = [];
  let summaryCalls = 0;
  const relay = await startProvider({
    window: WINDOW,
    async respond(request) {
      if (scripted.length > 0) return scripted.shift();
      const isQuestion = PROBES.some(({ question }) => question === request.lastUserText);
      const reply = await askModel(server, request, isQuestion ? ANSWER_TOKENS : request.maxOutput);
      if (!isQuestion) note(`--- ${name}, summary call ${++summaryCalls}\n${reply.text}`);
      return reply;
    },
  });
  const folder = mkdtempSync(join(tmpdir(), "throughline-probe-"));
  const contender = await CONTENDERS[name]({
    baseURL: relay.baseURL,
    model: server.model,
    window: WINDOW,
    tail: TAIL,
    maxOutputTokens: SUMMARY_TOKENS,
    system: SYSTEM,
    tools: [SHELL],
    folder,
  });
  try {
    const compactions = await converse(contender, (reply) => scripted.push(reply));
    const firstQuestion = relay.requests.length;
    const right: boolean[] = [];
    for (const { question, answer } of PROBES) {
      const given = await contender.turn([{ role: "user", content: question }]);
      note(`${question} ${given}`);
      right.push(holds(given, answer));
    }
    const context = relay.requests[firstQuestion];
    note(`--- ${name}, context\n${context.text}`);
    const kept = PROBES.map(({ answer }) => holds(context.text, answer));
    const score = (hits: boolean[]): string => `${hits.filter(Boolean).length} of ${hits.length}`;
    return {
      totals: {
        Product: name,
        Compactions: compactions,
        "Summary calls": summaryCalls,
        "Context tokens": context.tokens,
        "In the context": score(kept),
        Answered: score(right),
      },
      outcomes: kept.map((isKept, index) => `${isKept ? "kept" : "lost"}, ${right[index] ? "right" : "wrong"}`),
    };
  } finally {
    await contender.close?.();
    await relay.close();
    rmSync(folder, { recursive: true });
  }
}

const server = await startLlamaServer({ window: WINDOW });
try {
  const totals: Row[] = [];
  const details: Row[] = PROBES.map(({ answer, planted }) => ({ Probe: answer, "Planted in": planted }));
  for (const name of NAMES) {
    const result = await probe(name, server);
    totals.push(result.totals);
    for (const [index, outcome] of result.outcomes.entries()) details[index][name] = outcome;
  }
  console.log(`${server.model}, a window of ${WINDOW} tokens and a tail of ${TAIL}, one conversation\n`);
  console.log(`${table(totals)}\n${table(details)}`);
} finally {
  await server.stop();
}
