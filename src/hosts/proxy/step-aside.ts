import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Logger } from "../../index.ts";

const MOST_REMEMBERED = 10_000;

/** The paths of the APIs that carry a conversation, and that the proxy doesn't speak. */
export const OTHER_CONVERSATION =
  /\/(?:converse|invoke|interactions|chat)[\w-]*\/?$|:\w*(?:generateContent|rawPredict)$/i;

/** Says that a conversation goes uncompacted, and why. `conversation` is anything that tells it from others. */
export type StepAside = (reason: string, conversation: { readonly session?: string; readonly key: string }) => void;

/** A client sends its conversation again with every turn, so each reason is logged only the first time. */
export function stepAsideLog(logger: Logger): StepAside {
  const logged = new LRUCache<string, true>({ max: MOST_REMEMBERED });
  return (reason, { session, key }) => {
    const id = hash("sha256", JSON.stringify([reason, session, key]));
    if (logged.get(id)) return;
    logged.set(id, true);
    logger.warn({ session, reason }, "request passed through without compaction");
  };
}
