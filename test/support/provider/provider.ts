import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { createJudge } from "./judge.ts";
import { probe } from "./probes.ts";
import { anthropic } from "./protocols/anthropic.ts";
import { bedrock } from "./protocols/bedrock.ts";
import { gemini } from "./protocols/gemini.ts";
import { ollama } from "./protocols/ollama.ts";
import { openaiChat } from "./protocols/openai-chat.ts";
import { openaiResponses } from "./protocols/openai-responses.ts";
import { answerFor, sendFailure, sendJson, sendStream } from "./reply.ts";
import { countTokens } from "./tokens.ts";
import type { Outcome, Protocol, ProviderOptions, ProviderRequest, Reply, Respond } from "./types.ts";

export type { ProviderOptions, ProviderRequest, Reply, Respond } from "./types.ts";

const PROTOCOLS = [openaiChat, openaiResponses, anthropic, gemini, bedrock, ollama];

export interface Provider {
  /** The origin, as the Anthropic client and Bedrock want it. Routes match under any path prefix. */
  url: string;
  /** The origin and `/v1`, as the OpenAI client and most AI SDK providers want it. */
  baseURL: string;
  /** Scripts the replies. Assign to it at any time. */
  respond: Respond;
  /** Every model and token-count request, in order of arrival. */
  requests: ProviderRequest[];
  /** The requests that broke a rule other than size and key. Each has its `reason`. */
  readonly invalid: ProviderRequest[];
  /** Requests to any other path. */
  otherRequests: { method: string; path: string; headers: IncomingHttpHeaders; rawBody: string }[];
  close(): Promise<void>;
}

const noContent = () => ({ body: {}, rawBody: "", system: "", messages: [], lastUserText: "", text: "" });

/** Starts a model server on loopback that speaks the real wire protocols and refuses what the real ones refuse. */
export async function startProvider(options: ProviderOptions = {}): Promise<Provider> {
  const judge = createJudge(options);
  const loaded = new Map<string, number>();
  let serial = 0;

  async function answer(protocol: Protocol, request: ProviderRequest, response: ServerResponse): Promise<void> {
    const settle = (outcome: Outcome, reason?: string): void => {
      if (request.outcome === "pending") Object.assign(request, { outcome, reason });
    };
    const verdict = judge(protocol, request);
    if ("failure" in verdict) {
      settle(verdict.outcome, verdict.failure.message);
      return sendFailure(response, protocol, verdict.failure);
    }
    if (request.countOnly) {
      settle("ok");
      return sendJson(response, 200, protocol.count(request.tokens));
    }
    loaded.set(request.model, verdict.window);

    const full = options.pose === "lmstudio" && request.tokens >= verdict.window;
    if (full) settle("overflow", "empty reply at the limit");
    const scripted = full ? "" : await provider.respond(request);
    const reply: Reply = typeof scripted === "string" ? { text: scripted } : (scripted ?? {});
    if (reply.hang || request.signal.aborted) return;
    const failure = reply.error ?? (!request.stream && reply.streamError && { status: 500, ...reply.streamError });
    if (failure) {
      settle("error", failure.message);
      return sendFailure(response, protocol, failure);
    }

    const count = options.countTokens ?? countTokens;
    const written = answerFor(reply, request, { ...verdict, serial: ++serial, count });
    if (request.stream) await sendStream(response, { protocol, request, answer: written, reply });
    if (reply.streamError || reply.disconnect) settle("error", reply.streamError?.message ?? "disconnected");
    settle(verdict.truncated ? "truncated" : "ok");
    if (reply.disconnect) response.socket?.end();
    else if (request.stream) response.end();
    else sendJson(response, 200, protocol.write(written, request), reply.headers);
  }

  async function handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, headers } = incoming;
    const [path] = incoming.url.split("?");
    const rawBody = (await buffer(incoming)).toString();
    const protocol = method === "POST" && PROTOCOLS.find((one) => one.path.test(path) || one.countPath?.test(path));
    if (!protocol) {
      provider.otherRequests.push({ method, path: incoming.url, headers, rawBody });
      const found = probe({ path, rawBody }, options, loaded);
      return sendJson(response, found ? 200 : 404, found ?? { error: { message: `Unknown URL: ${method} ${path}` } });
    }

    const gone = new AbortController();
    const request: ProviderRequest = {
      ...noContent(),
      protocol: protocol.name,
      path,
      countOnly: !protocol.path.test(path),
      headers,
      rawBody,
      model: "",
      stream: false,
      tools: [],
      tokens: 0,
      cachedTokens: 0,
      cacheWriteTokens: 0,
      outputTokens: 0,
      outcome: "pending",
      signal: gone.signal,
    };
    provider.requests.push(request);
    response.on("close", () => {
      if (request.outcome !== "pending") return;
      request.outcome = "aborted";
      gone.abort();
    });
    response.setHeader("x-request-id", `req_${provider.requests.length}`);
    try {
      await answer(protocol, request, response);
    } catch (error) {
      if (!gone.signal.aborted) Object.assign(request, { outcome: "error", reason: String(error) });
      throw error;
    } finally {
      if (options.keepBodies === false) Object.assign(request, noContent());
    }
  }

  const server = createServer((incoming, response) => {
    handle(incoming, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else sendJson(response, 500, { error: { message: `The loopback provider or its script threw: ${error}` } });
    });
  });
  // Closing an idle connection races with a client that reuses it, which fails a request at random on a busy machine.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const provider: Provider = {
    url,
    baseURL: `${url}/v1`,
    respond: options.respond ?? (() => "OK."),
    requests: [],
    otherRequests: [],
    get invalid() {
      return provider.requests.filter(({ outcome }) => outcome === "invalid");
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
  return provider;
}
