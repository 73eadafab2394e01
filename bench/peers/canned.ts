import type { ProviderRequest } from "../../test/support/provider/provider.ts";
import { summarizers } from "../../test/support/provider/summaries.ts";
import { countTokens } from "../../test/support/provider/tokens.ts";

/** The density of a frontier model's summaries of the coding logs. */
const TOKENS_A_WORD = 2;
/** Its median answer to OpenClaw's prompt, which names no length, and the share that it wrote of a short input. */
const USUAL_TOKENS = 1_300;
const USUAL_SHARE = 0.2;
const WORDS_A_LINE = 14;

/** One rule for every tool: all of the length that the request names, or else what a real model wrote unasked. */
function lengthFor({ lastUserText, tokens, system }: ProviderRequest): number {
  const words = [...lastUserText.matchAll(/(?:in|of) at most (\d+) words/g)].at(-1)?.[1];
  if (words) return Number(words) * TOKENS_A_WORD;
  return Math.min(USUAL_TOKENS, (tokens - countTokens(system)) * USUAL_SHARE);
}

/** Bullet points of words from all over `text`. No two are alike, since a loop would be taken out. */
function bullets(text: string, tokens: number): string {
  const words = [...new Set(text.match(/\b[a-z]{3,14}\b/g))];
  let lines = "";
  for (let seed = text.length; words.length > 0 && countTokens(lines) < tokens; ) {
    const line = Array.from({ length: WORDS_A_LINE }, () => {
      seed = (seed * 48_271) % 2_147_483_647;
      return words[seed % words.length];
    });
    lines += `\n- ${line.join(" ")}.`;
  }
  return lines;
}

/**
 * Words of the conversation, as many as a summary has and in the form that the request asks for, so that no
 * contender's checks make it ask twice. It says nothing about quality.
 */
export function cannedSummary(request: ProviderRequest): string {
  const short = String(summarizers.good(request).text);
  const rest = bullets(request.text, lengthFor(request) - countTokens(short));
  const text = short.replace(/^## Done\n.*/m, (section) => section + rest);
  const words = text.replace(/^## .*\n/gm, "");
  if (request.system.includes("<observations>")) return `<observations>\n* ${words}\n</observations>`;
  const headings = request.lastUserText.match(/exact section headings:\n((?:## .*\n)+)/)?.[1];
  return headings?.replace(/^.+$/gm, (heading, at) => `${heading}\n${at === 0 ? words : "None."}\n`) ?? text;
}
