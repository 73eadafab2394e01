import { remembered } from "../../remembered.ts";
import { APPROVES, GATE, LIFTS, MANNER, NAME, NAMES_APPROVAL, RETRACTS, topicsOf } from "./phrases.ts";
import { type Piece, piecesOfKind, type Said } from "./pieces.ts";
import { habitsIn, passageOf } from "./rules.ts";

/** A later passage that approves, lifts or restates a rule. */
export interface Amendment {
  readonly passage: readonly Piece[];
  /** The rule would mislead without it. */
  readonly isSure: boolean;
}

/** How plainly a sentence changes something. The numbers are weights. */
const CHANGE = { restates: 0, approves: 1, lifts: 2, retracts: 3 } as const;
const SURE_WEIGHT = 3;
const MOST_AMENDMENTS = 4;

interface Remark {
  readonly sentence: Piece;
  readonly passage: readonly Piece[];
  readonly topics: ReadonlySet<string>;
  readonly change: number;
  readonly setting: RegExp | undefined;
}

/** A name or a manner of answering is replaced by the next one, with which it may share no word. */
const settingOf = ({ plain }: Piece): RegExp | undefined => [NAME, MANNER].find((setting) => setting.test(plain));

function changeIn({ plain }: Piece): number {
  if (RETRACTS.test(plain)) return CHANGE.retracts;
  if (LIFTS.test(plain)) return CHANGE.lifts;
  return APPROVES.test(plain) ? CHANGE.approves : CHANGE.restates;
}

const remarksIn = remembered((said: Said): Remark[] => {
  const sentences = piecesOfKind(said, "typed");
  return sentences.flatMap((sentence, index) => {
    const change = changeIn(sentence);
    if (change === CHANGE.restates && sentence.force < 2) return [];
    const passage = passageOf(sentences, index);
    const topics = topicsOf(passage.map((piece) => piece.plain).join(""));
    return [{ sentence, passage, change, topics, setting: settingOf(sentence) }];
  });
});

/** Weighs how surely a remark is about the rule; 0 if it isn't. `isNext` says that it is in the very next message. */
const bearingOn = remembered((rule: Piece): ((remark: Remark, isNext: boolean) => number) => {
  const topics = [...topicsOf(rule.plain)];
  const setting = settingOf(rule);
  const isGate = GATE.test(rule.plain);
  return (remark, isNext) => {
    const { change } = remark;
    if (setting && setting === remark.setting) return 5;
    let shared = 0;
    for (const topic of topics) if (remark.topics.has(topic)) shared++;
    if (change === CHANGE.restates) return shared >= Math.max(2, topics.length / 2) ? 2 : 0;
    // "Forget that rule" names no subject, so it stays with every rule that it could mean.
    if (change === CHANGE.retracts) return shared > 0 || remark.topics.size <= 4 ? 4 + shared : 0;
    const opensGate = isGate && (isNext || NAMES_APPROVAL.test(remark.sentence.plain));
    const enough = change === CHANGE.lifts || (topics.length < 7 && rule.force > 0) ? 1 : 2;
    return opensGate || shared >= enough ? change + shared + Number(opensGate) : 0;
  };
});

/** Returns a look-up of a rule's amendments: the surest, then the last word on the matter, then a few more. */
export function amendmentsIn(messages: readonly Said[]): (rule: Piece) => Amendment[] {
  const positions = new Map(messages.map((said, position) => [said, position]));
  const remarks = messages.flatMap((said, position) => remarksIn(said).map((remark) => ({ remark, position })));
  const habitOf = habitsIn(remarks.map(({ remark }) => remark.sentence));
  const find = (rule: Piece): Amendment[] => {
    const stated = positions.get(rule.said) ?? 0;
    const bearing = bearingOn(rule);
    const related: (Pick<Remark, "passage" | "change"> & { weight: number })[] = [];
    for (const { remark, position } of remarks) {
      const borne = position > stated ? bearing(remark, position === stated + 1) : 0;
      const weight = borne > 0 ? borne - habitOf(remark.sentence) / 2 : 0;
      if (weight > 1) related.push({ passage: remark.passage, change: remark.change, weight });
    }
    const surest = related.toReversed().sort((a, b) => b.weight - a.weight);
    const lastWord = related.findLast(({ change }) => change !== CHANGE.approves);
    return [...new Set([surest[0], lastWord, ...surest])]
      .flatMap((found) => (found ? [{ passage: found.passage, isSure: found.weight >= SURE_WEIGHT }] : []))
      .slice(0, MOST_AMENDMENTS);
  };
  return remembered(find);
}
