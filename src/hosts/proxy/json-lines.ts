import { StringDecoder } from "node:string_decoder";
import type { Framing, RawEvent } from "./protocol.ts";

const lineEvent = (text: string): RawEvent => ({ text, data: text.trim() || undefined });

async function* read(chunks: AsyncIterable<Buffer>): AsyncGenerator<RawEvent[]> {
  const decoder = new StringDecoder();
  let unfinished = "";
  for await (const chunk of chunks) {
    const text = decoder.write(chunk);
    const end = text.lastIndexOf("\n") + 1;
    if (end > 0) yield (unfinished + text.slice(0, end)).split(/(?<=\n)/).map(lineEvent);
    unfinished = end > 0 ? text.slice(end) : unfinished + text;
  }
  if (unfinished) yield [lineEvent(unfinished)];
}

/** One JSON value a line. Only the content type tells such a stream from a whole reply. */
export const jsonLines: Framing = {
  contentType: "application/x-ndjson",
  isStream: (contentType) => /ndjson|jsonl/i.test(contentType ?? ""),
  read,
  write: ({ data }) => `${data}\n`,
};
