import { type Format, readMessage } from "../../src/conversation/codec.ts";
import { partsOf, proseOf, type Reading } from "../../src/conversation/message.ts";
import { codecFor } from "../../src/formats/codecs.ts";
import { openTranscript } from "../../src/transcripts/open.ts";
import { builderFor } from "./conversations.ts";
import type { Reply } from "./provider/provider.ts";

/** One model call of a recorded session. */
export interface Step {
  /** What the user, the harness and the tools added before the call. */
  add: unknown[];
  /** What the model answered: as messages, and as a script for the loopback provider. */
  reply: unknown[];
  script: Reply;
}

export interface Recording {
  system: string;
  tools: string[];
  steps: Step[];
}

async function readingsOf(path: string): Promise<Reading[]> {
  const { format, items } = await openTranscript(path);
  const readings: Reading[] = [];
  for await (const item of items) {
    if (item.type === "message") readings.push(readMessage(codecFor(format), 0, item.raw, item.envelope));
  }
  return readings.filter(({ role, unsent }) => role !== "foreign" && !unsent);
}

/**
 * Any log as the calls of one unbroken conversation in `format`, with its recorded compactions ignored. Thinking is
 * left out, call ids are made unique, and a call that was never answered gets a result that says so.
 */
export async function recordingOf(path: string, format: Format): Promise<Recording> {
  const build = builderFor(format);
  const readings = await readingsOf(path);
  const steps: Step[] = [];
  const tools = new Set<string>();
  let serial = 0;
  let open: { id: string; name: string; recorded: string; text?: string; isError?: boolean }[] = [];
  let said: string[] = [];
  let reply: Reading[] = [];

  const closeStep = () => {
    const text = reply.map(proseOf).join("\n").trim().toWellFormed();
    const calls = reply.flatMap((reading) => partsOf(reading, "call"));
    reply = [];
    if ((!text && calls.length === 0) || (open.length === 0 && said.length === 0)) return;
    const results = open.map(({ id, name, text, isError }) => ({ id, name, isError, text: text || "(no output)" }));
    const add = [...(results.length > 0 ? build.results(results) : []), ...said.flatMap(build.user)];
    const made = calls.map(({ name, input }) => {
      const fields = typeof input === "object" && input !== null ? input : { input };
      return { id: `call_${++serial}`, name, input: fields as Record<string, unknown> };
    });
    for (const { name } of made) tools.add(name);
    const answer = made.length > 0 ? build.calls(made, { text: text || undefined }) : build.assistant(text);
    steps.push({ add, reply: answer, script: { text, toolCalls: made } });
    open = made.map(({ id, name }, index) => ({ id, name, recorded: calls[index].id }));
    said = [];
  };

  for (const reading of readings) {
    if (reading.role === "assistant") reply.push(reading);
    if (reading.role === "assistant" || reading.role === "system") continue;
    closeStep();
    for (const { callId, text, isError } of partsOf(reading, "result")) {
      const call = open.find((candidate) => candidate.recorded === callId && candidate.text === undefined);
      if (call) Object.assign(call, { text: text.toWellFormed(), isError });
    }
    if (proseOf(reading).trim()) said.push(proseOf(reading).toWellFormed());
  }
  closeStep();

  const system = readings.filter(({ role }) => role === "system").map(proseOf);
  return { system: system.join("\n\n") || "You are a coding agent.", tools: [...tools], steps };
}
