export type { Config, ConfigInput } from "./config/schema.ts";
export type { Format } from "./conversation/codec.ts";
export type { Checkpoint, Pin, RecallToolNames, Trigger } from "./conversation/entry.ts";
export type { Message, Usage } from "./conversation/message.ts";
export { type ErrorCode, ThroughlineError } from "./error.ts";
export { type Classification, classifyProviderError } from "./models/classify-error.ts";
export type { Completion, CompletionLimits, Summarizer, SummaryRequest } from "./models/summarizer.ts";
export type { HandleRecall } from "./recall/by-handle.ts";
export { findRecallTools } from "./recall/find-tools.ts";
export type { Recall } from "./recall/tools.ts";
export type { CompactOptions, CompactResult, ModelRequest, Reply, RequestOptions } from "./request/options.ts";
export type { EngineEvent, Logger } from "./services/events.ts";
export type {
  AfterCompaction,
  BeforeCompaction,
  CompactionProvider,
  ContextEngine,
  PluginApi,
  ProviderRequest,
} from "./services/extensions.ts";
export { type Conversation, createEngine, type Engine, type EngineOptions } from "./session/engine.ts";
export type { ForgetResult, SessionFilter, SessionSummary } from "./session/forget.ts";
export type { ImportOptions, ImportResult } from "./session/import/import.ts";
export type { OneOffResult as CompactMessagesResult, Progress } from "./session/one-off/compact.ts";
export { type CompactMessagesOptions, compactMessages } from "./session/one-off/compact-messages.ts";
export type { CheckpointRecord } from "./session/revisions.ts";
export type { Session } from "./session/session.ts";
export type { Status } from "./session/status.ts";
export type { TurnOptions } from "./turn/run-turn.ts";
export type { Turn } from "./turn/turn.ts";
