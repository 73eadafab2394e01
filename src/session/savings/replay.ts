import type { Usage } from "../../conversation/message.ts";
import { costOf, type Prices } from "../../models/catalog.ts";
import { summaryTokens, withEconomy } from "../../request/economy.ts";
import { type BudgetSettings, budgetsFor } from "../../tokens/budgets.ts";

/** A model call that a log recorded. */
export interface LoggedCall {
  readonly usage: Usage;
  readonly prices: Prices;
  readonly window: number;
}

/** What one call cost, and what stands for it under `economy`, in dollars. */
export interface ReplayedCall {
  readonly logged: number;
  readonly economy: number;
  /** The parts of `economy` that went on a summary, and on sending a compacted prompt afresh. */
  readonly summary: number;
  readonly cacheMiss: number;
  readonly compacts: boolean;
}

/** About the size of the instruction that a summary call adds to the cached request. */
const INSTRUCTION_TOKENS = 1_000;

/**
 * Follows a conversation's prompts as they grew, and compacts where `economy` would. `base` is the part of a prompt
 * that no compaction shrinks. The cache is missed wherever the log missed it, and after each compaction.
 */
export function replayCalls(calls: readonly LoggedCall[], base: number, settings: BudgetSettings): ReplayedCall[] {
  const caches = calls.some(({ usage }) => usage.cacheRead);
  const writes = calls.some(({ usage }) => usage.cacheWrite);
  const sending = (input: number, fresh: number, output: number): Usage => ({
    input,
    output,
    cacheRead: input - fresh,
    cacheWrite: writes ? fresh : 0,
  });
  let size = base;
  let grown = 0;

  return calls.map(({ usage, prices, window }, index) => {
    const { input, output, cacheRead = 0 } = usage;
    const last = calls[index - 1]?.usage.input;
    const added = Math.max(input - (last ?? base), 0);
    const before = size;
    if (last !== undefined) grown += added;
    size = Math.min(size + added, input);

    const growth = index > 0 ? grown / index : undefined;
    const shares = withEconomy({ ...budgetsFor(window, settings), base }, prices, { growth, caches });
    const compacted = base + shares.checkpoint + Math.max(shares.tail, added);
    const compacts = index > 0 && size > shares.threshold && compacted < size;
    if (compacts) size = compacted;

    const logged = costOf(prices, usage);
    const afresh = size - Math.min(cacheRead, base, size);
    const asLogged =
      size === input ? logged : costOf(prices, sending(size, Math.min(input - cacheRead, afresh), output));
    if (!compacts) return { logged, economy: asLogged, summary: 0, cacheMiss: 0, compacts };

    const asked = { input: before + INSTRUCTION_TOKENS, cacheRead: caches ? before : 0 };
    const summary = costOf(prices, { ...asked, output: summaryTokens(shares) });
    const missed = costOf(prices, sending(size, afresh, output));
    return { logged, economy: missed + summary, summary, cacheMiss: missed - asLogged, compacts };
  });
}
