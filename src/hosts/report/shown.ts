import { stripVTControlCharacters } from "node:util";
import type { Pin } from "../../conversation/entry.ts";
import { flatText } from "../../conversation/flat-text.ts";
import { HANDLE } from "../../conversation/handle.ts";
import { hasMedia, type Message, type Part, proseOf } from "../../conversation/message.ts";
import { typedText } from "../../harnesses/typed.ts";
import type { ReportMessage } from "./report.ts";

const HANDLES = new RegExp(HANDLE, "g");
/** Some harnesses wrap a tool's output in JSON, which spells its colour codes out. */
const JSON_LINE = /^\{".*/gm;
const ESCAPED_COLOUR = /\\u001b\[[\d;]{0,40}m/g;
const MEDIA = ["image", "audio", "video"];

/** Text for the page, without terminal codes or recall handles: whoever has a handle can read the originals. */
export function shownText(text: string): string {
  return stripVTControlCharacters(text)
    .replace(JSON_LINE, (line) => line.replace(ESCAPED_COLOUR, ""))
    .replace(HANDLES, "rh_…");
}

export function shownPin<T extends Pin>(pin: T): T {
  const { text, kept } = pin;
  return { ...pin, text: shownText(text), kept: kept?.answers ? { ...kept, answers: shownText(kept.answers) } : kept };
}

function badgeOf(part: Part, hasText: boolean): string[] {
  if (part.type === "media") return [MEDIA.find((kind) => part.mediaType.startsWith(kind)) ?? "file"];
  if (part.type !== "opaque" || hasText) return [];
  return [/reasoning|thinking/.test(part.kind) ? "encrypted reasoning" : part.kind.replaceAll("_", " ")];
}

/** `message` has been attributed to its harness, whose profile tells a person's words from the harness's own. */
export function shownMessage(message: Message, tokens: number): ReportMessage {
  const { seq, role, timestamp: time, parts } = message;
  const text = shownText(flatText(message));
  const typed = role === "user" ? typedText(message) : "";
  const isNotice = role === "user" && !typed && proseOf(message).trim() !== "";
  const typedAt = text.indexOf(typed.slice(0, 80));
  const badges = [...new Set(parts.flatMap((part) => badgeOf(part, text !== "")))];
  return {
    seq,
    role,
    time,
    tokens,
    text,
    ...(typedAt > 0 && { typedAt }),
    ...(badges.length > 0 && { badges }),
    ...((message.injected || (isNotice && !hasMedia(message))) && { injected: true }),
    ...((message.unsent || role === "foreign") && { unsent: true }),
  };
}
