import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { type ProviderRequest, type Reply, startProvider } from "../../test/support/provider/provider.ts";
import { isSideCall } from "../../test/support/provider/summaries.ts";
import { recordingOf } from "../../test/support/replay.ts";
import { type Bill, billFor } from "./bill.ts";
import { cannedSummary } from "./canned.ts";
import { Clock, secondsToWrite, settled } from "./clock.ts";
import { type ChatMessage, CONTENDERS, type ContenderName } from "./contender.ts";
import { Shown } from "./shown.ts";

export interface Replayed extends Bill {
  turns: number;
  failedTurns: number;
  /** Requests that the provider refused for their shape, and for their size. */
  invalid: number;
  overflows: number;
  compactions: number;
  degraded: number;
  trims: number;
  /** Simulated seconds that turns waited for the summariser. */
  modelWait: number;
  /** Real seconds of CPU, the provider's included, in each turn in which a summary call began or ended or took effect. */
  cpu: number;
  summaryCalls: number;
  summaryInput: number;
  summaryCached: number;
  compactedWords: number;
  shownWords: number;
}

const MAX_OUTPUT = 8_192;
const tailAt = (window: number): number => Math.min(20_000, window / 4);

/** After a failed turn no call is open, and a result without its call would fail every later turn too. */
const asUser = ({ content }: ChatMessage): ChatMessage => ({ role: "user", content: String(content) });

/** One log through one contender. A turn is one model call, and the next begins as soon as it ends. */
export async function replay(name: ContenderName, path: string, window: number): Promise<Replayed> {
  const { system, tools, steps } = await recordingOf(path, "openai-chat");
  const messages = steps.flatMap(({ add, reply }) => [...add, ...reply]) as ChatMessage[];
  const shown = new Shown(new Set(messages.map(({ content }) => String(content))));
  const clock = new Clock();
  const summaries: ProviderRequest[] = [];
  const tally = { failedTurns: 0, compactions: 0, cpu: 0 };
  let step = steps[0];

  async function respond(request: ProviderRequest): Promise<Reply> {
    if (request.system.includes(system) && !isSideCall(request)) {
      await clock.chatCall();
      if (shown.chatRequest(request)) tally.compactions++;
      return step.script;
    }
    summaries.push(request);
    shown.summaryRequest(request);
    const text = cannedSummary(request);
    await clock.summaryCall(secondsToWrite(text));
    return { text };
  }
  const provider = await startProvider({ window, respond, keepBodies: false });
  const parameters = { type: "object", properties: {}, additionalProperties: true };
  const contender = await CONTENDERS[name]({
    baseURL: provider.baseURL,
    model: "m",
    window,
    tail: tailAt(window),
    maxOutputTokens: MAX_OUTPUT,
    system,
    tools: tools.map((tool) => ({ type: "function", function: { name: tool, description: tool, parameters } })),
    folder: mkdtempSync(join(tmpdir(), "session-")),
  });

  const activity = (): number => summaries.length + clock.answered + tally.compactions + (contender.counts?.trims ?? 0);
  let failed = false;
  for (step of steps) {
    const [before, started] = [activity(), process.cpuUsage()];
    const add = step.add as ChatMessage[];
    try {
      await clock.attend(contender.turn(failed ? add.map(asUser) : add));
      failed = false;
    } catch (error) {
      console.error(`${name}, ${basename(path)}, turn ${steps.indexOf(step) + 1}: ${error}`);
      tally.failedTurns++;
      failed = true;
    }
    await settled();
    const { user, system: kernel } = process.cpuUsage(started);
    if (activity() > before) tally.cpu += (user + kernel) / 1e6;
  }
  await contender.close?.();
  await provider.close();

  return {
    turns: steps.length,
    ...tally,
    degraded: 0,
    trims: 0,
    ...contender.counts,
    modelWait: clock.waited,
    invalid: provider.invalid.length,
    overflows: provider.requests.filter(({ outcome }) => outcome === "overflow").length,
    summaryCalls: summaries.length,
    summaryInput: summaries.reduce((sum, { tokens }) => sum + tokens, 0),
    summaryCached: summaries.reduce((sum, { cachedTokens }) => sum + cachedTokens, 0),
    ...billFor(provider.requests, summaries),
    ...shown.count(),
  };
}

export async function replayAll(name: ContenderName, paths: readonly string[], window: number): Promise<Replayed[]> {
  const runs: Replayed[] = [];
  for (const path of paths) runs.push(await replay(name, path, window));
  return runs;
}
