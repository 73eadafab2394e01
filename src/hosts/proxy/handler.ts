import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { messageOf, ThroughlineError } from "../../error.ts";
import { WINDOW_HEADER } from "../../harnesses/clients/opencode.ts";
import { type Access, foreignCaller, missingToken, withoutToken } from "./access.ts";
import { readAppRequest } from "./app-request.ts";
import { isReadable, readBody } from "./bodies.ts";
import { clientOf, sessionOf } from "./client.ts";
import { converse, type ProxyServices } from "./conversation.ts";
import { answerPreflight, isPreflight, shareWithOrigin } from "./cors.ts";
import type { Metrics } from "./metrics.ts";
import { OWNER_HEADER, ownershipOf } from "./owner.ts";
import type { Problem, Protocol } from "./protocol.ts";
import { anthropic } from "./protocols/anthropic.ts";
import { codeAssist } from "./protocols/code-assist.ts";
import { gemini } from "./protocols/gemini.ts";
import { ollama } from "./protocols/ollama.ts";
import { openAiChat } from "./protocols/openai-chat.ts";
import { openAiResponses } from "./protocols/openai-responses.ts";
import { isRecallRoute, serveRecall } from "./recall.ts";
import { problemOf, sendJson, sendProblem, sendText } from "./replies.ts";
import { OTHER_CONVERSATION } from "./step-aside.ts";
import { endToEnd, forDecodedBody, send, type Target, upstreamUrl } from "./upstream.ts";

/** Where a request goes. */
export type Destination = Pick<ProxyServices, "upstream" | "window" | "recall">;

export interface Settings extends Pick<ProxyServices, "engine" | "logger" | "stepAside">, Access {
  /** Is asked before anything else, and may rewrite the request's URL and headers. */
  destinationOf(request: IncomingMessage): Destination | undefined;
  readonly metrics: Metrics;
  readonly maxBodyBytes: number;
  readonly owner?: string;
  readonly commands?: boolean;
  readonly protocols?: readonly Protocol[];
}

interface HttpContext {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly url: URL;
  /** Undefined for a path that is passed through. */
  readonly protocol?: Protocol;
  readonly signal: AbortSignal;
}

const PROTOCOLS = [openAiChat, anthropic, openAiResponses, gemini, codeAssist, ollama];
const CLIENT_LEFT = 499;
/** At this status, clients that can do without a WebSocket go over to HTTP. */
const NO_WEBSOCKET: Problem = { status: 426, code: "websocket_unsupported", message: "Throughline speaks HTTP only." };
const NO_UPSTREAM: Problem = { status: 404, code: "no_upstream", message: "This path leads to no provider." };

async function forward(
  { response, signal }: HttpContext,
  target: Target,
  body: Buffer | IncomingMessage,
): Promise<void> {
  const answer = await send(target, body, signal);
  response.writeHead(answer.statusCode ?? 502, endToEnd(answer.headers)).flushHeaders();
  await pipeline(answer, response);
}

async function bodyOf(request: IncomingMessage, limit: number): Promise<Buffer> {
  const declared = Number(request.headers["content-length"]);
  const reading = declared > limit ? Promise.resolve(undefined) : readBody(request, limit);
  const bytes = await reading.catch((cause: unknown) => {
    throw new ThroughlineError("invalid_input", `The request body can't be read: ${messageOf(cause)}.`, { cause });
  });
  if (bytes) return bytes;
  const message = `The request body is larger than Throughline's limit of ${limit / 2 ** 20} MiB (--max-body).`;
  throw new ThroughlineError("too_large", message, { details: { limit } });
}

