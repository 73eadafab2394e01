import { calcPrice } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { DEFAULT_CONFIG } from "../../src/config/defaults.ts";
import { parseConfig } from "../../src/config/parse.ts";
import { catalogWindow, costOf, pricesOf } from "../../src/models/catalog.ts";

test.each([
  ["claude-opus-4-5-20251101", 200_000],
  ["anthropic/claude-opus-4-5", 200_000],
  ["openrouter/anthropic/claude-sonnet-4-6", 1_000_000],
  ["anthropic/claude-sonnet-4.6", 1_000_000],
  ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", 200_000],
  ["amazon-bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", 200_000],
  ["my-gateway/gpt-4o", 128_000],
  ["gpt-4.1", 1_000_000],
  ["deepseek-r1:8b", undefined],
  ["ollama/deepseek-r1", undefined],
  ["nobody/nothing", undefined],
  ["", undefined],
])("the window of %j is %s", async (name, window) => {
  expect(await catalogWindow(name)).toBe(window);
});

test.each(["claude-sonnet-4-5", "gpt-5.6-sol", "gpt-4o"])("%s costs what the catalog itself works out", async (id) => {
  const prices = await pricesOf(id, DEFAULT_CONFIG);
  for (const input of [10_000, 199_999, 200_001, 300_000]) {
    const usage = { input_tokens: input, output_tokens: 700, cache_read_tokens: 6_000, cache_write_tokens: 3_000 };
    const cost = costOf(prices, { input, output: 700, cacheRead: 6_000, cacheWrite: 3_000 });
    expect(cost).toBeCloseTo(calcPrice(usage, id).total_price, 9);
  }
});

test("configured prices win, by full name, bare id or alias", async () => {
  const config = parseConfig({
    models: { "mine/gpt-4o": { alias: "four" } },
    providers: { mine: { models: [{ id: "gpt-4o", cost: { input: 2, output: 4, cacheRead: 0 } }] } },
  });
  for (const name of ["mine/gpt-4o", "gpt-4o", "four"]) {
    expect(await pricesOf(name, config)).toEqual({ input: 2, output: 4, cacheRead: 0, cacheWrite: 2 });
  }
  expect(await pricesOf("mine/unheard-of", config)).toBeUndefined();
});

test.each([
  ["gpt-5-mini", 272_000],
  ["openai/gpt-5.2", 272_000],
  ["gemini-2.5-pro", 1_048_576],
  ["gemini-3-pro-preview", 1_048_576],
])("the window of %s is the %i tokens of input that it takes", async (model, tokens) => {
  expect(await catalogWindow(model)).toBe(tokens);
});
