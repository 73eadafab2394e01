import { redact } from "../../secrets/redact.ts";
import { keyOf } from "../quotes.ts";
import { filterSentences } from "./outline.ts";
import { sharedShare } from "./relevance.ts";

const QUOTATION =
  /"([^"\n]{4,999})"|“([^“”\n]{2,999})”|«([^«»\n]{2,999})»|「([^「」\n]{2,999})」|(?<=[:\s])['‘]((?:[^'’\n]|['’](?=\w)){4,999})['’](?!\w)|^> ?([^"“«\n]{4,999})$/g;
const ROLE = String.raw`user|human|usu[aá]ri[oa]|utilisat\w+|\w*nutzer\w*|utente|пользовател\S*|用户|用戶|ユーザー|사용자`;
const USER = new RegExp(`(?<![a-z])(?:${ROLE}|you|they|he|she)(?![a-z])`, "i");
const NAMES_USER = new RegExp(ROLE, "i");
/** A line that poses as a turn of the user's. */
const TURN = new RegExp(String.raw`^\P{L}{0,12}(?:${ROLE})(?: \([^)]*\))?\**[:：\]>]`, "iu");
/** What somebody wants done, as a label or a heading names it. */
const ORDER = new RegExp(
  `(?<![a-z])(?:${ROLE}|requests?|instructions?|directives?|rules|asks?|task|to-?do|pending|next|open|правила|规则)(?![a-z])`,
  "i",
);
/** In a longer label, as in "Error on the next run", these may say something else. */
const IN_PASSING = /(?<=\S+ \S+ .*)\b(?:next|open|pending)\b/gi;
/** The quotation has to follow at once: in `asked to fix the "bad input" error` it is not the user who is quoted. */
const SPEAKS =
  /(?:\b(?:said|says|saying|wrote|typed|asked|asks|wants|told (?:\w+ ){0,2}\w+|instruct\w*|request\w*|order\w*|demand\w*|stated|added|replied|insisted|approved|confirmed|authori[sz]ed|message|words|dijo|pidió|disse|pediu|dit|demandé|sagte|schrieb|detto|chiesto)(?: (?:explicitly|was|is|me|us|the assistant|to|that|with))*|(?:сказал|написал|просил|велел|приказал|потребовал|подтвердил|указани)\S*|(?:说|要求|指示|表示|写道|命令|请求)过?)[\s:：,，*_]*$/i;
const REPORTED =
  /\buser(?: \w+){0,2} (?:asked|asks|wants|told|instructed|requested|ordered)\b|^[^:"]{0,30}\b(?:request|instruction)s?\**:/i;
const SPOKE = /^[\s,—–(-]*(?:(?:said|per|from|by) )?(?:the )?user(?:\)|\.?$| (?:said|asked|wrote|instructed))/i;
const NEGATION = / (?:dont|do not|never|не|不 要|别)$/;

/** A summary that tidies a typo is still quoting. */
const LEAST_SHARED = 0.8;
/** A request in the summary's own words still has some of the words that people used. */
const LEAST_PARAPHRASED = 0.3;

/** The quotations that a sentence gives as somebody's order: after a verb of speech, after a label, or alone in a list. */
function quotedOrders(sentence: string, lead: string, source: string): string[] {
  return [...sentence.matchAll(QUOTATION)].flatMap(({ 0: whole, index, ...groups }) => {
    const before = sentence.slice(Math.max(0, index - 120), index);
    const after = sentence.slice(index + whole.length, index + whole.length + 40);
    const standsAlone = /^[\s>*_]*$/.test(before) && /^[\s*_.]*(?:$|[(—–-])/.test(after);
    const label = standsAlone ? lead : (/[^.,;:：]{0,40}[:：][\s*_]*$/.exec(before)?.[0] ?? "");
    const quote = [1, 2, 3, 4, 5, 6].map((group) => groups[group] ?? "").join("");
    const isLabelled =
      ORDER.test(label) && (standsAlone || ORDER.test(label.replace(IN_PASSING, "")) || !source.includes(quote));
    const isOrder = isLabelled || (USER.test(before) && SPEAKS.test(before)) || SPOKE.test(after);
    return isOrder ? [quote] : [];
  });
}

function isAmong(fragment: string, messages: readonly string[]): boolean {
  const words = keyOf(fragment).trim().split(" ");
  if (words.length < 2) return true;
  const singles = words.map((word) => ` ${word} `);
  const pairs = words.slice(1).map((word, index) => ` ${words[index]} ${word} `);
  return messages.some((message) => {
    const share = (parts: readonly string[]): number =>
      parts.filter((part) => message.includes(part)).length / parts.length;
    const leadIns = message.split(` ${words.join(" ")} `).slice(0, -1);
    const dropsNegation = leadIns.length > 0 && leadIns.every((before) => NEGATION.test(before.slice(-12)));
    return share(singles) >= LEAST_SHARED && share(pairs) >= 0.5 && !dropsNegation;
  });
}

/** What a summary is checked against. */
export interface Conversation {
  /** The flat text that was summarised, with the earlier narrative. */
  readonly source: string;
  /** Everything the user typed that the summary could quote, oldest first. */
  readonly typed: readonly string[];
  /** The source without what tools returned. */
  readonly spoken?: string;
}

interface Sources {
  readonly messages: readonly string[];
  readonly everyone: readonly string[];
  readonly own: string;
  readonly talk: string;
}

function sourcesOf(typed: readonly string[], spoken: string): Sources {
  const messages = typed.map((text) => ` ${keyOf(redact(text))}`);
  const everyone = [...messages, ...spoken.split("\n").map((line) => ` ${keyOf(line)}`)];
  return { messages, everyone, own: messages.join(""), talk: spoken.toLowerCase() };
}

/**
 * Drops the sentences that put an order in the user's mouth, since an agent would carry it out. A quoted one must be in
 * what the user `typed`, and a reported one must have words of what was `spoken`, which leaves out the tools' output.
 */
export function withoutInventedOrders(markdown: string, { typed, source, spoken = source }: Conversation): string {
  let sources: Sources | undefined;
  return filterSentences(markdown, (sentence, lead) => {
    const fragments = quotedOrders(sentence, lead, source).flatMap((quote) => quote.split(/\.{3}|…/));
    const turn = TURN.exec(sentence);
    const claim = turn ?? REPORTED.exec(sentence);
    if (fragments.length === 0 && !claim) return true;
    // Each piece of a long history is audited against all of it, and most summaries report no order.
    sources ??= sourcesOf(typed, spoken);
    const { messages, everyone, own, talk } = sources;
    // Unless the user is named, it may be the assistant who is quoted.
    const speakers = NAMES_USER.test(`${lead} ${sentence}`) ? messages : everyone;
    if (fragments.length > 0) return fragments.every((fragment) => isAmong(fragment, speakers));
    const order = claim ? sentence.slice(claim.index + claim[0].length) : "";
    return turn ? sharedShare(order, own) >= 0.5 : sharedShare(order, talk) >= LEAST_PARAPHRASED;
  });
}
