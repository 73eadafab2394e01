import type { RecallToolNames } from "../conversation/entry.ts";
import type { Usage } from "../conversation/message.ts";
import type { Completion, CompletionLimits, Summarizer } from "../models/summarizer.ts";
import type { WindowOptions } from "../models/window.ts";
import type { Recall } from "../recall/tools.ts";

/** What the engine needs to know about a model call, apart from the messages. Every field is optional. */
export interface RequestOptions<M = unknown> {
  /** The model that is called. It defaults to the config's `model`. */
  readonly model?: string;
  /** Its context window. It defaults to the config, then to what its server or the catalog says. */
  readonly window?: number;
  /** The window that the client works to. It applies where none is set, and the model's is larger or unknown. */
  readonly clientWindow?: number;
  /** The server to ask for the window, if the config doesn't name it. */
  readonly server?: WindowOptions;
  /** The system prompt and tool definitions that are sent beside the messages, in any shape. They are only counted. */
  readonly system?: unknown;
  readonly tools?: unknown;
  /** The agent that the conversation comes from, such as `codex`, or `none`. By default its own marks tell. */
  readonly harness?: string;
  /** What the request sets aside for its answer. */
  readonly maxOutputTokens?: number;
  /**
   * The cap can go no lower than this, which is a thinking budget or else 0. Give it if you send the turn's own
   * `maxOutputTokens`: a large cap is then lowered as the window fills, instead of bringing compaction forward.
   */
  readonly minOutputTokens?: number;
  /**
   * The agent has the recall tools, so checkpoints and clipped results may point to them. If the tools are bound to no
   * session, give their names: each pointer then carries a handle for `engine.recall`.
   */
  readonly recall?: boolean | RecallToolNames;
  /** The provider compacts on its side, so the engine acts only on an overflow and on the byte guard. */
  readonly providerCompacts?: boolean;
  /**
   * Sends this same request (model, system prompt and tools) with other messages, and shows nothing to the user. It
   * lets a summary reuse the prompt cache. It outlives the turn, so it must obey its own signal only. Leave it out if
   * the request forces a tool or has tools that the provider runs.
   */
  aside?(messages: M[], limits: CompletionLimits): Promise<Completion>;
  /**
   * The same model, asked in plain text with no tools, given its window. Without it the config has to name a model.
   * With `false` no model is asked, and code writes the whole checkpoint.
   */
  readonly summarizer?: ((window: number) => Summarizer | Promise<Summarizer>) | false;
  /** Tokens that the host will add to the prompt and can't show, such as those of a turn in progress. */
  readonly pendingTokens?: number;
  /** The prompt's size by the host's own count. If it is higher than ours, the threshold comes that much sooner. */
  readonly hostTokens?: number;
  /** Changes the view only if the request wouldn't fit otherwise, as in the middle of a host's own turn. */
  readonly onlyIfFull?: boolean;
  /** Stops the waiting. Background work goes on. */
  readonly signal?: AbortSignal;
}

/** One attempt at the model call. */
export interface ModelRequest<M = unknown> {
  /** The context to send. The engine may still hold these objects, so copy one before changing it. */
  readonly messages: M[];
  /** The id of the session, which is how a caller that named none learns it. */
  readonly session: string;
  /** As given, unless the provider refused it, or `minOutputTokens` let it be lowered to what the window has left. */
  readonly maxOutputTokens?: number;
  /** False while `messages` is exactly the history, so a host may send its original request as it is. */
  readonly changed: boolean;
  /** The measured size of the prompt, and the window that it was fitted to. */
  readonly tokens: number;
  readonly window: number;
  /** Searches and reads what this request's own history led to, whatever becomes of the session meanwhile. */
  readonly recall: Recall;
  /** Call it once any of the answer has reached the user. From then on the call is not retried. */
  readonly delivered: () => void;
}

export interface Reply {
  /** What the model added, in the session's format. It is stored. */
  readonly messages?: readonly unknown[];
  readonly usage?: Usage;
  /** The provider stopped because its window was full, although it reported success. */
  readonly windowFull?: boolean;
  /** A content filter or the output cap ended the reply, so an empty one needn't mean that the window was full. */
  readonly cutBy?: "filter" | "cap";
  /** The provider says that it cleared part of the prompt, as it was asked to, so a low usage is no sign of a cut. */
  readonly promptEdited?: boolean;
}

export interface CompactOptions<M = unknown> extends RequestOptions<M> {
  /** What the checkpoint should dwell on. */
  readonly focus?: string;
  /** Unless this or the config sets it, no message stays: the work goes on from the checkpoint alone. */
  readonly keepRecentTokens?: number;
}

export type CompactResult =
  | { readonly compacted: false }
  | {
      readonly compacted: true;
      /** The checkpoint's whole text. */
      readonly summary: string;
      readonly through: number;
      readonly tokensBefore: number;
      readonly tokensAfter: number;
    };
