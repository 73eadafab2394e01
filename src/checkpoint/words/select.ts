import { remembered } from "../../remembered.ts";
import { type Amendment, amendmentsIn } from "./amendments.ts";
import { topicsOf } from "./phrases.ts";
import { endsOf, isShort, lengthOf, narrowed, type Piece, piecesOf, piecesOfKind, type Said } from "./pieces.ts";
import { type Rule, rulesIn } from "./rules.ts";

export interface Choice {
  readonly messages: readonly Said[];
  /** The open requests, or the latest and the one it leans on if it says no more than "go on". */
  readonly requests: readonly Said[];
  readonly budget: number;
  readonly cost: (shown: Said, original: Said) => number;
  /** Stops after the request and the rules, after the short messages, or before the pastes. */
  readonly upTo?: "essential" | "short" | "typed";
}

/** A request is essential up to these many characters, typed and pasted; the rest is a long paste like any other. */
const REQUEST_TYPED = 8_000;
const REQUEST_PASTED = 4_000;
const FIRST_EXCERPT = 240;
/** Below this rank a sentence may just sound like a rule, and gets a share of the room, not a claim on all of it. */
const SURE_RANK = 1.5;
const UNSURE_SHARE = 0.3;
/** Once this many rules haven't fitted, the room is used up. */
const MOST_MISSES = 40;

/** The pieces chosen so far and what they cost. */
class Selection {
  readonly kept: Set<Piece> = new Set();
  spent = 0;
  readonly #costs = new Map<Said, number>();
  readonly #choice: Choice;

  constructor(choice: Choice) {
    this.#choice = choice;
  }

