import type { ServerResponse } from "node:http";
import { hasCode, ThroughlineError } from "../../error.ts";
import type { Framing, Problem, Protocol, StreamEvent } from "./protocol.ts";

export function sendText(response: ServerResponse, status: number, type: string, text: string): void {
  response.writeHead(status, { "content-type": type, "content-length": Buffer.byteLength(text) }).end(text);
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  sendText(response, status, "application/json", JSON.stringify(body));
}

export function sendEvents(response: ServerResponse, framing: Framing, events: readonly StreamEvent[]): void {
  sendText(response, 200, framing.contentType, events.map(framing.write).join(""));
}

/** As an error response, or as an error event once a stream has begun. */
export function sendProblem(response: ServerResponse, protocol: Protocol, problem: Problem): void {
  const { body, event } = protocol.writeError(problem);
  if (response.headersSent) return void response.end(protocol.framing.write(event));
  if (problem.status === 503) response.setHeader("retry-after", "1").setHeader("x-should-retry", "true");
  sendJson(response, problem.status, body);
}

/** What a client is told of a failure. The store's own words are for the log, since they name its location. */
export function problemOf(error: unknown): Problem {
  if (hasCode(error, "store_failed")) {
    return { status: 503, code: "store_unavailable", message: "Throughline can't reach its store. Try again." };
  }
  if (!(error instanceof ThroughlineError)) {
    const { code } = Object(error);
    if (typeof code !== "string")
      return { status: 500, code: "proxy_failed", message: "Throughline failed; see its log." };
    return {
      status: 502,
      code: "upstream_unreachable",
      message: `Throughline got no answer from its upstream (${code}).`,
    };
  }
  const { code, message } = error;
  if (code === "conflict" || code === "not_found") return { status: 409, code: "conflict", message };
  if (code === "too_large") return { status: 413, code: "request_too_large", message };
  if (code === "no_room" || code === "overflow") return { status: 400, code: "context_length_exceeded", message };
  return { status: code === "invalid_input" ? 400 : 500, code, message };
}
