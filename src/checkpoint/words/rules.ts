import { remembered } from "../../remembered.ts";
import { isShort, type Piece, piecesOf, piecesOfKind, type Said } from "./pieces.ts";

export interface Rule {
  readonly sentence: Piece;
  /** The sentence with those around it that it may need to be understood. */
  readonly passage: readonly Piece[];
  readonly rank: number;
}

/** Sizes are in UTF-8 bytes, which follow tokens across scripts better than characters do. */
const GREETING_BYTES = 24;
const OPENING_BYTES = 450;
const PASSAGE_BYTES = 320;
const OPENING_RANK = 10;
const UNSURE_RANK = 0.1;

const bytesOf = (pieces: readonly Piece[]): number =>
  pieces.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);

export function passageOf(sentences: readonly Piece[], index: number): readonly Piece[] {
  const isUnbroken = sentences[index]?.said.spans.every((span) => span.kind !== "pasted");
  if (isUnbroken && sentences.length < 12 && bytesOf(sentences) <= PASSAGE_BYTES) return sentences;
  const leansOn = (piece: Piece | undefined): boolean =>
    /^ , (?:so|but|except|unless|that|this|it|they|them|only|just|instead|поэтому|но|кроме|это|только) |^ , (?:所以|但|除非|只)/.test(
      piece?.plain ?? "",
    );
  const from = index > 0 && leansOn(sentences[index]) ? index - 1 : index;
  return sentences.slice(from, index + (leansOn(sentences[index + 1]) ? 2 : 1));
}

/**
 * People set terms when they open a conversation, in words and languages that no list covers. So the opening is
 * protected whatever it says, up to a size that leaves room for later rules.
 */
function openingRules(messages: readonly Said[]): Rule[] {
  const sentences: Piece[] = [];
  for (const said of messages) {
    if (bytesOf(sentences) > GREETING_BYTES || said.changedBy) break;
    const isSmall = bytesOf(piecesOf(said)) <= OPENING_BYTES && isShort(said);
    sentences.push(...(isSmall ? piecesOf(said) : piecesOfKind(said, "typed")));
  }
  const needsAll = bytesOf(sentences) <= OPENING_BYTES || sentences.every((sentence) => sentence.force < 2);
  const fromEnd = (index: number): number => Math.min(index, sentences.length - 1 - index);
  let spent = 0;
  return sentences
    .map((sentence, index) => ({ sentence, index }))
    .sort((a, b) => b.sentence.force - a.sentence.force || fromEnd(a.index) - fromEnd(b.index))
    .flatMap(({ sentence, index }): Rule[] => {
      const hasRoom = spent < OPENING_BYTES;
      spent += bytesOf([sentence]);
      if (hasRoom && (needsAll || sentence.force > 0)) {
        return [{ sentence, passage: passageOf(sentences, index), rank: OPENING_RANK + sentence.force }];
      }
      return isShort(sentence.said) ? [{ sentence, passage: [sentence], rank: 1 }] : [];
    });
}

const wordingOf = remembered(({ plain }: Piece) => plain.replace(/\d+| ,/g, "").trim());

function formulaOf(sentence: Piece, words: number): string {
  const wording = wordingOf(sentence);
  return /^[\u3040-\u9fff]/.test(wording) ? wording.slice(0, words + 2) : wording.split(/ +/, words).join(" ");
}

const formulasOf = remembered((sentence: Piece) => [formulaOf(sentence, 3), formulaOf(sentence, 4)] as const);

/**
 * A rule is stated once or twice; an opening that keeps coming back is a way of talking. Returns how much that takes
 * from a sentence's weight. Saying the very same thing again counts for less, since people do repeat their rules.
 */
export function habitsIn(sentences: readonly Piece[]): (sentence: Piece) => number {
  const uses = new Map<string, number>();
  const seen = new Set<string>();
  for (const sentence of sentences) {
    for (const formula of new Set(formulasOf(sentence))) {
      uses.set(formula, (uses.get(formula) ?? 0) + (seen.has(sentence.plain) ? 0.25 : 1));
    }
    seen.add(sentence.plain);
  }
  const doublings = (formula: string): number => Math.log2(uses.get(formula) ?? 1);
  return (sentence) => {
    const [shorter, longer] = formulasOf(sentence);
    return Math.max(doublings(longer), doublings(shorter) - 1);
  };
}

const ordersIn = remembered((said: Said) => {
  const sentences = piecesOfKind(said, "typed");
  const least = isShort(said) ? 0 : 1;
  const orders = sentences.flatMap((sentence, index) => (sentence.force > least ? [{ sentence, index }] : []));
  // A long text that is full of orders is more likely a manual than a person.
  const crowding = isShort(said) ? 0 : Math.max(0, Math.log2(orders.length / 6));
  return orders.map(({ sentence, index }) => ({ sentence, passage: passageOf(sentences, index), crowding }));
});

/** The sentences that may be rules, surest first and then oldest first. */
export function rulesIn(messages: readonly Said[]): Rule[] {
  const found = messages.flatMap((said) => ordersIn(said));
  const habitOf = habitsIn(found.map(({ sentence }) => sentence));
  const seen = new Set<string>();
  const rules = found.flatMap(({ sentence, passage, crowding }): Rule[] => {
    if (seen.has(sentence.plain)) return [];
    const isVariant = seen.has(wordingOf(sentence));
    seen.add(sentence.plain).add(wordingOf(sentence));
    const rank = sentence.force - habitOf(sentence) - crowding;
    return rank > 0 || !isVariant ? [{ sentence, passage, rank: Math.max(rank, UNSURE_RANK) }] : [];
  });
  return [...openingRules(messages), ...rules].sort((a, b) => b.rank - a.rank);
}
