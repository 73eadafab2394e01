import type { Stats } from "node:fs";
import type { Format } from "../conversation/codec.ts";
import type { Envelope } from "../conversation/message.ts";
import type { Note } from "../store/store.ts";

export interface MessageItem {
  readonly type: "message";
  readonly raw: unknown;
  readonly envelope: Envelope;
}

/** A compaction that the log's own program recorded. Its summary is not also a message item. */
export interface CompactionItem {
  readonly type: "compaction";
  readonly summary: string;
  /** It replaced this many message items, counted from the first. */
  readonly through: number;
  readonly timestamp?: number;
  readonly tokensBefore?: number;
}

export type TranscriptItem = MessageItem | CompactionItem;

/** A line of an archive. The engine gives an entry's kind and data their meaning. */
export type ArchiveItem =
  | MessageItem
  | ({ readonly type: "note" } & Note)
  | {
      readonly type: "entry";
      readonly id: number;
      readonly kind: string;
      readonly atSeq: number;
      readonly createdAt: number;
      readonly data: unknown;
    };

/** All of an exported session, beyond what a log would have of it. */
export interface Archive {
  readonly owner: string;
  readonly items: AsyncIterable<ArchiveItem>;
}

/** The outcome of compacting a transcript. */
export interface CompactedContext {
  /** The new context, checkpoint included. */
  readonly messages: readonly unknown[];
  readonly summary: string;
  /** The message ahead of the checkpoint, if there is one. */
  readonly standing?: string;
  /** The checkpoint stands for this many message items, counted from the first. */
  readonly through: number;
  readonly tokensBefore: number;
  readonly compacted: boolean;
}

/** What `writeCompacted` needs to know of the input. */
export interface Origin {
  readonly file: Pick<Stats, "dev" | "ino">;
  /** The text of the output file, where that is more than a JSON array of the messages. */
  readonly render?: (result: CompactedContext) => AsyncIterable<string> | Iterable<string>;
}

export interface Transcript {
  readonly source: "pi" | "claude-code" | "codex" | "opencode" | "gemini-cli" | "json" | "archive";
  readonly format: Format;
  /** The model that the conversation last used, where the file names one. */
  readonly model?: string;
  /** What else took room in the window, where the file has it. */
  readonly request?: { readonly system?: unknown; readonly tools?: unknown; readonly maxOutputTokens?: number };
  /** What was skipped or repaired, each with its file and line. */
  readonly warnings: string[];
  /** Every original message of the active branch, and each compaction where it happened. Can be read again. */
  readonly items: AsyncIterable<TranscriptItem>;
  readonly archive?: Archive;
  readonly origin: Origin;
}
