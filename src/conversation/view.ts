import { remembered } from "../remembered.ts";
import { alternating, openedByUser } from "./alternation.ts";
import { type Codec, readMessage } from "./codec.ts";
import type { Boundary, Checkpoint, Clip, Prune } from "./entry.ts";
import type { Message } from "./message.ts";
import { plainView } from "./plain-view.ts";
import { formatCount, sliceText } from "./text.ts";

/** The part of a log that the view is made from. */
export interface Context {
  readonly codec: Codec;
  readonly boundary: Boundary;
  readonly checkpoint?: Checkpoint;
  /** The messages that `boundary.retained` names. */
  readonly retained: readonly Message[];
  /** Every message after the checkpoint. */
  readonly messages: readonly Message[];
}

/** The `seq` of the checkpoint's own message in a view. */
const CHECKPOINT_SEQ = 0;

/** A gap smaller than this would be no shorter than the note about it. */
const LEAST_GAP = 160;

/** Stands in for a handle while a view is being sized, before it is recorded. */
const HANDLE_TO_COME = "rh_0a1b2c3d4e5f6a7b8c9d0e1f";

function source({ recall }: Boundary, { seq, handle = HANDLE_TO_COME }: Clip | Prune): string {
  if (typeof recall === "object") return `; ${recall.read} {"handle": "${handle}", "from": ${seq}} has the original`;
  return recall ? `; recall_read {"from": ${seq}} has the original` : "";
}

function keepEnds(text: string, head: number, tail: number, whereFrom: string): string {
  if (text.length < head + tail + LEAST_GAP) return text;
  const start = sliceText(text, 0, head);
  const end = sliceText(text, text.length - tail);
  const missing = formatCount(text.length - start.length - end.length);
  return `${start}\n[${missing} of ${formatCount(text.length)} characters left out here${whereFrom}]\n${end}`;
}

function applyClip(codec: Codec, raw: unknown, clip: Clip, whereFrom: string): unknown {
  const head = Math.ceil(clip.keep * 0.7);
  const clipped = codec.mapText(raw, (text) => keepEnds(text, head, clip.keep - head, whereFrom));
  return clip.dropMedia ? codec.replaceMedia(clipped, "[An attachment was left out here for its size]") : clipped;
}

function applyPrune(codec: Codec, raw: unknown, { callId, to }: Prune, whereFrom: string): unknown {
  return codec.mapText(raw, (text, site) => {
    if (site.kind !== "result" || site.callId !== callId) return text;
    if ("head" in to) return keepEnds(text, to.head, to.tail, whereFrom);
    return whereFrom ? `${to.placeholder} [${whereFrom.slice(2)}]` : to.placeholder;
  });
}

/** One message as the model sees it, or undefined if it doesn't see it at all. */
function edit(codec: Codec, boundary: Boundary, message: Message): Message | undefined {
  const { seq } = message;
  if (message.role === "foreign" || boundary.repeats.includes(seq)) return undefined;
  const isVoid = message.role === "assistant" && !message.unsent && seq <= boundary.stripThrough;
  let raw = isVoid && !boundary.keepsThinking ? codec.stripThinking(message.raw) : message.raw;
  if (raw === undefined) return undefined;
  if (isVoid) raw = codec.stripCitations?.(raw) ?? raw;
  const prunes = boundary.prunes.filter((prune) => prune.seq === seq);
  for (const prune of prunes) raw = applyPrune(codec, raw, prune, source(boundary, prune));
  const clip = boundary.clips.find((candidate) => candidate.seq === seq);
  if (clip) raw = applyClip(codec, raw, clip, source(boundary, clip));
  return raw === message.raw ? message : { ...message, raw, parts: codec.read(raw).parts };
}

// A view is rebuilt before every call. Handing back the same objects lets their token estimates be reused.
const editedUnder = remembered<Boundary, WeakMap<Message, Message | undefined>>(() => new WeakMap());
const written = new WeakMap<Checkpoint, { standing: Message[]; summary: Message }>();

export function viewMessages(codec: Codec, boundary: Boundary, messages: readonly Message[]): Message[] {
  const known = editedUnder(boundary);
  const { stripThrough, repeats, prunes, clips } = boundary;
  const named = new Set([...repeats, ...[...prunes, ...clips].map(({ seq }) => seq)]);
  const seen = messages.map((message) => {
    // Remembering costs more than it saves for the many messages that stay as they are.
    if (message.seq > stripThrough && message.role !== "foreign" && !named.has(message.seq)) return message;
    if (!known.has(message)) known.set(message, edit(codec, boundary, message));
    return known.get(message);
  });
  return seen.filter((message) => message !== undefined);
}

function messagesOf(codec: Codec, checkpoint: Checkpoint): { standing: Message[]; summary: Message } {
  const write = (text: string): Message =>
    readMessage(codec, CHECKPOINT_SEQ, codec.write("user", text, checkpoint.createdAt), { injected: true });
  const messages = written.get(checkpoint) ?? {
    standing: checkpoint.standing ? [write(checkpoint.standing)] : [],
    summary: write(checkpoint.text),
  };
  written.set(checkpoint, messages);
  return messages;
}

/** A summary that the provider made itself. It can't be read, so it is carried and never summarised. */
export function holdsProviderSummary(message: Message): boolean {
  return message.parts.some((part) => part.type === "opaque" && part.kind === "compaction");
}

/** What stays ahead of the checkpoint. A provider reads nothing of the conversation before a summary of its own. */
export function standingView({ codec, boundary, checkpoint, retained }: Context): Message[] {
  const kept = viewMessages(codec, boundary, retained);
  const start = kept.findLastIndex((message) => message.role === "system" || holdsProviderSummary(message)) + 1;
  return kept.toSpliced(start, 0, ...(checkpoint ? messagesOf(codec, checkpoint).standing : []));
}

/** The view in the form that its provider demands. Its system prompt and the provider's own summary stay as they are. */
function inForm({ codec, boundary, retained }: Context, view: Message[]): Message[] {
  const { plain, alternates, stripThrough } = boundary;
  const holdsCalls = retained.some(({ parts }) => parts.some(({ type }) => type === "call"));
  if (!plain && !alternates && !holdsCalls) return view;
  const start = Math.max(leadingSystem(view).length, view.findLastIndex(holdsProviderSummary) + 1);
  const [fixed, rest] = [view.slice(0, start), view.slice(start)];
  if (plain) return [...fixed, ...plainView(codec, rest, stripThrough)];
  const opened = [...fixed, ...(holdsCalls ? openedByUser(codec, rest) : rest)];
  return alternates ? alternating(codec, opened) : opened;
}

/** What the model sees: a pure function of the log. */
export function viewOf(context: Context): Message[] {
  const { codec, boundary, checkpoint, messages } = context;
  return inForm(context, [
    ...standingView(context),
    ...(checkpoint ? [messagesOf(codec, checkpoint).summary] : []),
    ...viewMessages(codec, boundary, messages),
  ]);
}

export function lastSeq({ messages, checkpoint }: Context): number {
  return messages.at(-1)?.seq ?? checkpoint?.through ?? 0;
}

/** The system messages with which the conversation itself opened, among those that are left of it. */
export function systemPrompt(messages: readonly Message[]): Message[] {
  return leadingSystem(messages).filter((message, index) => message.seq === index + 1);
}

/** The system messages with which a list opens. */
export function leadingSystem(messages: readonly Message[]): Message[] {
  const end = messages.findIndex((message) => message.role !== "system");
  return messages.slice(0, end < 0 ? messages.length : end);
}
