import { costOf, type Prices } from "../../src/models/catalog.ts";
import type { ProviderRequest } from "../../test/support/provider/provider.ts";

/** Claude Sonnet's, in dollars for a million tokens, with no surcharge for a long prompt. */
export const PRICES: Prices = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };

/** The provider caches in steps, so this much of an unchanged prefix may be sent afresh. */
const CACHE_STEP = 128;

export interface Bill {
  chatDollars: number;
  /** The part of `chatDollars` that went on writing the cache again after the prefix changed. */
  missDollars: number;
  summaryDollars: number;
}

export const dollarsOf = ({ chatDollars, summaryDollars }: Bill): number => chatDollars + summaryDollars;

/** Prices a session's calls. A chat call writes what is new to the cache, and a summary call pays no such premium. */
export function billFor(requests: readonly ProviderRequest[], summaries: readonly ProviderRequest[]): Bill {
  const bill = { chatDollars: 0, missDollars: 0, summaryDollars: 0 };
  for (const { tokens, cachedTokens, outputTokens } of summaries) {
    bill.summaryDollars += costOf(PRICES, { input: tokens, output: outputTokens, cacheRead: cachedTokens });
  }
  const chats = requests.filter((request) => request.outcome === "ok" && !summaries.includes(request));
  for (const [index, { tokens, cachedTokens, outputTokens }] of chats.entries()) {
    const cost = (cacheRead: number): number =>
      costOf(PRICES, { input: tokens, output: outputTokens, cacheRead, cacheWrite: tokens - cacheRead });
    const resent = Math.min(tokens, chats[index - 1]?.tokens ?? 0);
    bill.chatDollars += cost(cachedTokens);
    if (resent - cachedTokens > CACHE_STEP) bill.missDollars += cost(cachedTokens) - cost(resent);
  }
  return bill;
}
