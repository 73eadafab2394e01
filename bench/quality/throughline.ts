import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type CompactOptions, createEngine } from "../../src/index.ts";
import type { ChatMessage } from "../peers/contender.ts";
import { type Conversation, piecesOf, textOf } from "./conversation.ts";
import { write } from "./files.ts";
import { complete, MAX_OUTPUT, TIMEOUT_SECONDS, WINDOW } from "./model.ts";
import type { Run } from "./run.ts";

/** The clock stands still unless the data moves it, so that a run repeats its requests byte for byte. */
const START = Date.UTC(2026, 0, 5, 12);

export interface Compacted {
  /** All that the model would be sent, but for the system prompt. */
  readonly context: string;
  readonly keptWords: readonly string[];
}

/** As a host that can repeat its own request would ask. With no model in the config, there is no other way to one. */
function requestFor({ model }: Run, { system, tools: names }: Conversation): CompactOptions<ChatMessage> {
  const parameters = { type: "object", properties: {}, additionalProperties: true };
  const tools = names.map((name) => ({ type: "function" as const, function: { name, parameters } }));
  return {
    window: WINDOW,
    maxOutputTokens: MAX_OUTPUT,
    keepRecentTokens: 0,
    system,
    tools,
    aside: (messages, limits) =>
      complete(model, { ...limits, tools, messages: [{ role: "system", content: system }, ...messages] }),
  };
}

/** Compacts after each of `times` even pieces, with no tail, and writes each context out for reading. */
export async function compactWithThroughline(run: Run, conversation: Conversation, times: number): Promise<Compacted> {
  const workspace = mkdtempSync(join(tmpdir(), "throughline-quality-"));
  let now = conversation.turns[0].time ?? START;
  const config = { workspace, compaction: { timeoutSeconds: TIMEOUT_SECONDS } };
  const engine = await createEngine({ store: ":memory:", config, now: () => now });
  try {
    const session = await engine.session("bench", { format: "openai-chat" });
    let context = "";
    for (const [index, piece] of piecesOf(conversation, times).entries()) {
      for (const { messages, time = now } of piece) {
        now = time;
        await session.append(messages);
      }
      const { compacted } = await session.compact(requestFor(run, conversation));
      if (!compacted) throw new Error(`Throughline didn't compact ${conversation.name}.`);
      context = (await session.context()).map(textOf).join("\n\n");
      write(join(run.out, "contexts", `${conversation.name}.throughline.${index + 1}-of-${times}.md`), context);
    }
    return { context, keptWords: (await session.pins()).map(({ text }) => text) };
  } finally {
    await engine.close();
    rmSync(workspace, { recursive: true, force: true });
  }
}
