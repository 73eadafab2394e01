import type { Config } from "../../config/schema.ts";
import { readMessage } from "../../conversation/codec.ts";
import { codecFor } from "../../formats/codecs.ts";
import { catalogWindow, type Prices, pricesOf } from "../../models/catalog.ts";
import { estimateMessage } from "../../tokens/estimate.ts";
import { familyFor } from "../../tokens/family.ts";
import type { Transcript } from "../../transcripts/transcript.ts";
import { type LoggedCall, type ReplayedCall, replayCalls } from "./replay.ts";

/** In dollars, apart from the counts. */
export interface Bill {
  readonly calls: number;
  readonly logged: number;
  /** It includes `summaries` and `cacheMisses`. */
  readonly economy: number;
  readonly summaries: number;
  readonly cacheMisses: number;
  readonly compactions: number;
}

export function totalOf(bills: readonly Bill[]): Bill {
  const sum = (key: keyof Bill): number => bills.reduce((total, bill) => total + bill[key], 0);
  return {
    calls: sum("calls"),
    logged: sum("logged"),
    economy: sum("economy"),
    summaries: sum("summaries"),
    cacheMisses: sum("cacheMisses"),
    compactions: sum("compactions"),
  };
}

function billOf({ logged, economy, summary, cacheMiss, compacts }: ReplayedCall): Bill {
  return { calls: 1, logged, economy, summaries: summary, cacheMisses: cacheMiss, compactions: Number(compacts) };
}

/** Prices the calls in logs, as they were and as the `economy` strategy would have made them. It asks no server. */
export class Savings {
  /** Of every model that a call named. Undefined for one whose calls had to be left out. */
  readonly prices = new Map<string, Prices | undefined>();
  readonly #config: Config;
  readonly #windows = new Map<string, number | undefined>();
  /** A fork's log repeats calls of its parent's, which were paid for once. */
  readonly #counted = new Set<string>();

  constructor(config: Config) {
    this.#config = config;
  }

  async add({ format, items, model: lastModel }: Transcript): Promise<Bill> {
    const calls: (LoggedCall & { readonly id?: string })[] = [];
    let opening = 0;
    for await (const item of items) {
      if (item.type !== "message") continue;
      const message = readMessage(codecFor(format), 0, item.raw, item.envelope);
      const { usage, timestamp, model = lastModel ?? "an unnamed model" } = message;
      const prices = usage?.input ? await this.#pricesOf(model) : undefined;
      if (usage && prices) {
        const window = Math.max(message.window ?? this.#windows.get(model) ?? Infinity, usage.input);
        const id = timestamp === undefined ? undefined : `${timestamp} ${usage.input} ${usage.output}`;
        calls.push({ usage, prices, window, id });
      } else if (calls.length === 0 && message.role !== "system" && !message.injected) {
        opening += estimateMessage(message, familyFor(lastModel, format));
      }
    }
    const base = Math.max(Math.round((calls[0]?.usage.input ?? 0) - opening), 0);
    const replayed = replayCalls(calls, base, this.#config.compaction);
    const bill = totalOf(replayed.filter((_, index) => !this.#counted.has(calls[index]?.id ?? "")).map(billOf));
    for (const { id } of calls) if (id) this.#counted.add(id);
    return bill;
  }

  async #pricesOf(model: string): Promise<Prices | undefined> {
    if (!this.prices.has(model)) {
      this.prices.set(model, await pricesOf(model, this.#config));
      this.#windows.set(model, this.#config.window ?? (await catalogWindow(model)));
    }
    return this.prices.get(model);
  }
}
