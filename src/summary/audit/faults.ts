import { bodyOf, outline, wordsOf } from "./outline.ts";

const ERROR_TEXT =
  /^\W{0,3}(?:\w*(?:error|exception)\s*[:\]]|(?:api|http|server|request|connection|provider|llm|upstream|stream) (?:call |request )?(?:error|failed|timed out|refused)|(?:http(?:\/[\d.]+)? |error (?:code:? )?|status )?[45]\d\d\b\W{0,3}(?:bad|unauth|forbid|not found|too many|internal|service|gateway|status|error|\{)|an? (?:\w+ )?error (?:has )?occurred|something went wrong|internal server error|service (?:temporarily )?unavailable|bad gateway|too many requests|overloaded|rate.limit(?:ed| exceeded| reached)|traceback \(|fetch failed|prompt is too long|(?:this model's )?maximum context|context (?:length|window) exceeded|invalid api key|incorrect api key|your credit balance|you(?:['’]ve| have)? (?:exceeded|hit|reached) your|(?:failed|unable) to (?:generate|summari)|summary (?:unavailable|generation failed)|!doctype|html>|\s*"(?:error|type":\s*"error)|ошибка:|произошла ошибка|错误[:：]|请求失败|服务器?繁忙)/i;
const REFUSAL =
  /^(?:(?:i['’]?m |i am )?(?:very |so )?sorry\b|i apologi[sz]e|as an ai\b|(?:unfortunately, )?i(?: cannot| can['’]?t| can not| won['’]t| will not| am (?:unable|not able)|['’]m (?:unable|not able)| must decline) (?:to )?(?:help|assist|summari|provide|comply|do that|fulfil|continue|complete|create)|i (?:don['’]t|do not) (?:see|have) (?:any|a|access|enough)|there(?: is|['’]s) no(?:thing| \w* ?(?:conversation|content|text))|no (?:conversation|prior|previous) |(?:could you )?please (?:provide|share|paste)|(?:\w+[!,.] )?how (?:can|may) i (?:help|assist)|извините|к сожалению, я|я не могу|很?抱歉|对不起|我(?:无法|不能)|申し訳|죄송|lo siento|no puedo|desculpe|não posso|(?:je suis )?désolé|je ne peux|es tut mir leid|mi dispiace)/i;
const INSTRUCTION =
  /^\W{0,4}(?:you are (?:an? |the )?[^.\n]{0,60}(?:summar|assistant)|your (?:task|job) is to|(?:please )?(?:summari[sz]e|(?:write|create|produce) (?:a|the) (?:\w+ ){0,2}(?:summary|checkpoint) of) (?:the|this|our) (?:\w+ )?(?:conversation|transcript|messages)|use (?:exactly )?(?:this|these|the following) (?:\w+ )?(?:format|sections|headings)|do not continue the conversation|conversation>)/im;

/** An error or a refusal is short. A long text that opens like one is an account of it. */
const LONGEST_NOTICE = 900;

const ERROR_PAGE = /^(?:<!doctype|<html|\{\s*"(?:error|type":\s*"error)|Traceback \()/i;
const APOLOGY = /while processing your request|please (?:try again|retry)|try again later/i;

export function isErrorText(text: string): boolean {
  const isAccount =
    text.length > LONGEST_NOTICE ||
    /\bthe user\b/i.test(text) ||
    outline(text).lines.some((line) => line.kind === "heading");
  return ERROR_PAGE.test(text) || (!isAccount && (ERROR_TEXT.test(text) || (text.length < 200 && APOLOGY.test(text))));
}

export function isRefusal(text: string): boolean {
  return text.length <= LONGEST_NOTICE && REFUSAL.test(bodyOf(text).trim());
}

export function isPlaceholder(text: string): boolean {
  return (
    wordsOf(bodyOf(text)).length < 3 || /^\W*(?:lorem ipsum|(?:\w+ ){0,2}summary (?:goes )?here\b)/i.test(bodyOf(text))
  );
}

export function isEcho(text: string, instructions: string | undefined): boolean {
  const body = bodyOf(text).trim();
  const hasSections = outline(text).lines[0]?.kind === "heading";
  if (!hasSections && INSTRUCTION.test(body.slice(0, 300))) return true;
  if (/\bwrite a (?:\w+ )?summary of the conversation above\b/i.test(body)) return true;
  if (!instructions) return false;
  const asked = ` ${wordsOf(instructions).join(" ")} `;
  const words = wordsOf(body).slice(0, 600);
  const runs = words.slice(3).map((_, at) => ` ${words.slice(at, at + 4).join(" ")} `);
  return runs.length > 0 && runs.filter((run) => asked.includes(run)).length > runs.length * 0.4;
}

/** A loop that counts as it goes, which no removal of repeats can mend. */
export function isCountingLoop(text: string): boolean {
  const words = wordsOf(text);
  const runs = new Set(words.map((_, at) => words.slice(at, at + 4).join(" ")));
  return words.length >= 150 && runs.size < words.length * 0.08;
}
