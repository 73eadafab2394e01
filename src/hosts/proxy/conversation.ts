import type { ServerResponse } from "node:http";
import { hasCode, messageOf } from "../../error.ts";
import { stringOf } from "../../formats/fields.ts";
import type { ClientCall } from "../../harnesses/clients/client.ts";
import type { Conversation, Engine, Logger, ModelRequest, Reply, RequestOptions } from "../../index.ts";
import { leavesRoomToAnswer } from "../../models/output-cap.ts";
import { idInFormat } from "../../session/conversations.ts";
import { carryOut, passedThrough } from "./answers.ts";
import { type AppRequest, withView } from "./app-request.ts";
import { type Command, isUnreadable } from "./commands.ts";
import { askingForUsage, bytesOf, exchange, isRefusal } from "./exchange.ts";
import type { Ownership } from "./owner.ts";
import { recallToolsIn } from "./recall.ts";
import { Relay } from "./relay.ts";
import { sendEvents, sendJson } from "./replies.ts";
import type { StepAside } from "./step-aside.ts";
import { summaryCalls } from "./summary-calls.ts";

export const SESSION_HEADER = "x-session-id";

export interface ProxyServices {
  readonly engine: Engine;
  readonly logger: Logger;
  readonly stepAside: StepAside;
  readonly upstream: URL;
  readonly window?: number;
  /** How the model can recall where a request has no tools for that. */
  readonly recall?: RequestOptions["recall"];
}

/** A request to an endpoint that takes a history. */
export interface ConversationContext extends AppRequest, Ownership {
  /** The endpoint adds no reply to the history, as a token count doesn't. */
  readonly viewOnly: boolean;
  readonly session?: string;
  /** What a known coding agent's headers say. */
  readonly client?: ClientCall;
  readonly response: ServerResponse;
  /** Aborts when the client goes away. */
  readonly signal: AbortSignal;
  /** Sends a body upstream and its response to the client, unread. */
  readonly forward: (bytes: Buffer) => Promise<void>;
}

const hasHistory = ({ protocol, messages }: AppRequest): boolean =>
  messages.some((message) => protocol.shape.roleOf(message) !== "system");

const asSent = ({ bytes, body }: AppRequest): Buffer => bytes ?? bytesOf(body);

/** A conversation that began while the store was down has no id yet. */
function nameSession(response: ServerResponse, id: string | undefined): void {
  if (id && !response.headersSent) response.setHeader(SESSION_HEADER, id);
}

function engineRequest(
  { window, upstream, recall }: ProxyServices,
  context: ConversationContext,
): Conversation & RequestOptions {
  const { protocol, target, params, messages, restarts, owner, formerOwner, session, signal } = context;
  const { authorization } = target.headers;
  return {
    messages,
    owner,
    formerOwner,
    signal,
    window: params.window ? Math.min(params.window, window ?? Infinity) : window,
    format: protocol.format,
    session,
    restarts,
    model: params.model,
    server: { baseUrl: upstream.href, headers: authorization ? { authorization } : {} },
    system: params.system,
    tools: params.tools,
    recall: recallToolsIn(context) ?? recall,
    maxOutputTokens: params.cap,
    minOutputTokens: params.reasoning ?? 0,
    clientWindow: context.client?.window,
    providerCompacts: params.providerCompacts !== undefined,
    onlyIfFull: params.continues,
    ...summaryCalls(context),
  };
}

async function answer(proxy: ProxyServices, context: ConversationContext, command: Command): Promise<void> {
  const { protocol, body, params, response } = context;
  const { text, session } =
    params.history === "whole"
      ? await carryOut(proxy.engine, command, { ...engineRequest(proxy, context), hasHistory: hasHistory(context) })
      : passedThrough(command, !params.pinnedHistory);
  nameSession(response, session);
  const reply = protocol.writeReply(text, { body, model: params.model, fresh: command.name === "new" });
  if (params.stream) sendEvents(response, protocol.framing, reply.events);
  else sendJson(response, 200, reply.body);
}

async function forwardView(proxy: ProxyServices, context: ConversationContext): Promise<void> {
  const { messages, changed } = await proxy.engine.view(engineRequest(proxy, context));
  return context.forward(changed ? bytesOf(withView(context, messages)) : asSent(context));
}

