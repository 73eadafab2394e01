import { LRUCache } from "lru-cache";
import { ThroughlineError } from "../../error.ts";
import type { ModelRequest } from "../../index.ts";
import { RECALL_TOOLS, type Recall, type RecallTool } from "../../recall/tools.ts";
import type { SessionKey } from "../../store/store.ts";

export interface RecallCall {
  readonly toolCallId: string;
  readonly input: unknown;
}

interface Caller extends SessionKey {
  readonly recall: Recall;
}

interface Waiting {
  /** Undefined once two sessions have made the same call. */
  readonly session: Caller | undefined;
  readonly count: number;
}

/** A framework runs a tool as soon as its step ends, or never. */
const KEEP_MILLISECONDS = 10 * 60_000;

function nameOf({ toolCallId, input }: RecallCall): string {
  return JSON.stringify([toolCallId, input], ["query", "from", "to"]);
}

/** A framework tells a tool nothing of the model call that asked for it, so the adapter notes whose each call is. */
export class RecallCalls {
  readonly #waiting = new LRUCache<string, Waiting>({ ttl: KEEP_MILLISECONDS, ttlAutopurge: true });

  note(tool: string, call: RecallCall, sent: Pick<ModelRequest, "session" | "recall">, owner: string): void {
    if (!RECALL_TOOLS.some(({ name }) => name === tool)) return;
    const session = { owner, id: sent.session, recall: sent.recall };
    const name = nameOf(call);
    const earlier = this.#waiting.get(name) ?? { session, count: 0 };
    // While the store is down, conversations with no id can't be told apart.
    const isKnown = earlier.count === 0 || session.id !== "";
    const same = isKnown && earlier.session?.id === session.id && earlier.session.owner === session.owner;
    this.#waiting.set(name, {
      session: same ? session : undefined,
      count: earlier.count + 1,
    });
  }

  /** Some servers number their calls from zero. A call that two sessions made at once is refused to both. */
  take(call: RecallCall): Recall {
    const name = nameOf(call);
    const waiting = this.#waiting.get(name);
    if (!waiting) {
      throw new ThroughlineError(
        "not_found",
        "This call didn't come through the middleware or model that these recall tools belong to.",
      );
    }
    if (waiting.count > 1) this.#waiting.set(name, { ...waiting, count: waiting.count - 1 });
    else this.#waiting.delete(name);
    if (waiting.session) return waiting.session.recall;
    throw new ThroughlineError("conflict", "This call can't be told from another conversation's. Make it again.");
  }

  /** Runs a call for a framework whose tools answer in text. A failure is told to the model, and ends no run. */
  async answer(tool: RecallTool, call: RecallCall): Promise<string> {
    try {
      return JSON.stringify(await tool.run(this.take(call), call.input));
    } catch (error) {
      if (!(error instanceof ThroughlineError)) throw error;
      return error.code === "store_failed"
        ? "Earlier messages can't be recalled while the store is down."
        : error.message;
    }
  }
}

export function hasRecallTools(names: readonly unknown[]): boolean {
  return RECALL_TOOLS.every(({ name }) => names.includes(name));
}
