import { messageOf } from "../error.ts";
import { entry, type SideCalls } from "../log/entries.ts";
import { isSameSession } from "../log/log.ts";
import type { State } from "../log/state.ts";
import type { NewEntry } from "../store/store.ts";
import type { Source } from "./plan.ts";

export function sideCallsOf({ latest }: State): SideCalls {
  return latest.spend?.data ?? { calls: 0, tokens: 0, usedTokens: 0 };
}

/** The entry that adds to a session's running total. */
export function spendEntry(state: State, { calls = 0, tokens = 0, usedTokens = 0 }: Partial<SideCalls>): NewEntry {
  const total = sideCallsOf(state);
  return entry("spend", {
    calls: total.calls + calls,
    tokens: total.tokens + tokens,
    usedTokens: total.usedTokens + usedTokens,
  });
}

/** Records calls that were made for `state`'s session. Failing to is no reason to lose what they wrote. */
export async function recordSpend({ services, log }: Source, state: State, spent: Partial<SideCalls>): Promise<void> {
  if (!spent.calls) return;
  try {
    await log.write((latest) => (isSameSession(state, latest) ? { entries: [spendEntry(latest, spent)] } : undefined));
  } catch (error) {
    services.logger.warn({ session: log.key.id, reason: messageOf(error) }, "side calls not recorded");
  }
}
