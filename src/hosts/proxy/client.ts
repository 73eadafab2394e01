import type { IncomingHttpHeaders } from "node:http";
import { ThroughlineError } from "../../error.ts";
import { listOf, stringOf } from "../../formats/fields.ts";
import type { ClientCall } from "../../harnesses/clients/client.ts";
import { anyClient } from "../../harnesses/clients/registry.ts";
import type { AppRequest } from "./app-request.ts";
import { SESSION_HEADER } from "./conversation.ts";

const LONGEST_SESSION_ID = 256;

/**
 * A coding agent asks for a title, a verdict or a web search under the id of its conversation. Such a call offers none
 * of the agent's tools, and unless the client always offers them, it has to be a lone prompt too.
 */
function looksLikeSideCall({ protocol, params, messages }: AppRequest, call: ClientCall): boolean {
  const tools = listOf(params.tools).length;
  const hasOwnTools = tools > (params.acts ? 1 : 0) || messages.some((message) => "tools" in Object(message));
  const isLonePrompt = messages.every((message) => ["system", "user"].includes(protocol.shape.roleOf(message)));
  return !hasOwnTools && (isLonePrompt || call.alwaysOffersTools === true);
}

/** Undefined unless the request is a known coding agent's. */
export function clientOf(headers: IncomingHttpHeaders, app: AppRequest): ClientCall | undefined {
  const call = anyClient((name) => stringOf(headers[name]), app.params.model ?? "");
  return call && { ...call, isSideCall: call.isSideCall || looksLikeSideCall(app, call) };
}

/** An id that the user chose comes first. A client sends such a header for its sub-agents too, so they add their own. */
export function sessionOf(headers: IncomingHttpHeaders, client: ClientCall | undefined): string | undefined {
  const chosen = stringOf(headers[SESSION_HEADER]);
  if (Math.max(chosen.length, client?.session?.length ?? 0) > LONGEST_SESSION_ID) {
    const header = chosen.length > LONGEST_SESSION_ID ? SESSION_HEADER : "The client's session id";
    throw new ThroughlineError("invalid_input", `${header} may have at most ${LONGEST_SESSION_ID} characters.`);
  }
  if (!chosen) return client?.session;
  return client?.isSubAgent ? `${chosen}/${client.session}` : chosen;
}
