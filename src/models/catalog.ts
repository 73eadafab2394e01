import type { ModelPrice, PriceCalculation } from "@pydantic/genai-prices";
import type { Config } from "../config/schema.ts";
import type { Spend } from "../conversation/entry.ts";
import type { Usage } from "../conversation/message.ts";
import { nameOf, recogniseModel, splitName } from "./names.ts";
import { settingsOf } from "./settings.ts";

/** Dollars for a million tokens. */
export interface Rates {
  readonly input: number;
  readonly output: number;
  readonly cacheRead: number;
  readonly cacheWrite: number;
}

export interface Prices extends Rates {
  /** In rising order. A call whose prompt is larger than `above` is billed wholly at that tier's rates. */
  readonly tiers?: readonly (Rates & { readonly above: number })[];
}

/** A size or quantisation tag marks a local copy, whose window and price are not those of the hosted model. */
const LOCAL_MODEL = /^ollama\/|:(?:latest|[\d.x]+[bm]\b)|\.gguf$/i;

/** The catalog lacks the window of several of these, and all have the same. */
const GEMINI_TEXT = /(?:^|\/)gemini-(?:[2-9][\d.]*-)?(?:pro|flash)(?!.*(?:image|tts|audio|live))/i;
/** Of the 400,000 tokens that are listed for GPT-5, the rest can only be output. */
const GPT_5_INPUT = 272_000;

const BEDROCK_ID = /^(?:[a-z-]+\.)?[a-z]+\.[a-z]/;

/** The catalog's entries for a name, from the most exact reading of it to the least. */
async function entriesFor(modelName: string): Promise<PriceCalculation[]> {
  if (LOCAL_MODEL.test(modelName)) return [];
  const { calcPrice } = await import("@pydantic/genai-prices");
  const ref = splitName(modelName);
  const bare = modelName.slice(modelName.lastIndexOf("/") + 1);
  const readings: [id: string, providerId?: string][] = [];
  if (ref) readings.push([ref.id, ref.provider]);
  if (BEDROCK_ID.test(bare)) readings.push([bare, "aws"], [bare.replace(/^(?:[a-z-]+\.){1,2}|-v\d+(?::\d+)?$/g, "")]);
  readings.push([bare], [bare.replace(/(?<=\d)\.(?=\d)/g, "-")], [modelName, "openrouter"]);
  return readings.flatMap(([id, providerId]) => calcPrice({}, id, { providerId }) ?? []);
}

export async function catalogWindow(modelName: string): Promise<number | undefined> {
  const listed = (await entriesFor(modelName)).find(({ model }) => model.context_window)?.model.context_window;
  if (listed === undefined) return GEMINI_TEXT.test(modelName) && !LOCAL_MODEL.test(modelName) ? 2 ** 20 : undefined;
  return listed === 400_000 && /gpt-5/i.test(modelName) ? GPT_5_INPUT : listed;
}

function ratesAt(prices: ModelPrice, promptTokens: number): Rates {
  const rate = (key: string): number | undefined => {
    const price = prices[key];
    if (typeof price !== "object") return price;
    return price.tiers.findLast(({ start }) => promptTokens > start)?.price ?? price.base;
  };
  const input = rate("input_mtok") ?? 0;
  return {
    input,
    output: rate("output_mtok") ?? 0,
    cacheRead: rate("cache_read_mtok") ?? input,
    cacheWrite: rate("cache_write_mtok") ?? input,
  };
}

async function catalogPrices(modelName: string): Promise<Prices | undefined> {
  const prices = (await entriesFor(modelName))[0]?.model_price;
  if (!prices) return undefined;
  const starts = Object.values(prices).flatMap((price) => (typeof price === "object" ? price.tiers : []));
  const tiers = [...new Set(starts.map(({ start }) => start))]
    .sort((a, b) => a - b)
    .map((above) => ({ above, ...ratesAt(prices, above + 1) }));
  return { ...ratesAt(prices, 0), ...(tiers.length > 0 && { tiers }) };
}

/** `modelName` is `provider/model-id`, an alias, or a bare id as logs and requests have it. */
export async function pricesOf(modelName: string, config: Config): Promise<Prices | undefined> {
  const ref = recogniseModel(modelName, config);
  const cost = (ref && settingsOf(ref, config)?.cost) ?? {};
  const complete = cost.input !== undefined && cost.output !== undefined;
  const listed = complete ? undefined : await catalogPrices(ref ? nameOf(ref) : modelName);
  if ((cost.input ?? cost.output ?? cost.cacheRead ?? cost.cacheWrite) === undefined) return listed;
  const input = cost.input ?? listed?.input ?? 0;
  return {
    input,
    output: cost.output ?? listed?.output ?? 0,
    cacheRead: cost.cacheRead ?? cost.input ?? listed?.cacheRead ?? input,
    cacheWrite: cost.cacheWrite ?? cost.input ?? listed?.cacheWrite ?? input,
  };
}

/** What one call costs, in dollars. Don't pass the sum of several: the tier depends on the size of each prompt. */
export function costOf(prices: Prices, { input, output, cacheRead = 0, cacheWrite = 0 }: Usage): number {
  const rates = prices.tiers?.findLast(({ above }) => input > above) ?? prices;
  const uncached = Math.max(0, input - cacheRead - cacheWrite);
  const prompt = uncached * rates.input + cacheRead * rates.cacheRead + cacheWrite * rates.cacheWrite;
  return (prompt + output * rates.output) / 1e6;
}

/** A price tier depends on the size of each prompt, so several calls are priced as that many of their mean. */
export function costOfSpend(prices: Prices, { usage, calls }: Spend): number {
  const { input, output, cacheRead = 0, cacheWrite = 0 } = usage;
  const mean = {
    input: input / calls,
    output: output / calls,
    cacheRead: cacheRead / calls,
    cacheWrite: cacheWrite / calls,
  };
  return calls > 0 ? calls * costOf(prices, mean) : 0;
}