async function pass(settings: Settings & Destination, context: HttpContext): Promise<void> {
  const { request, response, url, protocol, signal } = context;
  if (/websocket/i.test(request.headers.upgrade ?? ""))
    return sendProblem(response, protocolFor(context), NO_WEBSOCKET);
  const received = withoutToken(request.headers, settings);
  const headers = endToEnd(received, OWNER_HEADER, WINDOW_HEADER);
  const route = { url: upstreamUrl(settings.upstream, url), method: request.method ?? "GET" };
  if (!protocol || !isReadable(request)) {
    const key = url.pathname;
    if (protocol) settings.stepAside("Its content encoding is unknown.", { key });
    else if (route.method === "POST" && OTHER_CONVERSATION.test(key))
      settings.stepAside(`Throughline doesn't speak the API at ${key}.`, { key });
    const { "content-length": length, "transfer-encoding": encoding } = request.headers;
    const framed = { ...headers, ...(encoding && { "transfer-encoding": encoding }) };
    return forward(context, { ...route, headers: framed }, length || encoding ? request : Buffer.alloc(0));
  }
  const target = { ...route, headers: { ...forDecodedBody(headers), "accept-encoding": "identity" } };
  const { maxBodyBytes, owner, commands = true } = settings;
  const app = await readAppRequest(await bodyOf(request, maxBodyBytes), { protocol, target, commands });
  const client = clientOf(received, app);
  return converse(settings, {
    ...app,
    ...ownershipOf({ headers: received, url, user: app.params.user }, owner),
    response,
    signal,
    client,
    session: sessionOf(received, client),
    viewOnly: protocol.route(url) === "view",
    forward: (bytes) => forward(context, target, bytes),
  });
}

/** Errors on other paths take the shape that the caller's headers suggest. */
function protocolFor({ protocol, request }: HttpContext): Protocol {
  return protocol ?? (request.headers["anthropic-version"] ? anthropic : openAiChat);
}

function fail({ logger }: Settings, context: HttpContext, error: unknown): void {
  const { request, response, signal } = context;
  if (signal.aborted) return;
  const problem = problemOf(error);
  logger.warn({ status: problem.status, reason: messageOf(error) || problem.message }, "request failed");
  // A client reads the answer only once it has sent all of its body.
  request.unpipe().resume();
  // A stream that broke off must not look as if it had ended. What was written still has to arrive.
  if (response.headersSent && !(error instanceof ThroughlineError)) response.socket?.destroySoon();
  else sendProblem(response, protocolFor(context), problem);
}

export function createHandler(settings: Settings): (request: IncomingMessage, response: ServerResponse) => void {
  const { metrics, protocols = PROTOCOLS } = settings;
  let inFlight = 0;

  function count({ response, protocol }: HttpContext): void {
    const started = performance.now();
    inFlight++;
    response.once("close", () => {
      inFlight--;
      const api = protocol?.format ?? "other";
      metrics.add("requests_total", 1, { api, status: response.headersSent ? response.statusCode : CLIENT_LEFT });
      metrics.add("request_seconds_total", (performance.now() - started) / 1000, { api });
    });
  }

  async function serve(context: HttpContext, destination: Destination | undefined): Promise<void> {
    const { request, response, url } = context;
    const own = request.method === "GET" || request.method === "HEAD" ? url.pathname : undefined;
    const foreign = foreignCaller(request.headers, settings);
    if (!foreign) shareWithOrigin(request, response);
    if (!foreign && isPreflight(request)) return answerPreflight(request, response);
    if (!foreign && (own === "/healthz" || own === "/readyz")) {
      if (own === "/readyz") await settings.engine.ready();
      return sendJson(response, 200, { status: "ok" });
    }
    const refused = foreign ?? missingToken(request.headers, settings);
    if (!refused && own === "/metrics")
      return sendText(response, 200, "text/plain; version=0.0.4", metrics.render(inFlight));
    count(context);
    if (refused) return sendProblem(response, protocolFor(context), refused);
    if (isRecallRoute(url)) return serveRecall(settings.engine, context);
    if (!destination) return sendProblem(response, protocolFor(context), NO_UPSTREAM);
    return pass({ ...settings, ...destination }, context);
  }

  return (request, response) => {
    const destination = settings.destinationOf(request);
    // Only the path and query are used, so no request can name another host.
    const url = URL.parse(`http://localhost/${request.url?.replace(/^\/+/, "")}`) ?? new URL("http://localhost");
    const protocol = request.method === "POST" ? protocols.find((known) => known.route(url)) : undefined;
    const gone = new AbortController();
    response.once("close", () => response.writableFinished || gone.abort());
    const context = { request, response, url, protocol, signal: gone.signal };
    serve(context, destination).catch((error: unknown) => fail(settings, context, error));
  };
}
