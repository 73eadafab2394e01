import type { Format } from "../../conversation/codec.ts";
import type { Role } from "../../conversation/message.ts";
import type { Fields } from "../../formats/fields.ts";
import type { Reply } from "../../index.ts";
import type { Completion, SummaryRequest } from "../../models/summarizer.ts";

/** What a request asks for, in the same terms for every protocol. */
export interface RequestParams {
  /** Undefined when the body has no history that can be read. */
  readonly messages?: readonly unknown[];
  readonly model?: string;
  readonly system?: unknown;
  readonly tools?: unknown;
  readonly stream: boolean;
  /** The end user on whose behalf the app asks. */
  readonly user?: string;
  /** The context window that the request has its server run with. */
  readonly window?: number;
  /** The most tokens that the answer may have. */
  readonly cap?: number;
  /** What the API calls the cap, whether or not the request sets one. */
  readonly capName: string;
  /** `hidden`: the provider has messages that the request lacks. `compacted`: it holds the provider's own summary. */
  readonly history: "whole" | "hidden" | "compacted";
  /** The request names a conversation that the provider keeps, so `/new` can't leave it behind. */
  readonly pinnedHistory?: boolean;
  /** `now`: this request asks the provider for a summary. `when-full`: it may write one by itself. */
  readonly providerCompacts?: "now" | "when-full";
  /** It goes on from an earlier request, and is refused unless its messages begin as they did in that. */
  readonly continues?: boolean;
  /** It only fills the prompt cache, and gets no reply to add to the history. */
  readonly warmsCache?: boolean;
  /** Sending it again could make the model or the provider act: it forces a tool, or the provider runs one. */
  readonly acts: boolean;
  /** Output tokens that the model is told to think for; 0 if it reasons with no stated budget. */
  readonly reasoning?: number;
}

/**
 * The place of an event in a stream. `opening` shows the user nothing yet, `closing` tells a client that the reply is
 * whole, `usage` is a closing event that a client gets only if it asked for it, and `last` is one that ends the stream.
 */
export type EventKind = "opening" | "content" | "closing" | "usage" | "last" | "error";

/** Puts a streamed reply together again. */
export interface Assembler {
  take(event: Fields): EventKind;
  /** The body that the same reply has when it isn't streamed. */
  body(): Fields;
}

export interface ModelReply extends Reply, Completion {}

export interface Problem {
  readonly status: number;
  readonly code: string;
  readonly message: string;
}

export interface StreamEvent {
  readonly event?: string;
  readonly data: string;
}

/** A piece of a stream. One that holds no event, such as a comment, has no `data`. */
export interface RawEvent {
  /** Exactly as it came. */
  readonly text: string;
  /** The JSON that the assembler takes. */
  readonly data?: string;
  /** What it says, where the framing itself marks it as an error. */
  readonly error?: string;
  /** The framing itself marks it as the end of the stream. */
  readonly last?: boolean;
}

/** How a stream is cut into events, such as server-sent events or a line of JSON each. */
export interface Framing {
  readonly contentType: string;
  /** `opening` is the body's first characters, or empty before they have come. */
  isStream(contentType: string | undefined, opening: string): boolean;
  /** The events, grouped as they arrive. Their texts add up to the whole stream. */
  read(chunks: AsyncIterable<Buffer>): AsyncIterable<readonly RawEvent[]>;
  write(event: StreamEvent): string;
}

/**
 * The glance that the proxy takes at every message of every request, to find commands. It takes any value and reads
 * no images or arguments. Whatever needs more goes through the format's codec.
 */
export interface MessageShape {
  /** `user` for any message in which a user may have typed, even beside tool results. */
  roleOf(message: unknown): Role;
  /** A block of prose has it as `text`. */
  blocksOf(message: unknown): readonly Fields[];
  withBlocks(message: unknown, blocks: readonly Fields[]): unknown;
}

/** For an API in which the app marks what is to be cached. */
export interface CacheMarkers {
  /** The view, with a marker that the app had put on a message which is now gone. */
  keepMarkers(view: readonly unknown[], history: readonly unknown[]): readonly unknown[];
  /** Makes a request cache `prefix`, and nothing that is added after it. */
  markPrefix(body: Fields, prefix: readonly unknown[]): { body: Fields; prefix: readonly unknown[] };
}

/** The request that the proxy answers by itself. */
export interface OwnReplyTo {
  readonly body: Fields;
  readonly model?: string;
  /** It starts a new conversation. */
  readonly fresh: boolean;
}

/** One HTTP API, as far as the proxy has to understand it. No method modifies its argument. */
export interface Protocol {
  readonly format: Format;
  readonly framing: Framing;
  readonly shape: MessageShape;
  readonly caching?: CacheMarkers;
  /** What a POST to this URL is. A `view` takes a history but adds no reply to it, as a token count doesn't. */
  route(url: URL): "turn" | "view" | undefined;
  read(body: Fields, url: URL): RequestParams;
  withMessages(body: Fields, messages: readonly unknown[]): Fields;
  /** Undefined sets no cap. `name` is the `capName` of the app's request, for an API that has several. */
  withCap(body: Fields, cap: number | undefined, name: string): Fields;
  /** A history from which messages were taken out, in an order that the API takes. One that it takes stays as it is. */
  reordered?(messages: readonly unknown[]): readonly unknown[];
  /** The request without the settings that would cut a summary short or force it into a shape. */
  freeForm(body: Fields): Fields;
  /** A tool-less request for plain text. It keeps every field that decides where a request is sent and kept. */
  plain(body: Fields, prompt: Pick<SummaryRequest, "system" | "prompt">): Fields;
  /** Where a summary call goes, if not to the URL of the app's request. */
  summaryUrl?(url: URL): URL;
  /** The request with the switch that makes its server refuse a prompt which it would otherwise cut in silence. */
  withoutTruncation?(body: Fields): Fields;
  /** The request with a usage report switched on, where a stream has none by default. */
  withUsage?(body: Fields): Fields;
  /** The request without references to answers that the proxy wrote, which the provider has never seen. */
  withoutOwnIds?(body: Fields): Fields;
  assemble(): Assembler;
  /** Undefined for a body that is no reply of this API. */
  readReply(body: Fields): ModelReply | undefined;
  /** A reply that the proxy writes itself, whole and as a stream. */
  writeReply(text: string, request: OwnReplyTo): { body: Fields; events: StreamEvent[] };
  writeError(problem: Problem): { body: Fields; event: StreamEvent };
}

/** An event in the style that repeats its `type` as its name. */
export function namedEvent(event: Fields): StreamEvent {
  return { event: String(event.type), data: JSON.stringify(event) };
}
