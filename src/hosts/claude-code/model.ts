import { anthropicUsage } from "../../formats/usage.ts";
import type { Completion, Summarizer } from "../../index.ts";
import { guardSummarizer } from "../../models/guard-summarizer.ts";
import { LEAST_REASONING_ROOM } from "../../models/output-cap.ts";
import type { ModelCall } from "./plugin/api.ts";
import type { Channel } from "./plugin/channel.ts";
import type { PluginCalls } from "./plugin/protocol.ts";

/** The most that Claude Code lets a plugin ask for. */
const MOST_OUTPUT = 64_000;

let calls = 0;

async function complete(plugin: Channel<PluginCalls>, request: ModelCall, signal: AbortSignal): Promise<Completion> {
  const id = ++calls;
  // If the plugin has gone, so has the call.
  const cancel = (): void => void plugin.call("cancel", id).catch(() => {});
  signal.addEventListener("abort", cancel);
  const answer = await plugin
    .call("complete", { id, request })
    .finally(() => signal.removeEventListener("abort", cancel));
  if (!answer.isAnswered) throw Object.assign(new Error(answer.error ?? answer.reason), { status: answer.status });

  // Claude Code doesn't say why a reply stopped.
  const usage = anthropicUsage(answer.usage);
  const callsTool = answer.content?.some(({ type }) => type === "tool_use");
  const isCut = (usage?.output ?? 0) >= request.maxTokens;
  return { text: answer.text, stop: callsTool ? "tool" : isCut ? "length" : "end", usage };
}

/** The user's own model and login. With `from`, the prompt follows a loop's last request, and reads its cache. */
export function clientModel(
  plugin: Channel<PluginCalls>,
  { model, window, from }: { readonly model: string; readonly window: number; readonly from?: ModelCall["from"] },
): Summarizer {
  return guardSummarizer({
    name: `anthropic/${model}`,
    window,
    maxOutputTokens: MOST_OUTPUT,
    reasoningRoom: LEAST_REASONING_ROOM,
    complete: ({ system, prompt, maxOutputTokens: maxTokens, signal }) =>
      complete(plugin, { prompt, maxTokens, ...(from ? { from } : { model, system }) }, signal),
  });
}
