import { messageOf, ThroughlineError } from "../../error.ts";
import { type Fields, isFields } from "../../formats/fields.ts";
import { pause } from "../../pace.ts";
import { type CleanHistory, withoutCommands } from "./commands.ts";
import { checkMessageCount, checkValueCount } from "./limits.ts";
import type { Protocol, RequestParams } from "./protocol.ts";
import type { Target } from "./upstream.ts";

/** An app's request without the proxy's commands, and where it goes. */
export interface AppRequest extends CleanHistory {
  readonly protocol: Protocol;
  readonly target: Target;
  readonly body: Fields;
  /** The app's own bytes, unless something had to be taken out. */
  readonly bytes?: Buffer;
  readonly params: RequestParams;
}

export interface ReadOptions {
  readonly protocol: Protocol;
  readonly target: Target;
  /** With false, a chat command is a message like any other. */
  readonly commands: boolean;
}

/** Decoding, counting or parsing this much takes a millisecond or more. */
const LARGE_BODY = 1_000_000;

async function parse(bytes: Buffer): Promise<Fields> {
  const text = new TextDecoder().decode(bytes);
  if (bytes.length > LARGE_BODY) await pause();
  checkValueCount(text);
  if (bytes.length > LARGE_BODY) await pause();
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch (cause) {
    // The parser's own message may quote the conversation.
    const place = /at position \d+/.exec(messageOf(cause))?.[0];
    throw new ThroughlineError("invalid_input", `The request body is not valid JSON${place ? ` (${place})` : ""}.`);
  }
  if (bytes.length > LARGE_BODY) await pause();
  if (isFields(body)) return body;
  throw new ThroughlineError("invalid_input", "The request body must be a JSON object.");
}

/** What is left of a history, as its API takes it. The system messages that the app opened it with stay first. */
function inOrder(protocol: Protocol, history: readonly unknown[], left: readonly unknown[]): readonly unknown[] {
  if (!protocol.reordered) return left;
  const firstSpoken = history.findIndex((message) => protocol.shape.roleOf(message) !== "system");
  const opening = Math.max(firstSpoken, 0);
  return [...left.slice(0, opening), ...protocol.reordered(left.slice(opening))];
}

export async function readAppRequest(bytes: Buffer, { protocol, target, commands }: ReadOptions): Promise<AppRequest> {
  const sent = await parse(bytes);
  const body = protocol.withoutOwnIds?.(sent) ?? sent;
  const params = protocol.read(body, target.url);
  const history = params.messages ?? [];
  checkMessageCount(history);
  const clean = commands ? withoutCommands(protocol, history) : { messages: history, found: false, restarts: 0 };
  if (!clean.found) return { ...clean, protocol, target, body, params, bytes: body === sent ? bytes : undefined };
  const messages = inOrder(protocol, history, clean.messages);
  const cleanBody = protocol.withMessages(body, messages);
  return { ...clean, messages, protocol, target, body: cleanBody, params: protocol.read(cleanBody, target.url) };
}

/** The request with a view in place of its history. */
export function withView({ protocol, body, messages }: AppRequest, view: readonly unknown[]): Fields {
  const ordered = inOrder(protocol, messages, view);
  return protocol.withMessages(body, protocol.caching?.keepMarkers(ordered, messages) ?? ordered);
}

/** The request for a free-form answer to the last of `asked`, with the others read from the prompt cache. */
export function withAside({ protocol, body, messages }: AppRequest, asked: readonly unknown[]): Fields {
  const view = inOrder(protocol, messages, asked.slice(0, -1));
  // Anthropic lets no user's message follow a system message.
  const prefix = view.slice(0, view.findLastIndex((message) => protocol.shape.roleOf(message) !== "system") + 1);
  const { caching } = protocol;
  const cached = caching?.markPrefix(body, caching.keepMarkers(prefix, messages)) ?? { body, prefix };
  return protocol.withMessages(protocol.freeForm(cached.body), [...cached.prefix, asked.at(-1)]);
}
