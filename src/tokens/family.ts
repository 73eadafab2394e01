import type { Format } from "../conversation/codec.ts";

/** Models whose tokenizers count alike. `generic` is any other model, and is estimated on the high side. */
export type Family = "openai" | "claude" | "qwen" | "generic";

const NAMES: readonly (readonly [Family, RegExp])[] = [
  ["claude", /claude|(?<![a-z])(?:opus|sonnet|haiku|fable)(?![a-z])/],
  ["qwen", /qwen|(?<![a-z])q[wv]q(?![a-z])/],
  // GPT-4 and GPT-3.5 have an older tokenizer, which needs up to twice the tokens outside English.
  ["openai", /gpt-?(?:4o|4\.\d|[5-9](?!\d)|oss)|(?<![a-z\d])(?:o[134]|codex)(?![a-z\d])/],
];

/** Reads the model's own name, so `openai/llama3` on a compatible server isn't taken for an OpenAI model. */
export function familyOf(model?: string): Family {
  const name = model?.toLowerCase().split("/").at(-1) ?? "";
  return NAMES.find(([, pattern]) => pattern.test(name))?.[0] ?? "generic";
}

export function familyFor(model: string | undefined, format: Format): Family {
  return familyOf(model ?? (format === "anthropic" ? "claude" : undefined));
}
