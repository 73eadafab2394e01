import { hash } from "node:crypto";
import type { Codec } from "../conversation/codec.ts";
import type { Message, Part } from "../conversation/message.ts";
import { withoutThinking } from "../models/without-thinking.ts";

/** The AI SDK takes bytes or base64 alike, and only base64 survives JSON. */
export function bytesAsBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  if (original instanceof ArrayBuffer) return Buffer.from(original).toString("base64");
  return original instanceof Uint8Array ? Buffer.from(original).toString("base64") : value;
}

/** Cache markers, and the AI SDK's options, which hold them. */
const UNSAID = new Set(["cache_control", "prompt_cache_breakpoint", "providerOptions"]);

function withoutUnsaid(this: Record<string, unknown>, key: string, value: unknown): unknown {
  return UNSAID.has(key) ? undefined : bytesAsBase64.call(this, key, value);
}

function essenceOf(part: Part): string {
  switch (part.type) {
    case "text":
      return part.text.trim();
    case "call":
      return `${part.id} ${part.name} ${JSON.stringify(part.input)}`;
    case "result":
      return `${part.callId} ${part.text}`;
    default:
      return "";
  }
}

/** Clients move cache markers, drop thinking and respell content when they resend a history, so only this counts. */
export function saidIn({ role, parts, raw }: Message): string {
  // The reading doesn't tell one attachment or unknown block from another. A model's own blocks come back respelled.
  const isInput = role === "user" || role === "tool";
  const unread = parts.findIndex(({ type }) => type === "media" || (type === "opaque" && isInput));
  return parts
    .map((part, index) => (index === unread ? JSON.stringify(raw, withoutUnsaid) : essenceOf(part)))
    .filter(Boolean)
    .join("\0");
}

/** What a reply says, or "" for another message. Many clients resend one without the reasoning in its text. */
export function replyIn(message: Message | undefined): string {
  return message?.role === "assistant" ? withoutThinking(saidIn(message)).trim() : "";
}

const shortHash = (text: string): string => hash("sha256", text, "base64url").slice(0, 27);

/** Identifies a message together with all before it. */
export function chainHash(codec: Codec, previous: string, message: Message): string {
  return shortHash(`${previous || codec.format}\0${message.role}\0${saidIn(message)}`);
}

/** Identifies a reply wherever it stands in a history. */
export function replyHash(said: string): string {
  return shortHash(said);
}

/** Identifies a system prompt, in any wire shape, wherever its cache markers are. */
export function promptHash(system: unknown, opening: readonly Message[]): string {
  const text = typeof system === "string" ? system : (JSON.stringify(system ?? undefined, withoutUnsaid) ?? "");
  return shortHash([text, ...opening.map(saidIn)].join("\0"));
}