  /** The total after spending this share of what is left. */
  limitAt(share: number): number {
    return this.spent + (this.#choice.budget - this.spent) * share;
  }

  /** Adds all of the pieces or, if the total would pass `limit`, none. */
  take(pieces: readonly Piece[], limit: number = this.#choice.budget): boolean {
    const added = pieces.filter((piece) => !this.kept.has(piece));
    for (const piece of added) this.kept.add(piece);
    const costs = [...new Set(added.map((piece) => piece.said))].map(
      (said) => [said, this.#choice.cost(narrowed(said, this.kept), said)] as const,
    );
    const spent = costs.reduce((sum, [said, cost]) => sum + cost - (this.#costs.get(said) ?? 0), this.spent);
    if (added.length > 0 && spent > limit) {
      for (const piece of added) this.kept.delete(piece);
      return false;
    }
    for (const [said, cost] of costs) this.#costs.set(said, cost);
    this.spent = spent;
    return true;
  }

  /** Grows every text from its two ends, evenly, so that one long text can't crowd out the others. */
  widen(texts: readonly (readonly Piece[])[], most: number): boolean {
    let growing = texts.filter((pieces) => pieces.length > 0);
    let complete = true;
    for (let size = FIRST_EXCERPT; growing.length > 0; size *= 1.5) {
      growing = growing.filter((pieces) => {
        const fits = this.take(endsOf(pieces, Math.min(size, most)));
        complete &&= fits;
        return fits && size < Math.min(most, lengthOf(pieces));
      });
    }
    return complete;
  }
}

interface Terms {
  readonly rules: readonly Rule[];
  readonly amendmentsOf: (rule: Piece) => Amendment[];
}

export const topicsIn: (said: Said) => readonly string[] = remembered((said) => [
  ...topicsOf(piecesOf(said).reduce((text, { plain }) => text + plain, "")),
]);

/** The short messages, newest first, but with those that mostly repeat the words of several others at the end. */
function byNovelty(messages: readonly Said[]): Said[] {
  const short = messages.filter(isShort).reverse();
  const topics = short.map(topicsIn);
  const uses = new Map<string, number>();
  for (const own of topics) for (const topic of own) uses.set(topic, (uses.get(topic) ?? 0) + 1);
  const isRare = (topic: string): boolean => (uses.get(topic) ?? 0) <= 2 + short.length / 20;
  const isNovel = topics.map((own) => own.filter(isRare).length > own.length / 4);
  return [...short.filter((_, at) => isNovel[at]), ...short.filter((_, at) => !isNovel[at])];
}

/** A checkpoint is fitted by trying several budgets on the same messages. */
const termsIn = remembered((messages: readonly Said[]) => ({
  rules: rulesIn(messages),
  amendmentsOf: amendmentsIn(messages),
  short: byNovelty(messages),
}));

/** Each rule comes with its main amendments or not at all. Lesser ones wait until the other rules have had their turn. */
function takeRules(selection: Selection, { rules, amendmentsOf }: Terms, limit: number): void {
  const passages = (amendments: readonly Amendment[]): Piece[] => amendments.flatMap(({ passage }) => passage);
  const lesser: Amendment[] = [];
  let misses = 0;
  for (const { sentence, passage } of rules) {
    const amendments = amendmentsOf(sentence);
    const main = amendments.slice(0, 2);
    const fits =
      selection.take([...passage, ...passages(main)], limit) ||
      selection.take([sentence, ...passages(main.filter(({ isSure }) => isSure))], limit);
    if (fits) lesser.push(...amendments.slice(2));
    else if (++misses > MOST_MISSES) break;
  }
  for (const { passage } of lesser) selection.take(passage, limit);
}

/** Rules and the request take turns, so that neither a long request nor a crowd of rules leaves the other nothing. */
function takeEssentials(selection: Selection, terms: Terms, requests: readonly Said[]): void {
  const typed = requests.map((said) => piecesOfKind(said, "typed"));
  const pasted = requests.map((said) => piecesOfKind(said, "pasted"));
  takeRules(selection, { ...terms, rules: terms.rules.slice(0, 1) }, selection.limitAt(1));
  for (const said of requests.filter(isShort)) selection.take(piecesOf(said), selection.limitAt(0.5));
  selection.widen(typed, FIRST_EXCERPT);
  const rulesLimit = selection.limitAt(0.75);
  const earlier = terms.rules.filter(({ sentence }) => !requests.includes(sentence.said));
  takeRules(selection, { ...terms, rules: earlier }, rulesLimit);
  // A long request states its task first. Its own small print is of no use without that.
  const taskLimit = selection.limitAt(0.8);
  for (const pieces of typed) endsOf(pieces, REQUEST_TYPED).every((piece) => selection.take([piece], taskLimit));
  takeRules(selection, terms, Math.max(rulesLimit, selection.limitAt(0.75)));
  for (const said of requests.filter(isShort)) selection.take(piecesOf(said));
  selection.widen([...typed, ...pasted], FIRST_EXCERPT * 3);
  selection.widen(typed, REQUEST_TYPED);
  takeRules(selection, terms, selection.limitAt(1));
  selection.widen(pasted, REQUEST_PASTED);
}

/**
 * Chooses what stays within a budget, in the reverse of the order in which things go: the request and the rules, short
 * messages, what was typed in long messages, and what was pasted into them. Returns each message of
 * which something stays, in order, with what stays of it.
 */
export function selectWords(choice: Choice): Map<Said, Said> {
  const selection = new Selection(choice);
  const { messages, upTo } = choice;
  const long = messages.filter((said) => !isShort(said)).reverse();
  const widenLong = (kind: Piece["kind"]): boolean =>
    selection.widen(
      long.map((said) => piecesOfKind(said, kind)),
      Infinity,
    );
  const { rules, amendmentsOf, short } = termsIn(messages);
  const sure = rules.filter((rule) => rule.rank >= SURE_RANK);
  takeEssentials(selection, { rules: sure, amendmentsOf }, choice.requests);
  if (upTo !== "essential") {
    takeRules(selection, { rules: rules.slice(sure.length), amendmentsOf }, selection.limitAt(UNSURE_SHARE));
    const shortFit = short.every((said) => selection.take(piecesOf(said)));
    if (shortFit && upTo !== "short" && widenLong("typed") && upTo !== "typed") widenLong("pasted");
  }
  const shown = messages.filter((said) => piecesOf(said).some((piece) => selection.kept.has(piece)));
  return new Map(shown.map((said) => [said, narrowed(said, selection.kept)]));
}
