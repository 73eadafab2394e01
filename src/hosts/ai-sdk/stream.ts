import { isStreamOpening } from "../../formats/ai-sdk.ts";
import type { ModelRequest, Reply } from "../../index.ts";
import { replyOf, StreamedAnswer } from "./reply.ts";
import type { StreamPart, StreamResult } from "./types.ts";

const FRAMING = new Set<StreamPart["type"]>([
  ...(["stream-start", "response-metadata", "ping", "raw"] as const),
  ...(["text-start", "text-end", "error", "finish"] as const),
]);

function isContent(part: StreamPart): boolean {
  return part.type === "text-delta" ? part.delta !== "" : !FRAMING.has(part.type) && !isStreamOpening(part);
}

/** One call's stream. Nothing goes out before its first content, since until then another call may replace it. */
class Attempt {
  readonly result: StreamResult;
  readonly #reader: ReadableStreamDefaultReader<StreamPart>;
  readonly #held: StreamPart[] = [];
  /** What an error event in the stream said. */
  failure: { readonly error: unknown } | undefined;

  constructor(result: StreamResult) {
    this.result = result;
    this.#reader = result.stream.getReader();
  }

  /** Reads to the end, or throws at the first error event. The finish event is held until the reply is stored. */
  async read(send: (part: StreamPart) => void): Promise<Reply> {
    const answer = new StreamedAnswer();
    let flowing = false;
    for (let next = await this.#reader.read(); !next.done; next = await this.#reader.read()) {
      const part = next.value;
      this.#held.push(part);
      if (part.type === "error") {
        this.failure = part;
        throw part.error;
      }
      answer.add(part);
      flowing ||= isContent(part);
      if (flowing && !answer.finishReason) this.flush(send);
    }
    // A stream that was cancelled or broke off has no finish, and what it brought is not a reply.
    return answer.finishReason ? replyOf(answer) : {};
  }

  flush(send: (part: StreamPart) => void): void {
    for (const part of this.#held.splice(0)) send(part);
  }

  async drain(send: (part: StreamPart) => void): Promise<void> {
    this.flush(send);
    for (let next = await this.#reader.read(); !next.done; next = await this.#reader.read()) send(next.value);
  }

  /** A stream that has already failed can't be cancelled, and needn't be. */
  async cancel(): Promise<void> {
    await Promise.allSettled([this.#reader.cancel()]);
  }
}

export interface StreamedTurn {
  readonly turn: (call: (request: ModelRequest) => Promise<Reply>) => Promise<Reply>;
  readonly open: (request: ModelRequest) => PromiseLike<StreamResult>;
  /** Sees each part just before the app does. */
  readonly onPart: (part: StreamPart) => void;
}

/** Resolves with the stream of the call that stands, as soon as it has content. Errors come as the model gave them. */
export function streamTurn({ turn, open, onPart }: StreamedTurn): Promise<StreamResult> {
  let attempt: Attempt | undefined;
  let out: ReadableStreamDefaultController<StreamPart> | undefined;
  let cancelled = false;

  return new Promise((resolve, reject) => {
    function start({ result }: Attempt): void {
      if (out) return;
      const stream = new ReadableStream<StreamPart>({
        start(controller) {
          out = controller;
        },
        cancel() {
          cancelled = true;
          return attempt?.cancel();
        },
      });
      resolve({ ...result, stream });
    }

    function send(from: Attempt, part: StreamPart): void {
      start(from);
      onPart(part);
      if (!cancelled) out?.enqueue(part);
    }

    async function call(request: ModelRequest): Promise<Reply> {
      await attempt?.cancel();
      attempt = undefined;
      const current = new Attempt(await open(request));
      attempt = current;
      return current.read((part) => {
        request.delivered();
        send(current, part);
      });
    }

    async function run(): Promise<void> {
      await turn(call).catch((error: unknown) => {
        if (!attempt?.failure || attempt.failure.error !== error) throw error;
      });
      const last = attempt as Attempt;
      start(last);
      await last.drain((part) => send(last, part));
      if (!cancelled) out?.close();
    }

    run().catch((error: unknown) => {
      if (out) out.error(error);
      else reject(error);
      return attempt?.cancel();
    });
  });
}
