import type { Spend } from "../conversation/entry.ts";
import { addUsage } from "../conversation/message.ts";
import type { Completion, Summarizer } from "../models/summarizer.ts";
import type { SideCall } from "../services/events.ts";
import type { CompactionProvider } from "../services/extensions.ts";
import { estimateJson, estimateText } from "../tokens/estimate.ts";
import type { SharedRequest } from "./write.ts";

/** Counts every call that goes through the writers it wraps, whether it is answered or not. */
export class Bill {
  calls = 0;
  tokens = 0;
  /** Of the answered calls, as their providers reported it. */
  spend: Omit<Spend, "milliseconds"> | undefined;
  readonly #onCall: (call: Omit<SideCall, "purpose">) => void;

  constructor(onCall: (call: Omit<SideCall, "purpose">) => void) {
    this.#onCall = onCall;
  }

  shared(request: SharedRequest): SharedRequest {
    return {
      ...request,
      ask: (instructions, limits) => {
        const sent = (): number => request.tokens + estimateText(instructions, "generic");
        return this.#count(() => request.model, sent, request.ask(instructions, limits));
      },
    };
  }

  summarizer(inner: Summarizer): Summarizer {
    return {
      get name(): string {
        return inner.name;
      },
      get window(): number {
        return inner.window;
      },
      complete: (request) => {
        const sent = (): number => estimateText(request.system + request.prompt, "generic");
        return this.#count(() => inner.name, sent, inner.complete(request));
      },
    };
  }

  provider(inner: CompactionProvider): CompactionProvider {
    return {
      id: inner.id,
      summarize: async (request) => {
        const answer = async (): Promise<Completion> => ({ text: (await inner.summarize(request)) || "", stop: "end" });
        const sent = (): number => estimateJson(request.messages, "generic");
        return (await this.#count(() => inner.id, sent, answer())).text;
      },
    };
  }

  /** `model` is read once the call is over, since a fallback may have answered. */
  async #count(model: () => string, sent: () => number, call: Promise<Completion>): Promise<Completion> {
    let answer: Completion | undefined;
    try {
      answer = await call;
      const calls = (this.spend?.calls ?? 0) + 1;
      this.spend = { model: model(), calls, usage: addUsage(this.spend?.usage, answer.usage) };
      return answer;
    } finally {
      const usage = answer?.usage;
      const tokens = usage?.input ? usage.input + usage.output : sent() + estimateJson(answer?.text, "generic");
      this.calls++;
      this.tokens += tokens;
      this.#onCall({ model: model(), tokens, failed: answer === undefined });
    }
  }
}
