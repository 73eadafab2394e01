import type { Checkpoint, Trigger } from "../conversation/entry.ts";
import { formatCount } from "../conversation/text.ts";
import type { SessionKey } from "../store/store.ts";

/** The part of a pino logger that the engine uses. Conversation text is never logged. */
export interface Logger {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
}

/** One model call that the engine made for itself. `tokens` is input and output, estimated if none were reported. */
export interface SideCall {
  readonly purpose: "summary" | "flush";
  readonly model: string;
  readonly tokens: number;
  readonly failed: boolean;
}

type Happening =
  /** `waiting` is set when somebody has to wait for a summariser. */
  | { readonly type: "compaction-start"; readonly trigger: Trigger; readonly waiting: boolean }
  | { readonly type: "compaction-complete"; readonly checkpoint: Checkpoint; readonly count: number }
  /** A compaction that had started ended with no change. */
  | { readonly type: "compaction-skipped"; readonly reason: string }
  | { readonly type: "summary-failed"; readonly reason: string }
  | { readonly type: "flush-failed"; readonly reason: string }
  /** The window filled while a summary was being written, and old tool results were trimmed instead of waiting. */
  | { readonly type: "bridged"; readonly tokens: number }
  | { readonly type: "overflow"; readonly window: number }
  | ({ readonly type: "side-call" } & SideCall)
  /** What earlier side calls wrote has gone into a checkpoint or into notes. */
  | { readonly type: "side-calls-used"; readonly tokens: number }
  /** A request whose client holds the history was served without the store. */
  | { readonly type: "store-unavailable"; readonly reason: string };

export type EngineEvent = { readonly session: SessionKey } & Happening;

/** The first two lines are OpenClaw's own, which its users' log filters match. */
export function logEvent(logger: Logger, event: EngineEvent): void {
  const session = event.session.id;
  switch (event.type) {
    case "compaction-start": {
      const { trigger, waiting } = event;
      logger.info(
        { session, trigger, waiting },
        trigger === "manual" ? "manual compaction start" : "embedded run auto-compaction start",
      );
      return;
    }
    case "compaction-complete": {
      const { trigger, tokensBefore, tokensAfter, degraded, waitedMilliseconds } = event.checkpoint;
      const message = trigger === "manual" ? "manual compaction complete" : "embedded run auto-compaction complete";
      logger.info({ session, trigger, tokensBefore, tokensAfter, degraded, waitedMilliseconds }, message);
      return;
    }
    case "bridged":
      logger.info({ session, tokens: event.tokens }, "old tool results trimmed until the summary is ready");
      return;
    case "overflow":
      logger.warn({ session, window: event.window }, "context overflow");
      return;
    case "side-call": {
      const { purpose, model, tokens, failed } = event;
      logger.info({ session, purpose, model, tokens, failed }, "side call made");
      return;
    }
    case "side-calls-used":
      logger.info({ session, tokens: event.tokens }, "side calls used");
      return;
    default:
      logger.warn({ session, reason: event.reason }, event.type.replace("-", " "));
  }
}

/** What `notifyUser` shows. */
export function noticeFor(event: EngineEvent): string | undefined {
  switch (event.type) {
    case "compaction-start":
      return "🧹 Compacting context…";
    case "compaction-complete": {
      const { tokensBefore, tokensAfter, degraded } = event.checkpoint;
      const sizes = `${formatCount(tokensBefore)} → ${formatCount(tokensAfter)} tokens`;
      return `🧹 Compaction complete: ${sizes}${degraded ? ", without the model's summary" : ""}.`;
    }
    case "compaction-skipped":
      return "🧹 Compaction incomplete; the context is unchanged.";
    case "flush-failed":
      return "⚠️ Memory flush degraded: no notes were saved this time. The reply goes on.";
    default:
      return undefined;
  }
}
