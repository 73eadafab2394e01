import type { CallPart, Part, Reading } from "../conversation/message.ts";
import type { Family } from "./family.ts";
import { estimateMedia } from "./media.ts";
import { compileScanner, type Scanner, scan } from "./scanner.ts";
import { weightsOf } from "./weights.ts";

/** Tokens that a chat template puts around each thing. */
interface Framing {
  readonly message: number;
  readonly call: number;
  readonly result: number;
}

const FRAMING: Record<Family, Framing> = {
  openai: { message: 4, call: 8, result: 6 },
  claude: { message: 4, call: 24, result: 10 },
  qwen: { message: 5, call: 16, result: 6 },
  generic: { message: 5, call: 20, result: 10 },
};

const CLAUDE_ARGUMENT_FRAMING = 12;

const scanners: Partial<Record<Family, Scanner>> = {};
const estimates: Partial<Record<Family, WeakMap<Reading["parts"], number>>> = {};

export function estimateText(text: string, family: Family): number {
  if (text === "") return 0;
  scanners[family] ??= compileScanner(weightsOf(family));
  return Math.max(1, Math.ceil(scan(text, scanners[family])));
}

/** For what a request holds beside its messages: a system prompt or tool schemas, in any wire shape. */
export function estimateJson(value: unknown, family: Family): number {
  if (value === undefined || value === null) return 0;
  return estimateText(typeof value === "string" ? value : (JSON.stringify(value) ?? ""), family);
}

/** Claude is shown each argument as plain text in a tag of its own. Others see JSON, escapes included. */
function estimateArguments({ input }: CallPart, family: Family): number {
  if (family !== "claude" || typeof input !== "object" || input === null) return estimateJson(input, family);
  return Object.values(input).reduce<number>(
    (sum, value) => sum + CLAUDE_ARGUMENT_FRAMING + estimateJson(value, family),
    0,
  );
}

/** In the clear or encrypted. */
export function isReasoning(part: Part): boolean {
  return part.type === "thinking" || (part.type === "opaque" && /reasoning|thinking/.test(part.kind));
}

function estimatePart(part: Part, family: Family): number {
  const framing = FRAMING[family];
  switch (part.type) {
    case "text":
    case "thinking":
      return estimateText(part.text, family);
    case "call":
      return framing.call + estimateText(part.name, family) + estimateArguments(part, family);
    case "result":
      return framing.result + estimateText(part.text, family);
    case "media":
      return estimateMedia(part, family);
    case "opaque":
      // The model is charged for the text inside an encrypted block, which is much shorter than its base64.
      return Math.ceil(part.size / (isReasoning(part) || part.kind.includes("compaction") ? 8 : 3));
  }
}

/** Remembered by the identity of the reading's parts, so pass the same ones again rather than a copy. */
export function estimateMessage(reading: Reading, family: Family): number {
  if (reading.unsent || reading.role === "foreign") return 0;
  estimates[family] ??= new WeakMap();
  const known = estimates[family];
  let tokens = known.get(reading.parts);
  if (tokens === undefined) {
    tokens = reading.parts.reduce((sum, part) => sum + estimatePart(part, family), FRAMING[family].message);
    known.set(reading.parts, tokens);
  }
  return tokens;
}
