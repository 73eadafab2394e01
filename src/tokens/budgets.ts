export interface BudgetSettings {
  readonly reserveTokens?: number;
  readonly reserveTokensFloor?: number;
  readonly keepRecentTokens?: number;
  readonly maxHistoryShare?: number;
}

/** How one window is shared out, in tokens. */
export interface Budgets {
  readonly window: number;
  /** A prompt larger than this leaves no room to answer, so a turn has to wait for compaction. */
  readonly limit: number;
  /** A prompt larger than this is due for compaction. */
  readonly threshold: number;
  /** Recent messages that an automatic compaction keeps. */
  readonly tail: number;
  readonly checkpoint: number;
}

const DEFAULT_RESERVE = 20_000;
const DEFAULT_TAIL = 20_000;
const LEAST_ANSWER = 4_096;

/** Window and checkpoint sizes; between two points the budget follows the logarithm of the window. */
const CHECKPOINT_CURVE: readonly (readonly [window: number, tokens: number])[] = [
  [4_096, 600],
  [8_192, 1_150],
  [16_384, 2_100],
  [32_768, 3_500],
  [65_536, 5_000],
  [200_000, 10_000],
  [1_048_576, 14_000],
];

function checkpointBudget(window: number): number {
  let [lowWindow, low] = [0, 0];
  for (const [highWindow, high] of CHECKPOINT_CURVE) {
    if (window <= highWindow) {
      const share = lowWindow ? Math.log(window / lowWindow) / Math.log(highWindow / lowWindow) : window / highWindow;
      return Math.floor(low + share * (high - low));
    }
    [lowWindow, low] = [highWindow, high];
  }
  return low;
}

/**
 * Settings are absolute numbers, often written for a larger model than the one in use, so each is capped at a share
 * of the window. `maxOutputTokens` is what the request sets aside for its answer, which providers count against it.
 */
export function budgetsFor(window: number, settings: BudgetSettings = {}, maxOutputTokens = 0): Budgets {
  const { reserveTokens, reserveTokensFloor, keepRecentTokens, maxHistoryShare = 0.5 } = settings;
  const share = (fraction: number): number => Math.floor(window * fraction);
  const asked = reserveTokens ?? Math.min(DEFAULT_RESERVE, share(0.25));
  const reserve = Math.min(Math.max(asked, reserveTokensFloor ?? 0), share(0.5));
  const leastAnswer = Math.min(LEAST_ANSWER, share(0.125), reserve);
  const answer = Math.min(Math.max(leastAnswer, maxOutputTokens), share(0.5));
  return {
    window,
    limit: window - answer,
    threshold: window - Math.max(reserve, answer + Math.floor((reserve - leastAnswer) / 2)),
    tail: Math.min(keepRecentTokens ?? Math.min(DEFAULT_TAIL, share(0.3)), share(maxHistoryShare)),
    checkpoint: checkpointBudget(window),
  };
}