async function takeTurn(proxy: ProxyServices, context: ConversationContext): Promise<void> {
  const { protocol, target, body, params, response, signal } = context;
  let relay: Relay | undefined;
  let lastError: unknown;

  async function call(request: ModelRequest): Promise<Reply> {
    const { messages, changed, maxOutputTokens } = request;
    // The id can change until the reply is stored, so it is read again just before the headers go out.
    nameSession(response, request.session);
    const delivered = (): void => {
      nameSession(response, request.session);
      request.delivered();
    };
    const attempt = async (bytes: Buffer, hidesUsage = false): Promise<Reply> => {
      relay = new Relay(response, { framing: protocol.framing, signal, delivered, hidesUsage });
      const answer = await exchange(bytes, { protocol, target, signal, listener: relay }).catch((error: unknown) => {
        lastError = error;
        throw error;
      });
      return answer ?? {};
    };
    // A cap within the thinking budget would be refused with an error that says less than the last one.
    const lowered = maxOutputTokens !== params.cap;
    if (lowered && !leavesRoomToAnswer({ cap: maxOutputTokens, reasoning: params.reasoning })) throw lastError;
    const viewed = changed ? withView(context, messages) : body;
    const shown = protocol.withoutTruncation?.(viewed) ?? viewed;
    if (shown === body && !lowered) return attempt(asSent(context));
    const capped = lowered ? protocol.withCap(shown, maxOutputTokens, params.capName) : shown;
    return askingForUsage(protocol, capped, attempt);
  }

  try {
    await proxy.engine.turn({ ...engineRequest(proxy, context), call });
  } catch (error) {
    // The upstream's refusal is the answer. So is a reply that can't be read, or whose session has gone meanwhile.
    const isHomeless = hasCode(error, "conflict") || hasCode(error, "not_found");
    if (!relay || !(isRefusal(error) || isUnreadable(error) || isHomeless)) throw error;
  }
  relay?.release();
}

const NOT_OURS = {
  hidden: "The provider keeps part of the history. Send all of it with each request to have it compacted.",
  compacted: "The history holds the provider's own summary, so the provider compacts it.",
};

/** With no id, a conversation is known by its first words. One that the provider keeps doesn't repeat them. */
function passThrough({ stepAside }: ProxyServices, context: ConversationContext, reason: string): Promise<void> {
  const { protocol, params, messages, owner, session } = context;
  const { roleOf, blocksOf } = protocol.shape;
  const first = params.history === "hidden" ? undefined : messages.find((message) => roleOf(message) === "user");
  const opening = blocksOf(first).map(({ text }) => stringOf(text));
  stepAside(reason, { session, key: [owner, protocol.format, ...opening].join("\n") });
  return context.forward(asSent(context));
}

/** Serves a request through the engine, or passes it through where the engine can't know the conversation. */
export async function converse(proxy: ProxyServices, context: ConversationContext): Promise<void> {
  const { protocol, command, messages, params, viewOnly, session } = context;
  if (command && !viewOnly) return answer(proxy, context, command);
  if (params.history !== "whole") return passThrough(proxy, context, NOT_OURS[params.history]);
  if (!hasHistory(context)) return context.forward(asSent(context));
  let reason = "A message has a role that its API doesn't define.";
  try {
    // Some servers know more roles than their API, and the engine would leave such messages out.
    if (messages.every((message) => protocol.shape.roleOf(message) !== "foreign")) {
      const addsReply =
        !viewOnly && !context.client?.isSideCall && !params.warmsCache && params.providerCompacts !== "now";
      return await (addsReply ? takeTurn : forwardView)(proxy, context);
    }
  } catch (error) {
    // An agent may send one id with all its conversations at once.
    if (session !== undefined && hasCode(error, "conflict")) return converse(proxy, { ...context, session: undefined });
    // The id may be that of a session in another format, as when a client changes provider in mid-conversation.
    const moved = session !== undefined && isUnreadable(error) ? idInFormat(session, protocol.format) : session;
    if (moved !== session) return converse(proxy, { ...context, session: moved });
    if (!isUnreadable(error)) throw error;
    reason = messageOf(error);
  }
  return passThrough(proxy, context, reason);
}
