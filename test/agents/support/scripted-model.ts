import { setTimeout as sleep } from "node:timers/promises";
import type { ProviderRequest, Reply } from "../../support/provider/provider.ts";
import { isSideCall, summarizers } from "../../support/provider/summaries.ts";

export type Step = (request: ProviderRequest) => Reply;

/** How long a summary is held back before the agent is taken to be waiting for it. */
const PATIENCE = 30_000;
/** A real model takes seconds to answer, in which background work gets done. */
const PAUSE = { usual: 100, afterSummary: 1_000 };

/**
 * A model that plays `steps`, one a request, and then says "Finished.". It answers no summary call until the agent has
 * made its next request, which shows whether a turn waits, however slow the machine is.
 */
export class ScriptedModel {
  steps: Step[] = [];
  /** The agent's own requests. */
  readonly turns: ProviderRequest[] = [];
  /** The summary calls that the agent didn't go on without. */
  readonly waitedFor: ProviderRequest[] = [];
  #held: (() => void)[] = [];
  #isWorking = false;
  #isTurn;

  constructor(isTurn = (request: ProviderRequest) => request.tools.length > 0) {
    this.#isTurn = isTurn;
  }

  respond = async (request: ProviderRequest) => {
    if (isSideCall(request)) return this.#summarize(request);
    if (!this.#isTurn(request)) return "OK.";
    this.turns.push(request);
    const step = this.steps.shift();
    this.#isWorking = step !== undefined;
    const held = this.#held.splice(0);
    for (const release of held) release();
    await sleep(held.length > 0 ? PAUSE.afterSummary : PAUSE.usual);
    return step?.(request) ?? "Finished.";
  };

  async #summarize(request) {
    if (this.#isWorking) {
      const released = new Promise((resolve) => this.#held.push(() => resolve(true)));
      if (!(await Promise.race([released, sleep(PATIENCE, false, { ref: false })]))) this.waitedFor.push(request);
    }
    return summarizers.good(request);
  }
}
