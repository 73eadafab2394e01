import fc from "fast-check";
import { expect, test } from "vitest";
import { budgetsFor } from "../src/tokens/budgets.ts";

test("a 200k window has the documented budgets", () => {
  expect(budgetsFor(200_000)).toMatchObject({ threshold: 180_000, tail: 20_000, checkpoint: 10_000 });
});

test("a reserve written for a large model doesn't make a small one compact from its first token", () => {
  expect(budgetsFor(16_384, { reserveTokens: 16_384, reserveTokensFloor: 20_000 }).threshold).toBe(8_192);
});

test("from 4k to 1M, a checkpoint and a tail leave room under the threshold", () => {
  const property = fc.property(fc.integer({ min: 4_096, max: 1_048_576 }), (window) => {
    const { checkpoint, tail, threshold, limit } = budgetsFor(window);
    expect(checkpoint + tail).toBeLessThan(threshold * 0.6);
    expect(threshold).toBeLessThan(limit);
    expect(limit).toBeLessThan(window);
  });
  fc.assert(property, { seed: 1 });
});
