import { request as http, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { request as https } from "node:https";
import type { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { ThroughlineError } from "../../error.ts";
import { proxyDispatcher } from "../../models/network-proxy.ts";

/** One request to the upstream, without its body. */
export interface Target {
  readonly url: URL;
  readonly method: string;
  readonly headers: IncomingHttpHeaders;
}

/** A request or a response, as far as the reading of its body goes. */
export type HttpBody = Readable & Pick<IncomingMessage, "headers" | "statusCode">;

const ROUND_TRIP_MILLISECONDS = 1_000;
const HOP_BY_HOP = /^(?:connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|host|expect)$/;
/** A base URL that already names the API's version: `/v1`, Z.ai's `/paas/v4`, Gemini's `/v1beta/openai`. */
const VERSIONED = /\/v\d[^/]*(?:\/(?:.+\/)?(?:openai|compat))?$/;
const GEMINI_VERSION = /^\/v1(?:alpha|beta)\d?\//;
const API_RESOURCE =
  /^\/(?:chat|completions|responses|messages|models|embeddings|moderations|files|audio|images|batches|conversations)\b/;

export function parseUpstream(given: string): URL {
  const url = URL.parse(given.trim());
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new ThroughlineError("invalid_input", "The upstream must be a URL such as http://127.0.0.1:11434/v1.");
  }
  if (url.username || url.password) {
    throw new ThroughlineError("invalid_input", "Leave credentials out of the upstream's URL: clients send their own.");
  }
  return url;
}

/** Where a client's path goes. A server's own routes, such as Ollama's `/api/tags`, lie beside its `/v1`. */
export function upstreamUrl(upstream: URL, { pathname, search }: URL): URL {
  const base = upstream.pathname.replace(/\/+$/, "");
  const inApi = pathname.replace(/^\/v1(?=\/)/, "");
  const url = new URL(upstream);
  if (VERSIONED.test(base) && (inApi !== pathname || API_RESOURCE.test(pathname))) url.pathname = base + inApi;
  else if (GEMINI_VERSION.test(pathname))
    url.pathname = base.replace(/\/v1(?:[a-z]+\d?)?(?:\/openai)?$/, "") + pathname;
  else url.pathname = base.replace(/\/v1$/, "") + pathname;
  url.search = [upstream.search, search].flatMap((query) => query.slice(1) || []).join("&");
  return url;
}

/** Headers without those that concern one connection only, and without `others`. */
export function endToEnd(headers: IncomingHttpHeaders, ...others: string[]): IncomingHttpHeaders {
  const named = [...others, ...(headers.connection?.toLowerCase().split(/ *, */) ?? [])];
  return Object.fromEntries(
    Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name) && !named.includes(name)),
  );
}

/** The headers of a body that the proxy has read, and so holds decoded. */
export const forDecodedBody = (headers: IncomingHttpHeaders): IncomingHttpHeaders =>
  endToEnd(headers, "content-length", "content-encoding");

/**
 * Resolves when the response's headers arrive. Unlike `fetch` it sets no deadline, follows no redirect and leaves the
 * bytes alone, so all of that stays the client's choice.
 */
export async function send(target: Target, body: Buffer | Readable, signal: AbortSignal): Promise<HttpBody> {
  const dispatcher = await proxyDispatcher(target.url);
  return dispatcher ? sendThrough(dispatcher, target, body, signal) : sendDirectly(target, body, signal);
}

async function sendThrough(
  dispatcher: Dispatcher,
  { url, method, headers }: Target,
  body: Buffer | Readable,
  signal: AbortSignal,
): Promise<HttpBody> {
  const path = url.pathname + url.search;
  const response = await dispatcher.request({
    origin: url.origin,
    path,
    method,
    headers: endToEnd(headers),
    body,
    signal,
  });
  return Object.assign(response.body, { statusCode: response.statusCode, headers: response.headers });
}

function sendDirectly(target: Target, body: Buffer | Readable, signal: AbortSignal): Promise<HttpBody> {
  const { url, method, headers } = target;
  return new Promise((resolve, reject) => {
    const started = performance.now();
    let answered = false;
    const request = (url.protocol === "https:" ? https : http)(url, { method, headers, signal }, (response) => {
      answered = true;
      resolve(response);
    });
    request.on("error", (error: NodeJS.ErrnoException) => {
      // The server closed an idle connection just as it was being used again. After a later reset it may have acted.
      const early = !answered && performance.now() - started < ROUND_TRIP_MILLISECONDS;
      const stale = early && request.reusedSocket && error.code === "ECONNRESET";
      if (stale && Buffer.isBuffer(body)) resolve(sendDirectly(target, body, signal));
      else reject(error);
    });
    if (Buffer.isBuffer(body)) request.end(body);
    else body.pipe(request);
  });
}
