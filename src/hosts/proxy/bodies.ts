import { pipeline, type Transform } from "node:stream";
import zlib from "node:zlib";
import { type Fields, isFields } from "../../formats/fields.ts";
import type { HttpBody } from "./upstream.ts";

/** Takes an empty body too, which some servers label as compressed. */
const unzip = (): Transform => zlib.createUnzip({ finishFlush: zlib.constants.Z_SYNC_FLUSH });

/** Node 20 has no zstd. */
const DECODERS = new Map<string, (() => Transform) | undefined>([
  ["gzip", unzip],
  ["x-gzip", unzip],
  ["deflate", unzip],
  ["br", zlib.createBrotliDecompress],
  ["zstd", zlib.createZstdDecompress],
]);

/** Enough to hold the name of an event stream's first field. */
const OPENING_LENGTH = 6;

const encodingOf = ({ headers }: HttpBody): string => headers["content-encoding"]?.toLowerCase() || "identity";

export function isReadable(message: HttpBody): boolean {
  const encoding = encodingOf(message);
  return encoding === "identity" || DECODERS.get(encoding) !== undefined;
}

/** A whole body, decoded, as soon as its first characters after any white space are known. */
export async function openBody(message: HttpBody): Promise<{ opening: string; chunks: AsyncIterable<Buffer> }> {
  const decoder = DECODERS.get(encodingOf(message));
  // A failure of either stream reaches whoever reads the result.
  const source = (decoder ? pipeline(message, decoder(), () => {}) : message)[Symbol.asyncIterator]();
  const read: Buffer[] = [];
  let opening = "";
  while (opening.length < OPENING_LENGTH) {
    const { done, value } = await source.next();
    if (done) break;
    read.push(value);
    opening = (opening + value).trimStart();
  }
  async function* chunks(): AsyncGenerator<Buffer> {
    yield* read;
    yield* source;
  }
  return { opening, chunks: chunks() };
}

/** Undefined as soon as the body passes `limit`. The connection stays open, so that the client can be told. */
export function readBody(message: HttpBody, limit: number): Promise<Buffer | undefined> {
  const decoder = DECODERS.get(encodingOf(message))?.();
  const source = decoder ? message.pipe(decoder) : message;
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    source.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= limit) return void chunks.push(chunk);
      chunks.length = 0;
      decoder?.destroy();
      resolve(undefined);
    });
    source.on("end", () => resolve(Buffer.concat(chunks)));
    message.on("error", reject);
    decoder?.on("error", reject);
  });
}

/** Undefined for anything but a JSON object. What an upstream sends in place of one goes to the client unread. */
export function objectIn(text: string): Fields | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isFields(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
