import { buffer } from "node:stream/consumers";
import type { Fields } from "../../formats/fields.ts";
import { describeFailure } from "../../models/describe-failure.ts";
import { credentialsIn } from "./access.ts";
import { isReadable, objectIn, openBody } from "./bodies.ts";
import type { Assembler, EventKind, ModelReply, Protocol, RawEvent } from "./protocol.ts";
import { type HttpBody, send, type Target } from "./upstream.ts";

/** Hears of a response as it arrives. */
export interface Listener {
  head(response: HttpBody): void;
  /** A body that isn't a stream. */
  whole(bytes: Buffer): void;
  events(events: readonly { readonly text: string; readonly kind: EventKind }[]): Promise<void>;
}

export interface Exchange {
  readonly protocol: Protocol;
  readonly target: Target;
  readonly signal: AbortSignal;
  readonly listener?: Listener;
}

/** Anything shorter is a placeholder for a local server, and may well be a word of its message. */
const SHORTEST_SECRET = 8;
/** How long a server may keep its connection open after the last event. A client wouldn't wait for it at all. */
const LINGER_MILLISECONDS = 500;

/** The upstream's own refusal, in the shape that `describeFailure` reads. It may be logged, so it names no key. */
function refusal({ headers, url }: Target, text: string, response: HttpBody): Error {
  const secrets = credentialsIn(headers, url).filter(({ length }) => length >= SHORTEST_SECRET);
  const said = secrets.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
  const fields = objectIn(said);
  // Other fields may repeat the request.
  const body = fields?.error || fields?.detail || fields?.message ? fields : said;
  const { "retry-after": seconds, "retry-after-ms": milliseconds } = response.headers;
  return Object.assign(new Error("The upstream answered with an error."), {
    name: "UpstreamRefusal",
    status: Number(response.statusCode) >= 300 ? response.statusCode : undefined,
    headers: { "retry-after": seconds, "retry-after-ms": milliseconds },
    body,
  });
}

export const isRefusal = (error: unknown): boolean => Object(error).name === "UpstreamRefusal";

function readWhole(
  response: HttpBody,
  bytes: Buffer,
  { protocol, target, listener }: Exchange,
): ModelReply | undefined {
  listener?.whole(bytes);
  const text = bytes.toString();
  const body = objectIn(text);
  if (Number(response.statusCode) >= 300) throw refusal(target, text, response);
  const answer = body && protocol.readReply(body);
  // Errors inside a 200 come in every shape, but none of them holds a reply.
  if (body && (body.error || !answer)) throw refusal(target, text, response);
  return answer;
}

/** `failure` is what an error says. */
function readEvent(assembler: Assembler, { data, error, last }: RawEvent): { kind: EventKind; failure?: string } {
  if (error !== undefined) return { kind: "error", failure: error };
  if (last) return { kind: "last" };
  const fields = data === undefined ? undefined : objectIn(data);
  const kind = fields ? assembler.take(fields) : "opening";
  return kind === "error" ? { kind, failure: data } : { kind };
}

async function readStream(
  response: HttpBody,
  chunks: AsyncIterable<Buffer>,
  { protocol, target, signal, listener }: Exchange,
): Promise<ModelReply | undefined> {
  const assembler = protocol.assemble();
  let closed = false;
  /** The server has said all that it has to, so it no longer matters how its connection ends. */
  let over = false;
  let failure: string | undefined;
  let linger: NodeJS.Timeout | undefined;
  try {
    for await (const events of protocol.framing.read(chunks)) {
      const read = events.map((event) => ({ text: event.text, ...readEvent(assembler, event) }));
      for (const { kind, failure: said } of read) {
        failure ??= said;
        closed ||= kind === "closing" || kind === "last";
        if (kind === "opening") continue;
        over = kind === "last" || kind === "error" || (over && kind !== "content");
        clearTimeout(linger);
        linger = undefined;
      }
      await listener?.events(read);
      if (over) linger ??= setTimeout(() => response.destroy(), LINGER_MILLISECONDS);
    }
  } catch (error) {
    if (!over || signal.aborted) throw error;
  } finally {
    clearTimeout(linger);
  }
  if (failure !== undefined) throw refusal(target, failure, response);
  return closed ? protocol.readReply(assembler.body()) : undefined;
}

/** Makes one model call. Throws a refusal, even one inside a 200, and gives undefined for a reply that isn't whole. */
export async function exchange(bytes: Buffer, options: Exchange): Promise<ModelReply | undefined> {
  const response = await send(options.target, bytes, options.signal);
  options.listener?.head(response);
  const { statusCode: status = 0, headers } = response;
  const { opening, chunks } = await openBody(response);
  const streams =
    status < 300 && isReadable(response) && options.protocol.framing.isStream(headers["content-type"], opening);
  return streams ? readStream(response, chunks, options) : readWhole(response, await buffer(chunks), options);
}

export const bytesOf = (body: Fields): Buffer => Buffer.from(JSON.stringify(body));

/**
 * For a request that the proxy wrote or rewrote, which may therefore ask for usage. `call` is told whether it does,
 * and is called again without if the server doesn't know the option.
 */
export async function askingForUsage<T>(
  protocol: Protocol,
  body: Fields,
  call: (bytes: Buffer, added: boolean) => Promise<T>,
): Promise<T> {
  const asking = protocol.withUsage?.(body) ?? body;
  try {
    return await call(bytesOf(asking), asking !== body);
  } catch (error) {
    const { status, message } = describeFailure(error);
    if (asking === body || !status || !/stream_options|include_usage/.test(message)) throw error;
    return call(bytesOf(body), false);
  }
}
