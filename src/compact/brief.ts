import type { Digest } from "../checkpoint/digest.ts";
import { oneLine, startOf } from "../checkpoint/excerpt.ts";
import { heldBy, narrativeBudget } from "../checkpoint/render.ts";
import { isRequest } from "../checkpoint/requests.ts";
import { isShort, piecesOfKind } from "../checkpoint/words/pieces.ts";
import { wordsDemand } from "../checkpoint/words/render.ts";
import { addWords, saidIn } from "../checkpoint/words/words.ts";
import type { Pin } from "../conversation/entry.ts";
import { type Message, proseOf } from "../conversation/message.ts";
import { slicesOf } from "../conversation/slices.ts";
import type { Steps } from "../pace.ts";
import { redact } from "../secrets/redact.ts";
import { unitFor } from "../summary/length.ts";
import type { Brief } from "../summary/prompts.ts";
import type { Evidence } from "../summary/quotes.ts";
import { measureFor } from "./compose.ts";
import type { Plan } from "./plan.ts";

/** What the frame, the work and newly kept words may take of a checkpoint before the user's messages are served. */
const OTHER_PARTS = 0.2;
const RECENT_REPLIES = 20;

/** What a summary is written from. */
interface Material {
  readonly digest: Digest;
  readonly span: readonly Message[];
  readonly pins: readonly Pin[];
}

/** All that the user is known to have typed, oldest first: in the span, and before it in the digest and the kept words. */
export function* evidenceIn({ digest, span, pins }: Material): Steps<Evidence[]> {
  const fresh: Evidence[] = [];
  let after = "";
  for (const message of span) {
    if (message.role === "assistant") after = proseOf(message) || after;
    else if (isRequest(message)) fresh.push({ said: saidIn(message), after: redact(after) });
    yield;
  }
  const kept = pins.flatMap(({ seq = 0, text, kept }) =>
    kept ? { seq, sender: kept.sender, day: kept.day, spans: [{ kind: "typed", text } as const] } : [],
  );
  const inSpan = new Set(fresh.map(({ said }) => said.seq));
  const earlier = [...kept, ...digest.words.messages].filter(({ seq }) => !inSpan.has(seq));
  return [...earlier.map((said) => ({ said })), ...fresh].sort((a, b) => a.said.seq - b.said.seq);
}

/** What to ask for, so that the summary fits its share whole and leaves out only what code really keeps. */
export function* briefFor({ request, budget }: Plan, { digest, span, pins }: Material): Steps<Brief> {
  const measure = measureFor(budget);
  const held = heldBy(pins, { budget: budget.checkpoint, measure });
  const tokens = narrativeBudget(budget.checkpoint, held);
  const later = span.filter(({ seq }) => seq > digest.through);
  let { words } = digest;
  for (const slice of slicesOf(later)) {
    words = addWords(words, slice);
    yield;
  }
  const demand = yield* wordsDemand({ words, pins: [], tail: [], measure });
  const hasRoom = demand.short + held + tokens <= (1 - OTHER_PARTS) * budget.checkpoint;

  const sentences = words.messages.flatMap((said) => piecesOfKind(said, "typed"));
  const replies = span.filter(({ role }) => role === "assistant").map(proseOf);
  const prose = [sentences.map(({ text }) => text), replies.filter(Boolean).slice(-RECENT_REPLIES)];
  const recent = sentences.filter(({ said }) => isShort(said)).slice(-5);
  const [typical] = recent.map(({ text }) => oneLine(text)).sort((a, b) => b.length - a.length);
  return {
    settings: request.config.compaction,
    tokens,
    focus: request.manual?.focus,
    unit: unitFor(
      prose.map((texts) => texts.join(" ")),
      measure,
    ),
    // Instructions in English draw a model towards English, and a sample of it would only tempt a small one to answer.
    sample: typical && /[^\P{L}a-z]/iu.test(typical) ? startOf(typical, 100) : undefined,
    keepsMessages: hasRoom && words.messages.length === words.total,
  };
}
