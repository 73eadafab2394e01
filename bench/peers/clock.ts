import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { countTokens } from "../../test/support/provider/tokens.ts";

export const TURN_SECONDS = 5;
export const TOKENS_A_SECOND = 65;
const STUCK_MS = 120_000;

export const secondsToWrite = (text: string): number => countTokens(text) / TOKENS_A_SECOND;

/** Whether the process did next to nothing for that long, and waits for no file. */
async function staysIdle(milliseconds: number): Promise<boolean> {
  const before = performance.eventLoopUtilization();
  await sleep(milliseconds);
  const busy = performance.eventLoopUtilization(before).utilization > 0.25;
  return !busy && !process.getActiveResourcesInfo().some((resource) => /^(FSReq|CloseReq)/.test(resource));
}

/** Resolves when all background work has either ended or is waiting for the model. */
export async function settled(): Promise<void> {
  for (let idle = 0; idle < 2; ) idle = (await staysIdle(1)) ? idle + 1 : 0;
}

/**
 * The model's time, counted and not slept, so that it is the same on any machine. Calls may overlap. No contender has
 * to say that it is waiting: a turn waits when it has not ended, a summary call is open and the process is idle.
 */
export class Clock {
  #now = 0;
  #open: { due: number; answer: () => void }[] = [];
  #chatting = false;
  /** How many summary calls have been answered, and the seconds that turns have waited for them. */
  answered = 0;
  waited = 0;

  summaryCall(seconds: number): Promise<void> {
    return new Promise((answer) => {
      this.#open.push({ due: this.#now + seconds, answer });
      this.#open.sort((a, b) => a.due - b.due);
    });
  }

  async chatCall(): Promise<void> {
    this.#chatting = true;
    await settled();
    await this.#advanceTo(this.#now + TURN_SECONDS);
    this.#chatting = false;
  }

  /** Waits for a turn, and moves on to the end of the next summary call whenever the turn can't do without. */
  async attend<T>(turn: Promise<T>): Promise<T> {
    let ended = false;
    const ending = Promise.allSettled([turn]).then(() => {
      ended = true;
    });
    // On a busy machine one idle spell may only mean that the process was not scheduled.
    const deadline = Date.now() + STUCK_MS;
    for (let spells = 0; !ended; ) {
      if (Date.now() > deadline) throw new Error(`The turn didn't end within ${STUCK_MS / 1000} s of real time.`);
      const idle = await Promise.race([ending, staysIdle(20)]);
      const [next] = this.#open;
      spells = idle && next && !this.#chatting ? spells + 1 : 0;
      if (spells < 5) continue;
      spells = 0;
      this.waited += next.due - this.#now;
      await this.#advanceTo(next.due);
    }
    return turn;
  }

  /** A call that ends meanwhile may be followed by another, which begins at that moment. */
  async #advanceTo(time: number): Promise<void> {
    while (this.#open[0]?.due <= time) {
      const { due, answer } = this.#open.shift();
      this.#now = due;
      this.answered++;
      answer();
      await settled();
    }
    this.#now = time;
  }
}
