import { engineTurn } from "../hosts/drivers/library.ts";
import { prose, startStage } from "../hosts/stage.ts";
import { summarizers } from "../support/provider/summaries.ts";
import { clearsResults, keepsFirstAndLastTurns, keepsLastTurns, reader } from "./rewrites.ts";

const TURN_MILLISECONDS = 5_000;
const RESULT_TOKENS = 100;
const TURN_TOKENS = 400;

export const REFUSED = { error: { status: 403, message: "This key may not write summaries." } };
export const rateLimited = (seconds) => ({
  error: { status: 429, message: "Too many requests.", headers: { "retry-after": String(seconds) } },
});

/** Clients of one conversation, each with the most that it may spend against one that only appends. */
export function spenders(window) {
  const filling = (share) => Math.round((share * window) / TURN_TOKENS);
  return {
    "Sends its last N messages, which fit": { most: 0.5, rewrite: keepsLastTurns(filling(0.65)) },
    "Sends its last N, which don't fit": { most: 2, rewrite: keepsLastTurns(filling(1.5)) },
    "Sends its first turn too": { most: 2, rewrite: keepsFirstAndLastTurns(filling(1.5)) },
    "Clears old results": { most: 2, rewrite: clearsResults(3) },
    "A summariser that is always refused": { most: 3, failure: REFUSED },
    "A summariser that is always rate-limited": { most: 3, failure: rateLimited(20) },
  };
}

/** The tokens of a conversation's side calls, and the share of its turns that were sent a summary asked for in them. */
export async function spendOf({ rewrite, failure }, { window, turns }) {
  const stage = await startStage(engineTurn, { window, store: ":memory:", reply: reader() });
  try {
    const waited = new Set();
    let calls = 0;
    const { ask } = stage.host;
    stage.summarize = (request) =>
      failure ?? summarizers.good(request).text.replace("## Next\n", `## Next\nCall ${calls}. `);
    stage.host.ask = async (request) => {
      calls++;
      const added = await ask(request);
      if (stage.lastTurn().text.includes(`Call ${calls}. `)) waited.add(client.history.length);
      await stage.host.idle();
      return added;
    };
    const client = stage.client({ rewrite, runTool: () => prose(1_000 + calls, RESULT_TOKENS) });
    for (let turn = 0; turn < turns; turn++) {
      await client.say(prose(turn, TURN_TOKENS - RESULT_TOKENS - 40));
      stage.skipped += TURN_MILLISECONDS;
    }
    const side = stage.sideCalls();
    const tokens = side.reduce((sum, { tokens, outputTokens }) => sum + tokens + outputTokens, 0);
    return { calls: side.length, tokens, waiting: waited.size / turns, refused: stage.refused() };
  } finally {
    await stage.close();
  }
}
