/** A stretch of a message. The spans of a whole message join up to its exact text; a gap stands for text that is gone. */
export interface Span {
  readonly kind: "typed" | "pasted" | "gap";
  readonly text: string;
}

type Range = readonly [start: number, end: number];

const MACHINE_LINE =
  /^(?:\s*(?:[{}]|\[["{\d]|"[\w-]+":|\/\/|\/\*|\*\/|at \S+ ?\(|File "|[$➜❯] |@@ |[|│]|[+-] ?\d+ {1,8}\S)|\[?\d{4}-\d\d-\d\d[T ]\d|\[?\d\d:\d\d:\d\d|\[?(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL|TRACE)\b|npm (?:ERR|WARN)|\w*(?:Error|Exception): |(?:error|warning|fatal|hint)(?:\[\w+\])?: |\S+:\d+:|(?: {4}|\t)\s*[^\s\d*•-])|(?:[{}]|\);|\S {6})\s*$/;
/** Chat apps put a time or a name before a message. Only a second such line makes it a log. */
const STAMP = /^(?:\[[^\]"{]{1,60}\]|[\d-]{10}[T ][\d:.Z]{5,13}|[\d:]{8}) /;
const BLOCK_OPENING =
  /^\s*(?:(`{3,}|~{3,}|""")[^`"]*$|<((?:\w+[_-])?(?:doc|document|e?mail|article|file|logs?|output|content|text|data|page|html|transcript|paste|quote|code))(?: [^>]*)?>)/i;
const LETTER_OPENING =
  /^(?:(?:From|Subject|От|Тема|发件人|主题|Von|Betreff|Objet|Asunto)[:：]|-+ ?(?:Forwarded|Original|BEGIN)|Begin forwarded|Dear [^\n]{1,40},\s*$)/m;

/** Verbs with which people hand over someone else's text. */
const HANDS_OVER =
  /\b(?:past(?:e|ed|ing)|summari[sz]e|translate|proofread|forward(?:ed|ing) (?:this|from|you)|fyi|tl;?dr|(?:says|said|wrote|writes|reads|sent(?: me| us)?(?: this)?)(?=\W{0,3}$)|(?:got|found|received|read|review|check|at|of|see) th(?:is|ese)(?=\W{0,3}$)|thoughts\?)|переведи|перескажи|прислал|пишет|написал|翻译|总结|发来|写道/i;
/** A kind of document announces one only when it is pointed at: "here's the mail:" does, "for each mail:" doesn't. */
const DOCUMENT =
  /\b(?:e?-?mail|message|article|doc(?:ument)?|readme|log|output|error|letter|memo|contract|policy|terms|page|post|text|transcript|feedback|comment|excerpt|manual|guide|handbook|ticket|newsletter|report|thread|notice|file|recipe|spec|correo|texto|texte|artículo|documento|lettre|artikel)s?\b|письм|стать[юяи]|документ|текст|сообщени|инструкци|договор|\sлог|邮件|文章|文档|日志|内容|合同|手册|通知|消息|文[字本]/i;
const POINTS =
  /\b(?:here|this|these|following|below|attached|from|got|received|voici|aquí|aqui|hier|est[ea])\b|^\W*\w+\W*$|вот|эт[оуиа]|ниже|следующ|\sот\s|以下|下面|如下|这[是封篇段份个]/i;
const SETS_SCOPE =
  /^\W*(?:for|when|whenever|if|with|about|regarding|as for)\b|^(?:для|когда|если|насч[её]т) |^(?:对于|关于)/i;
/** The same words can announce the user's own terms. */
const OWN_TERMS =
  /\b(?:rules?|instructions?|requirements?|constraints?|preferences?|remember|from now on|(?:what|how) (?:i|we|you)|i (?:said|wrote)|the (?:deal|plan|thing|task)|my (?:policy|terms|situation|setup)|about me|background|context|important|one (?:more )?thing|by the way|note)\b|правил|услови|требовани|запомни|важно|что (?:мне|я)|规则|规矩|要求|记住|注意/i;
const THEIR_TERMS = /\b(?:their|his|her|its|from (?!now)|says?|wrote|sent|pasted?)\b|прислал|пишет|他们|发来/i;

const announces = (lead: string): boolean =>
  (HANDS_OVER.test(lead) || (DOCUMENT.test(lead) && POINTS.test(lead) && !SETS_SCOPE.test(lead))) &&
  (!OWN_TERMS.test(lead) || THEIR_TERMS.test(lead));

const SPEAKS_OF_IT =
  /[?？]|\b(?:i|me|my|please|this|that|it)\b|(?:^|\s)(?:я|мне|меня|мо[ейия]|это|пожалуйста)|[我请这]/i;

const PLAIN_LINES = 3;
const CLOSING_REMARK = 300;
const UNANNOUNCED_PASTE = 600;

/** Code blocks, tagged documents, quoted lines and machine output, with the few plain lines that such output has. */
function markedPastes(text: string): Range[] {
  const ranges: Range[] = [];
  let closing: string | undefined;
  let output: { end: number; index: number } | undefined;
  let start = 0;
  const lines = text.split("\n");
  const isStamped = !STAMP.test(lines[1] ?? "");
  for (const [index, line] of lines.entries()) {
    const end = start + line.length + 1;
    const sample = line.length > 400 ? line.slice(0, 200) + line.slice(-200) : line;
    const opening = closing ? null : BLOCK_OPENING.exec(sample);
    if (closing || opening || line.startsWith(">")) {
      ranges.push([start, end]);
      output = undefined;
    } else if (MACHINE_LINE.test(index === 0 && isStamped ? sample.replace(STAMP, "") : sample)) {
      ranges.push([output && index - output.index <= PLAIN_LINES + 1 ? output.end : start, end]);
      output = { end, index };
    } else if (sample.trim() === "" || /[?？]\s*$|^(?:never|always|don['’]t|do not|please) /i.test(sample)) {
      output = undefined;
    }
    if (opening) closing = opening[1] ?? `</${opening[2]}>`;
    if (closing && !opening?.[1] && line.includes(closing)) closing = undefined;
    start = end;
  }
  return ranges;
}

function quotations(text: string): Range[] {
  return [...text.matchAll(/"[^"]{0,4000}"|“[^“”]{0,4000}”|«[^«»]{0,4000}»|「[^「」]{0,4000}」/g)]
    .filter(({ 0: quote, index }) => quote.length > 20 && announces(text.slice(Math.max(0, index - 80), index)))
    .map(({ 0: quote, index }) => [index, index + quote.length]);
}

function announcedStart(text: string): number | undefined {
  const head = text.slice(0, 2_000);
  for (const { 0: mark, index } of head.matchAll(/:(?=\s)|：|\n/g)) {
    const before = head.slice(head.lastIndexOf("\n", index - 1) + 1, index);
    const isBreak = mark === "\n";
    if (isBreak && (before.length > 160 || index > 400 || text.length - index < UNANNOUNCED_PASTE)) continue;
    if (isBreak && !/\b(?:this|these|following|below|here|thoughts|fyi)\b|вот|эт[оуи]|ниже|[这下]/i.test(before))
      continue;
    // A colon within a line introduces only what its own clause speaks of.
    const endsLine = /^\s?\n/.test(head.slice(index + 1, index + 3));
    const lead = isBreak ? before : (before.split(endsLine ? /[.!?] |[。！？]/ : /[.!?,] |[。！？，]/).at(-1) ?? "");
    if (announces(lead)) return index + 1;
  }
  return LETTER_OPENING.exec(head)?.index;
}

/** Plain prose that the user introduced as someone else's. It runs to a closing remark of their own, or to the end. */
function announcedPaste(text: string, marked: readonly Range[]): Range[] {
  const start = announcedStart(text);
  if (start === undefined) return [];
  const body = text.slice(start).trimStart();
  const bodyStart = text.length - body.length;
  const hasOwnEnd = marked.some(([from, to]) => from <= bodyStart && bodyStart < to);
  if (hasOwnEnd) return [];
  const ruledOff = /^(?:---|===)/.test(body) ? /\n(?:---|===)[^\n]*\n(?![\s\S]{0,600}\n(?:---|===))/.exec(body) : null;
  if (ruledOff) return [[start, bodyStart + ruledOff.index + ruledOff[0].length]];
  return [[start, text.length - closingRemark(body).length]];
}

/** The last paragraph or line, if it speaks of the paste or follows something that isn't a sentence, like a signature. */
function closingRemark(body: string): string {
  const trimmed = body.trimEnd();
  const paragraph = Math.max(trimmed.lastIndexOf("\n\n"), trimmed.lastIndexOf("\n\r\n"));
  const at = paragraph < 0 ? trimmed.lastIndexOf("\n") : paragraph;
  if (at < 0 || trimmed.length - at > CLOSING_REMARK) return "";
  const followsSentence = /[.!?。！？:,]\s?$/.test(trimmed.slice(Math.max(0, at - 2), at));
  return SPEAKS_OF_IT.test(body.slice(at)) || !followsSentence ? body.slice(at) : "";
}

/** Tells what the user wrote from what they pasted, by the marks that pasting leaves. */
export function splitPastes(text: string): Span[] {
  const marked = [...markedPastes(text), ...quotations(text)];
  const ranges = [...marked, ...announcedPaste(text, marked)].sort(([a], [b]) => a - b);
  const spans: Span[] = [];
  let done = 0;
  const add = (kind: Span["kind"], end: number): void => {
    if (end <= done) return;
    const part = text.slice(done, end);
    const last = spans.at(-1);
    if (last && (last.kind === kind || part.trim() === ""))
      spans[spans.length - 1] = { ...last, text: last.text + part };
    else spans.push({ kind, text: part });
    done = end;
  };
  for (const [start, end] of ranges) {
    add("typed", start);
    add("pasted", end);
  }
  add("typed", text.length);
  return text ? spans : [{ kind: "typed", text }];
}
