import { ThroughlineError } from "../../error.ts";
import { fieldsOf, stringOf } from "../../formats/fields.ts";
import { piUsage } from "../../formats/usage.ts";
import { catalogWindow } from "../../models/catalog.ts";
import { guardSummarizer } from "../../models/guard-summarizer.ts";
import { splitName } from "../../models/names.ts";
import type { Completion, Summarizer, SummaryRequest } from "../../models/summarizer.ts";
import { type HostConfig, type Llm, PLUGIN_ID, type PluginApi } from "./api.ts";
import { inService } from "./service.ts";
import type { Settings } from "./settings.ts";

/** OpenClaw doesn't say why a call failed, so an overflow can't teach a window: an unknown one is taken to be small. */
const UNKNOWN_WINDOW = 32_768;
const STOPS: Record<string, Completion["stop"]> = { stop: "end", length: "length", toolUse: "tool" };
const PERMISSION = `plugins.entries.${PLUGIN_ID}.llm.allowModelOverride`;

export interface Choice {
  /** The model that will write, or undefined if none may. */
  readonly name?: string;
  /** It has to be asked for by name, since it isn't the agent's default. */
  readonly named?: boolean;
  readonly warning?: string;
}

function withoutAlias(host: HostConfig, name: string): string {
  return Object.entries(host.agents?.defaults?.models ?? {}).find(([, { alias }]) => alias === name)?.[0] ?? name;
}

/** The model behind a conversation's last reply, as `provider/model-id`. */
export function lastModel(messages: readonly unknown[]): string | undefined {
  const reply = messages
    .map(fieldsOf)
    .findLast(({ role, provider }) => role === "assistant" && provider && provider !== "openclaw");
  return reply && `${stringOf(reply.provider)}/${stringOf(reply.model)}`;
}

/**
 * Without permission a plugin gets only the agent's default model. A chat that was moved to another provider, perhaps
 * for privacy, must not be sent to that one.
 */
export function chooseModel(
  { api, config: host }: { readonly api: PluginApi; readonly config: HostConfig },
  { model }: Settings,
  session: { readonly agentId?: string; readonly model?: string },
): Choice {
  const primary = [host.agents?.entries?.[session.agentId ?? ""]?.model, host.agents?.defaults?.model]
    .map((choice) => (typeof choice === "string" ? choice : choice?.primary))
    .find(Boolean);
  const builtIn = api.runtime.agent.defaults;
  const usual = primary === undefined ? `${builtIn.provider}/${builtIn.model}` : withoutAlias(host, primary);
  const wanted = model === undefined ? (session.model ?? usual) : withoutAlias(host, model);
  if (wanted === usual) return { name: usual };
  if (host.plugins?.entries?.[PLUGIN_ID]?.llm?.allowModelOverride) return { name: wanted, named: true };

  const [theirs, ours] = [usual, session.model].map((name) => splitName(name ?? ""));
  // A default that names no provider may be anybody's, unless it is the chat's very model.
  const moved = ours && (theirs ? theirs.provider !== ours.provider : usual !== ours.id);
  const remedy = `Set ${PERMISSION} to true to let ${wanted} write them.`;
  if (moved) return { warning: `Checkpoints are written without a model. ${remedy}` };
  return { name: usual, warning: model && `Summaries are written by ${usual}. ${remedy}` };
}

export async function limitsOf(host: HostConfig, name: string): Promise<{ window: number; maxOutputTokens?: number }> {
  const ref = splitName(name);
  const listed = host.models?.providers?.[ref?.provider ?? ""]?.models?.find(({ id }) => id === ref?.id);
  const window =
    listed?.contextTokens ?? listed?.contextWindow ?? (await inService(() => catalogWindow(name))) ?? UNKNOWN_WINDOW;
  return { window, maxOutputTokens: listed?.maxTokens };
}

/** A summariser that calls through OpenClaw, with OpenClaw's credentials. */
export function hostSummarizer(
  llm: Llm,
  { config }: Settings,
  model: {
    readonly name: string;
    readonly named?: boolean;
    readonly window: number;
    readonly maxOutputTokens?: number;
  },
): Summarizer {
  const { thinkingLevel } = config.compaction;
  async function complete({ system, prompt, maxOutputTokens, signal }: SummaryRequest): Promise<Completion> {
    const answer = await llm.complete({
      systemPrompt: system,
      messages: [{ role: "user", content: prompt }],
      purpose: "compaction",
      maxTokens: maxOutputTokens,
      signal,
      ...(model.named && { model: model.name }),
      ...(thinkingLevel !== "inherit" && thinkingLevel !== "adaptive" && { reasoning: thinkingLevel }),
    });
    const stop = STOPS[answer.stopReason ?? "stop"];
    if (!stop)
      throw new ThroughlineError("summary_failed", `OpenClaw reports that the call ended with "${answer.stopReason}".`);
    const { inputTokens: input, outputTokens: output, cacheReadTokens, cacheWriteTokens } = answer.usage ?? {};
    const usage = piUsage({ input, output, cacheRead: cacheReadTokens, cacheWrite: cacheWriteTokens });
    return { text: answer.text, stop, usage };
  }
  return guardSummarizer({ ...model, complete: (request) => inService(() => complete(request)) });
}
