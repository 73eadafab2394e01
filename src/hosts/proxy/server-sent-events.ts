import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import type { Framing, RawEvent, StreamEvent } from "./protocol.ts";

function write({ event, data }: StreamEvent): string {
  return `${event === undefined ? "" : `event: ${event}\n`}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`;
}

/** Servers mislabel both ways: a stream has no content type, or a JSON error has that of a stream. */
function isStream(contentType: string | undefined, opening: string): boolean {
  if (/^text\/event-stream/i.test(contentType ?? "")) return !opening.startsWith("{");
  return /^(?:data|event|id|retry|):/.test(opening);
}

/** llama.cpp puts an error in a field of its own, `error`. */
function rawEvent(text: string, { event, data }: Partial<StreamEvent> = {}): RawEvent {
  return { text, data, error: event === "error" ? data : /^error:(.*)/.exec(text)?.[1], last: data === "[DONE]" };
}

async function* read(chunks: AsyncIterable<Buffer>): AsyncGenerator<RawEvent[]> {
  const decoder = new StringDecoder();
  const events: RawEvent[] = [];
  let text = "";
  function close(event?: StreamEvent): void {
    events.push(rawEvent(text, event));
    text = "";
  }
  const parser = createParser({ onEvent: close, onComment: () => text.startsWith(":") && close() });
  for await (const chunk of chunks) {
    for (const line of decoder.write(chunk).match(/[^\n]*\n|[^\n]+/g) ?? []) {
      const isSpare = text === "" && /^\r?\n$/.test(line);
      text += line;
      parser.feed(line);
      if (isSpare) close();
    }
    yield events.splice(0);
  }
  // Some servers leave out the blank line after their last event.
  parser.feed("\n\n");
  if (text) close();
  yield events;
}

export const serverSentEvents: Framing = { contentType: "text/event-stream; charset=utf-8", isStream, read, write };
