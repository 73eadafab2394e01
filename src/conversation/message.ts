/** `foreign` is a record that sits among the messages but that the API would refuse, such as a harness's `exit`. */
export type Role = "system" | "user" | "assistant" | "tool" | "foreign";

export interface TextPart {
  readonly type: "text";
  readonly text: string;
}

export interface ThinkingPart {
  readonly type: "thinking";
  readonly text: string;
}

export interface CallPart {
  readonly type: "call";
  readonly id: string;
  readonly name: string;
  /** Parsed arguments, or the string itself where it isn't JSON. */
  readonly input: unknown;
  /** The conversation may go on before its result comes. */
  readonly async?: true;
}

/** Media inside a result follow it as parts of their own. */
export interface ResultPart {
  readonly type: "result";
  readonly callId: string;
  /** The call stays open, and later messages bring more results for it. */
  readonly running?: true;
  readonly text: string;
  readonly isError: boolean;
  /** The name of the tool that was called, where the result has been read beside its call. */
  readonly tool?: string;
}

export interface MediaPart {
  readonly type: "media";
  readonly mediaType: string;
  /** Its file name, id or address, where the message gives one. */
  readonly name?: string;
  /** Decoded size; 0 when the message only links to it. */
  readonly bytes: number;
  readonly width?: number;
  readonly height?: number;
}

/** A block that the core carries but doesn't read: encrypted reasoning, a provider's own tool, an unknown type. */
export interface OpaquePart {
  readonly type: "opaque";
  readonly kind: string;
  /** Length of the block as JSON. */
  readonly size: number;
}

export type Part = TextPart | ThinkingPart | CallPart | ResultPart | MediaPart | OpaquePart;

/** Tokens of one model call, in the same terms for every provider. */
export interface Usage {
  /** The whole prompt, cached or not. */
  readonly input: number;
  readonly output: number;
  /** The parts of `input` that were read from and written to the prompt cache. */
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
}

/** What is known about a message apart from its content: from the log line around it, or from the host. */
export interface Envelope {
  /** Milliseconds since the epoch. */
  readonly timestamp?: number;
  readonly sender?: string;
  /** A harness wrote it, not a person, whatever its role. */
  readonly injected?: boolean;
  /** The name of the harness profile to read it with. Without it, the marks in the conversation decide. */
  readonly harness?: string;
  /** On a reply: the model that wrote it, and the usage of that call. */
  readonly model?: string;
  readonly usage?: Usage;
  /** On a reply from a log: the context window that its harness worked with. */
  readonly window?: number;
  /** From a log: right after this message, its harness compacted into a summary that only the provider can read. */
  readonly thenCompacted?: boolean;
}

/** The core's neutral reading of a message. One that holds only tool results has the role `tool` in every format. */
export interface Reading extends Envelope {
  readonly role: Role;
  readonly parts: readonly Part[];
  /** Its own client keeps it but never sends it, as pi does with an aborted reply. It costs no tokens. */
  readonly unsent?: boolean;
}

export interface Message extends Reading {
  /** Position in the session, from 1. */
  readonly seq: number;
  /** The original JSON value. Never modified. */
  readonly raw: unknown;
}

export function partsOf<T extends Part["type"]>(reading: Reading, type: T): Extract<Part, { type: T }>[] {
  return reading.parts.filter((part): part is Extract<Part, { type: T }> => part.type === type);
}

export const hasMedia = ({ parts }: Reading): boolean => parts.some(({ type }) => type === "media");

/** Media that came with the message itself, and not from a tool. */
export const hasAttachments = (reading: Reading): boolean =>
  hasMedia(reading) && partsOf(reading, "result").length === 0;

/** The message's own prose, without thinking, calls or results. */
export function proseOf(reading: Reading): string {
  return partsOf(reading, "text")
    .map((part) => part.text)
    .join("\n");
}

export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage {
  const sum = (key: keyof Usage): number => (a?.[key] ?? 0) + (b?.[key] ?? 0);
  return { input: sum("input"), output: sum("output"), cacheRead: sum("cacheRead"), cacheWrite: sum("cacheWrite") };
}
