import { flatText } from "../../conversation/flat-text.ts";
import { messageOf } from "../../error.ts";
import { piCodec } from "../../formats/pi.ts";
import { summarizeForHost } from "../../session/one-off/summary.ts";
import type { HostConfig, PluginApi, SummarizeParams } from "./api.ts";
import { loggerOf, warnOnce } from "./log.ts";
import { settingsOf } from "./settings.ts";
import { chooseModel, hostSummarizer, lastModel, limitsOf } from "./summarizer.ts";

/** OpenClaw's cap on a summary together with the sections that it appends. Half of it is the summary's in any case. */
const MOST_CHARACTERS = 16_000;
/** The most that it appends, with labels: for each message that it quotes, and for each of its lists. */
const APPENDED = { message: 700, files: 1_900, failures: 2_800, workspace: 2_100 };

const FOCUS = /^Additional context from \/compact .*\n<untrusted-text>\n([^<]*)\n<\/untrusted-text>$/m;
const NO_FOCUS = "Write the summary body in the primary language used in the conversation.";

/** The user's words after `/compact`, out of OpenClaw's instructions for a summary in its own format. */
function focusOf(instructions = ""): string | undefined {
  const focus = FOCUS.exec(instructions)?.[1]?.replaceAll("&lt;", "<").replaceAll("&gt;", ">");
  return focus?.startsWith(NO_FOCUS) ? undefined : focus;
}

/** OpenClaw makes room for its sections by cutting off the summary's end, where the user's words and the work are. */
function charactersFor(messages: readonly unknown[], host: HostConfig, quotedTurns: number): number {
  const readings = messages.map((raw) => piCodec.read(raw));
  const parts = readings.flatMap((reading) => reading.parts);
  const turns = readings.flatMap(({ role, injected }, index) => (role === "user" && !injected ? index : []));
  // A turn that the cut splits is quoted too.
  const quoted = readings.slice(turns.at(-quotedTurns - 1) ?? 0);
  const appended =
    quoted.reduce((sum, reading) => sum + Math.min(flatText(reading).length + 100, APPENDED.message), 200) +
    (parts.some(({ type }) => type === "call") ? APPENDED.files : 0) +
    (parts.some((part) => part.type === "result" && part.isError) ? APPENDED.failures : 0) +
    (host.agents?.defaults?.compaction?.postCompactionSections ? APPENDED.workspace : 0);
  return Math.max(MOST_CHARACTERS - appended, MOST_CHARACTERS / 2);
}

/** The light mode: OpenClaw decides when and where to cut, and all that we know of the past is the last checkpoint. */
export async function summarize(api: PluginApi, params: SummarizeParams): Promise<string> {
  const { messages, previousSummary: previous, signal } = params;
  const host = api.runtime.config.current();
  const settings = settingsOf(host);
  const { timeoutSeconds, recentTurnsPreserve } = settings.config.compaction;
  const model = lastModel(messages);
  const { name, named, warning } = chooseModel({ api, config: host }, settings, { model });
  warnOnce(api, warning);
  const logger = loggerOf(api);
  const text = await summarizeForHost(
    {
      format: "pi",
      harness: "openclaw",
      messages,
      previous,
      window: (await limitsOf(host, model ?? name ?? "")).window,
      maxCharacters: charactersFor(messages, host, recentTurnsPreserve),
      focus: focusOf(params.customInstructions),
      summarizer: name
        ? hostSummarizer(api.runtime.llm, settings, { name, named, ...(await limitsOf(host, name)) })
        : undefined,
      signal: AbortSignal.any([AbortSignal.timeout(timeoutSeconds * 1000), ...(signal ? [signal] : [])]),
      onFailure: (error) => {
        signal?.throwIfAborted();
        logger.warn({ reason: messageOf(error) }, "summary failed");
      },
    },
    settings.config,
  );
  logger.info({ messages: messages.length, characters: text.length }, "checkpoint written");
  return text;
}
