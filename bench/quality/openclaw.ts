import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { builderFor } from "../../test/support/conversations.ts";
import type { ChatMessage } from "../peers/contender.ts";
import { safeguardHost } from "../peers/openclaw-safeguard.ts";
import type { PiMessage } from "../peers/pi-loop.ts";
import { type Conversation, callsOf, messagesOf, piecesOf, textOf } from "./conversation.ts";
import { readJson, saved } from "./files.ts";
import { apiKey, MAX_OUTPUT, type Model, TIMEOUT_SECONDS, WINDOW } from "./model.ts";

/** OpenClaw always keeps the last message, so after the last piece it is given one that says nothing. */
const LAST: ChatMessage = { role: "user", content: "Go on." };

function toPi(message: ChatMessage, toolNames: Map<string, string>): unknown[] {
  const build = builderFor("pi");
  const text = textOf(message);
  if (message.role === "user") return build.user(text);
  if (message.role === "tool") {
    return build.results([{ id: message.tool_call_id, name: toolNames.get(message.tool_call_id), text }]);
  }
  const calls = callsOf(message).map(({ id, name, arguments: input }) => ({ id, name, input: JSON.parse(input) }));
  return build.calls(calls, { text });
}

async function compact(model: Model, conversation: Conversation, times: number): Promise<string> {
  const host = await safeguardHost({
    ...model,
    apiKey: apiKey(),
    timeoutSeconds: TIMEOUT_SECONDS,
    window: WINDOW,
    tail: 1,
    maxOutputTokens: MAX_OUTPUT,
    system: conversation.system,
    tools: [],
    folder: mkdtempSync(join(tmpdir(), "session-")),
  });
  const messages = [...messagesOf(conversation.turns), LAST];
  const toolNames = new Map(messages.flatMap(callsOf).map(({ id, name }) => [id, name]));
  let [appended, covered] = [0, 0];
  for (const piece of piecesOf(conversation, times)) {
    covered += messagesOf(piece).length;
    // The next piece's first message is the tail, so the cut falls where Throughline's does.
    for (const message of messages.slice(appended, covered + 1).flatMap((next) => toPi(next, toolNames))) {
      host.append({ ...(message as PiMessage), timestamp: Date.now() });
    }
    appended = covered + 1;
    if (!(await host.compact("manual"))) throw new Error(`OpenClaw didn't compact ${conversation.name}.`);
  }
  return host.context().slice(0, -1).map(textOf).join("\n\n");
}

/** Compacts the conversation in the file `from` that many times, and saves what is left of it in the file `to`. */
export async function saveSafeguardContext(model: Model, from: string, times: number, to: string): Promise<void> {
  await saved(to, () => compact(model, readJson(from), times));
}
