import type { RecallToolNames } from "../conversation/entry.ts";
import { isFields } from "../formats/fields.ts";

const SEARCH = "recall_search";
const READ = "recall_read";
/** Deep enough for a tool in a namespace in a list item, and no deeper than a tool's own description. */
const DEPTH = 6;
const NAME = /^[\w.:/-]{1,128}$/;
const MENTION = /(?<![\w.-])[\w.-]{0,100}recall_(?:search|read)\b/g;
/** In "code mode" a model has one tool, which runs a script, and the others are functions of `tools`. */
const CODE_MODE = /\btools(?:\.\w|: \{)/;

interface Found {
  readonly names: string[];
  readonly texts: string[];
}

function collect(value: unknown, found: Found, depth: number): void {
  if (typeof value === "string" && value.includes(SEARCH)) found.texts.push(value);
  if (depth === 0) return;
  if (isFields(value) && typeof value.name === "string" && NAME.test(value.name)) found.names.push(value.name);
  if (Array.isArray(value) || isFields(value))
    for (const inner of Object.values(value)) collect(inner, found, depth - 1);
}

/** Descriptions also mention the tools by their bare names, so the longest pair is the agent's own. */
function pairIn(names: readonly string[]): RecallToolNames | undefined {
  const known = new Set(names);
  return [...known]
    .filter((name) => name.endsWith(SEARCH))
    .sort((a, b) => b.length - a.length)
    .map((search) => ({ search, read: search.slice(0, -SEARCH.length) + READ }))
    .find(({ read }) => known.has(read));
}

function pairDescribedIn(text: string): RecallToolNames | undefined {
  const pair = pairIn(text.match(MENTION) ?? []);
  if (!pair || !CODE_MODE.test(text) || pair.search.startsWith("tools.")) return pair;
  return { search: `tools.${pair.search}`, read: `tools.${pair.read}` };
}

/**
 * The names under which an agent has both recall tools, for a request's `recall` option. Give it the request's tool
 * definitions, in any API's shape, and its system prompt, where some agents list their tools.
 *
 * @example
 * findRecallTools([{ name: "mcp__memory__recall_search" }, { name: "mcp__memory__recall_read" }]);
 */
export function findRecallTools(...definitions: readonly unknown[]): RecallToolNames | undefined {
  const found: Found = { names: [], texts: [] };
  for (const definition of definitions) collect(definition, found, DEPTH);
  return pairIn(found.names) ?? found.texts.map(pairDescribedIn).find(Boolean);
}
