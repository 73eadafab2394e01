import { textOf } from "./parts.ts";
import type { ProviderRequest, Reply, Respond } from "./types.ts";

const SUMMARY_WORDS = "Write a checkpoint summary";
const FLUSH_WORDS = "Write memory notes";

/** Every good summary contains this word, so a test can tell where summary text went. */
export const SUMMARY_MARKER = "Marigold";
export const MEMORY_NOTE = "a note";

type Asked = Pick<ProviderRequest, "system" | "lastUserText" | "messages">;

const instructionOf = ({ system, lastUserText }: Asked): string => `${system}\n${lastUserText}`;

export const isSummaryRequest = (request: Asked): boolean => instructionOf(request).includes(SUMMARY_WORDS);

/** A request for memory notes alone. */
export const isFlushRequest = (request: Asked): boolean =>
  !isSummaryRequest(request) && instructionOf(request).includes(FLUSH_WORDS);

const MEMORY_BLOCK = `<memory>\n- ${MEMORY_NOTE}\n</memory>`;
const HEADINGS = ["Goal", "Done", "Next"];
const WORDS_A_SECTION = 33;

/** The conversation without the instruction: what was said earlier, or the largest quoted span of flat text. */
function conversationOf({ messages, lastUserText }: Asked): string {
  if (messages.length > 1) {
    const parts = messages.slice(0, -1).flatMap((message) => message.parts);
    return textOf(parts.filter(({ kind }) => kind === "text"));
  }
  const spans = [...lastUserText.matchAll(/^<([\w-]+)>$(.*?)^<\/\1>$|^(`{3,}|~{3,})\w*$(.*?)^\3$/gms)];
  const [largest] = spans.map((span) => span[2] ?? span[4]).sort((a, b) => b.length - a.length);
  return largest ?? lastUserText;
}

/** Runs of a few words from evenly spaced places, so that the summary is on topic and in the conversation's language. */
function sampleWords(text: string, wanted: number): string[] {
  const run = 6;
  const stride = Math.max(1, Math.floor(text.length / (wanted / run)));
  const words: string[] = [];
  for (let start = 0; start < text.length && words.length < wanted; start += stride) {
    const found = text.slice(start, start + 200).match(/\p{sc=Han}{1,2}|[\p{L}\p{M}]{2,24}/gu) ?? [];
    // The first word may have been cut in two.
    words.push(...found.slice(start === 0 ? 0 : 1).slice(0, run));
  }
  return Array.from({ length: wanted }, (_, index) => words[index % words.length] ?? "work");
}

function good(request: Asked): Reply {
  const tagged = instructionOf(request).includes("<memory>");
  if (isFlushRequest(request)) return { text: tagged ? MEMORY_BLOCK : `- ${MEMORY_NOTE}` };
  const words = sampleWords(conversationOf(request), HEADINGS.length * WORDS_A_SECTION);
  words[0] = SUMMARY_MARKER;
  const sections = HEADINGS.map(
    (heading, index) =>
      `## ${heading}\n${words.slice(index * WORDS_A_SECTION, (index + 1) * WORDS_A_SECTION).join(" ")}.`,
  );
  return { text: [...sections, ...(tagged ? [MEMORY_BLOCK] : [])].join("\n\n") };
}

export const summarizers = {
  good,
  empty: (): Reply => ({ text: "" }),
  nonsense: (): Reply => ({ text: "Purple teapots juggle sideways beneath marmalade giraffes. ".repeat(12) }),
  none: (): Reply => ({ text: HEADINGS.map((heading) => `## ${heading}\nNone.`).join("\n\n") }),
  failing: (): Reply => ({
    error: { status: 500, message: "The server had an error.", headers: { "x-should-retry": "false" } },
  }),
  hanging: (): Reply => ({ hang: true }),
};

export const isSideCall = (request) => isSummaryRequest(request) || isFlushRequest(request);

/** Sends summary and flush requests to one script and all others to another. */
export function withSummarizer(summarize: Respond = good, chat: Respond = () => "OK."): Respond {
  return (request) => (isSideCall(request) ? summarize : chat)(request);
}
