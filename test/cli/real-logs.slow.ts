import { describe, expect, it } from "vitest";
import { DEFAULT_CONFIG } from "../../src/config/defaults.ts";
import { compactTranscript } from "../../src/session/one-off/compact.ts";
import { openTranscript } from "../../src/transcripts/open.ts";
import { problemsIn } from "../support/provider/validate.ts";
import { hasSharedData, REAL_LOGS, sharedPath } from "../support/shared-data.ts";

describe.skipIf(!hasSharedData())("a real log", () => {
  it.each(REAL_LOGS)("%s compacts to a valid context that fits 16k, 32k and 200k", async (name) => {
    const transcript = await openTranscript(sharedPath("transcripts", name));
    for (const window of [16_000, 32_000, 200_000]) {
      for (const keepRecentTokens of [undefined, 20_000]) {
        const result = await compactTranscript(transcript, DEFAULT_CONFIG, { window, keepRecentTokens });
        expect(result.tokensAfter).toBeLessThan(window);
        if (!keepRecentTokens) expect(result.tokensAfter).toBeLessThan(result.tokensBefore);
        expect(problemsIn(result.format, result.messages, { allowPending: true })).toEqual([]);
      }
    }
  });
});
