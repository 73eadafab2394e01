import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { ensureConfig, type RunnableConfig } from "@langchain/core/runnables";
import { type DynamicStructuredTool, tool } from "@langchain/core/tools";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { type Fields, fieldsOf, listOf, stringOf } from "../../formats/fields.ts";
import type { ModelRequest } from "../../index.ts";
import { RECALL_TOOLS } from "../../recall/tools.ts";
import { type HostEngine, type HostOptions, hostEngine, identityOf } from "../in-process/engine.ts";
import { RecallCalls } from "../in-process/recall-calls.ts";
import { replyOf, type Stored, translate } from "./messages.ts";
import { type AgentCall, ask, type ChatModel, hidesHistory, requestOptions, type Tool, withTools } from "./request.ts";

/** A run's `thread_id` names its session, and `configurable.throughline` can name a session and an owner. */
export interface CompactionMiddlewareOptions extends HostOptions {
  /** With false, the agent gets no recall tools. */
  readonly recall?: boolean;
}

/** A model call in a node of your own graph. */
export interface NodeCall {
  /** With no tools bound to it. */
  readonly model: ChatModel;
  /** The whole history, after any system message. */
  readonly messages: readonly BaseMessage[];
  readonly tools?: readonly Tool[];
}

export interface CompactionMiddleware
  extends AgentMiddleware<undefined, undefined, unknown, DynamicStructuredTool[]>,
    HostEngine {
  /** `recall_search` and `recall_read`. `createAgent` adds them by itself. */
  readonly tools: DynamicStructuredTool[];
  /** Calls the model with a view that fits, for a `StateGraph` that has no middleware. */
  invoke(call: NodeCall, config?: RunnableConfig): Promise<AIMessage>;
}

/** A subgraph or sub-agent runs under its parent's thread with another history, so its place is part of the name. */
function threadOf({ thread_id: thread, checkpoint_ns: namespace }: Fields = {}): string | undefined {
  if (thread === undefined || thread === null || thread === "") return undefined;
  const parents = stringOf(namespace).split("|").slice(0, -1);
  return [String(thread), ...parents.map((task) => task.split(":")[0])].join("/");
}

/** With a response format, the agent's handler returns the reply among other things. */
function replyIn(result: unknown): AIMessage | undefined {
  return [result, ...listOf(fieldsOf(result).messages)].find((message) => AIMessage.isInstance(message));
}

/**
 * Keeps every model call of an agent inside its context window, and gives it the recall tools. The graph's state keeps
 * the whole history.
 *
 * @example
 * const agent = createAgent({ model, tools, middleware: [compactionMiddleware()] });
 */
export function compactionMiddleware(options: CompactionMiddlewareOptions = {}): CompactionMiddleware {
  const { engine, engineForTurn, close } = hostEngine(options);
  const recallCalls = new RecallCalls();
  const tools = (options.recall === false ? [] : RECALL_TOOLS).map((recallTool) => {
    const { name, description, inputSchema: schema } = recallTool;
    return tool(
      (input, config) => recallCalls.answer(recallTool, { toolCallId: stringOf(config.toolCall?.id), input }),
      {
        name,
        description,
        schema,
      },
    );
  });

  async function takeTurn<R>(call: AgentCall, send: (messages: BaseMessage[]) => R | Promise<R>): Promise<R> {
    if (hidesHistory(call)) return send([...call.messages]);
    const identity = identityOf("configurable.throughline", call.configurable?.throughline);
    const { session = threadOf(call.configurable) ?? options.session, owner = "" } = identity;
    const { stored: messages, restore } = translate(call.messages);
    const request = requestOptions(call, restore);
    const { result, sent } = await (await engineForTurn()).turn({
      ...request,
      window: options.window ?? request.window,
      format: "langchain",
      messages,
      session,
      owner,
      async call(sent: ModelRequest<Stored>) {
        const result = await send(restore(sent.messages));
        const reply = replyIn(result);
        return { ...(reply && replyOf(reply)), result, sent };
      },
    });
    for (const { id = "", name, args } of replyIn(result)?.tool_calls ?? []) {
      recallCalls.note(name, { toolCallId: id, input: args }, sent, owner);
    }
    return result;
  }

  const middleware = createMiddleware({
    name: "ThroughlineMiddleware",
    tools,
    wrapModelCall(request, handler) {
      const { model, messages, systemMessage: system, tools, toolChoice = "auto", responseFormat, runtime } = request;
      const { configurable, signal } = runtime;
      const isForced = toolChoice !== "auto" || responseFormat !== undefined;
      const call = { model, messages, system, tools, settings: request.modelSettings, isForced, configurable, signal };
      return takeTurn(call, (view) => handler({ ...request, messages: view }));
    },
  });

  return {
    ...middleware,
    tools,
    engine,
    close,
    invoke({ model, messages, tools = [] }, config) {
      const { configurable, signal } = ensureConfig(config);
      const call = { model, messages, tools: [...tools], configurable, signal };
      return takeTurn(call, (view) => ask(withTools(call), view, config));
    },
  };
}
