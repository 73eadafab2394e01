import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { hasCode, ThroughlineError } from "../../error.ts";
import { fieldsOf } from "../../formats/fields.ts";
import { type Engine, findRecallTools, type RecallToolNames } from "../../index.ts";
import { HANDLE_TOOLS, type Handles } from "../../recall/tools.ts";
import { parametersOf } from "../tool-parameters.ts";
import type { AppRequest } from "./app-request.ts";
import { objectIn, readBody } from "./bodies.ts";
import { problemOf, sendJson } from "./replies.ts";

const ROUTE = /^(?:\/v1)?\/throughline\/(mcp|tools|tools\/recall_search|tools\/recall_read)\/?$/;
const LARGEST_CALL = 2 ** 20;

interface Exchange {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly url: URL;
  readonly signal: AbortSignal;
}

/** Tools are defined beside the messages, in the system prompt, or in an item of their own, as Codex does it. */
export function recallToolsIn({ protocol, params, messages }: AppRequest): RecallToolNames | undefined {
  const defines = (message: unknown): boolean =>
    protocol.shape.roleOf(message) === "system" || Array.isArray(fieldsOf(message).tools);
  return findRecallTools(params.tools, params.system, ...messages.filter(defines).slice(0, 64));
}

export const isRecallRoute = ({ pathname }: URL): boolean => ROUTE.test(pathname);

async function bodyOf(request: IncomingMessage): Promise<string> {
  const bytes = await readBody(request, LARGEST_CALL);
  if (bytes) return new TextDecoder().decode(bytes);
  throw new ThroughlineError("too_large", "A call of a recall tool may have at most 1 MiB.");
}

/** The store's own words name its location, which is not for a model or its user. */
function guarded(tool: (typeof HANDLE_TOOLS)[number]): typeof tool {
  const run = (handles: Handles, input: unknown): Promise<Record<string, unknown>> =>
    tool.run(handles, input).catch((error: unknown) => {
      throw hasCode(error, "store_failed") ? new ThroughlineError("store_failed", problemOf(error).message) : error;
    });
  return { ...tool, run };
}

/** Every request stands alone, so any replica can answer it. */
async function serveMcp(engine: Engine, { request, response, url, signal }: Exchange): Promise<void> {
  const [{ createMcpHandler }, { recallServer }] = await Promise.all([
    import("@modelcontextprotocol/server"),
    import("../mcp/server.ts"),
  ]);
  const { method } = request;
  const headers = Object.entries(request.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const body = method === "POST" ? await bodyOf(request) : undefined;
  const handler = createMcpHandler(() => recallServer<Handles>(HANDLE_TOOLS.map(guarded), () => engine));
  try {
    const answer = await handler.fetch(new Request(url, { method, headers, body, signal }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
    await pipeline(answer.body ?? [], response);
  } finally {
    await handler.close();
  }
}

function definitions(): unknown[] {
  return HANDLE_TOOLS.map((tool) => ({
    name: tool.name,
    description: tool.description,
    parameters: parametersOf(tool),
  }));
}

/** The recall tools over MCP, and as plain HTTP: `GET tools` defines them, and `POST tools/NAME` runs one. */
export async function serveRecall(engine: Engine, exchange: Exchange): Promise<void> {
  const { request, response, url } = exchange;
  const route = ROUTE.exec(url.pathname)?.[1];
  if (route === "mcp") return serveMcp(engine, exchange);
  const tool = HANDLE_TOOLS.find(({ name }) => route === `tools/${name}`);
  const allowed = tool ? "POST" : "GET";
  if (request.method !== allowed) {
    response.setHeader("allow", allowed);
    return sendJson(response, 405, { error: { code: "method_not_allowed", message: `Use ${allowed} here.` } });
  }
  if (!tool) return sendJson(response, 200, { tools: definitions() });
  const input = objectIn(await bodyOf(request));
  if (!input) throw new ThroughlineError("invalid_input", "The request body must be the tool's input, a JSON object.");
  try {
    sendJson(response, 200, await tool.run(engine, input));
  } catch (error) {
    if (!hasCode(error, "not_found")) throw error;
    sendJson(response, 404, { error: { code: error.code, message: error.message } });
  }
}
