import type { AgentInputItem, Model, ModelRequest } from "@openai/agents";
import { parseArguments } from "../../formats/content.ts";
import type { ModelRequest as Attempt, Conversation, RequestOptions } from "../../index.ts";
import { type HostEngine, type HostOptions, identityOf } from "../in-process/engine.ts";
import type { RecallCalls } from "../in-process/recall-calls.ts";
import { type Answer, hidesHistory, type NamedModel, replyOf, requestOptions } from "./request.ts";
import { streamTurn } from "./stream.ts";

export interface Host extends Pick<HostEngine, "engine">, Pick<HostOptions, "window" | "session"> {
  readonly recallCalls: RecallCalls;
}

/** One call of the agent's model. */
interface Step {
  readonly model: Model;
  /** The runner's request, without what was meant for us. */
  readonly request: ModelRequest;
  readonly options: Conversation<AgentInputItem> & RequestOptions<AgentInputItem>;
  readonly requestFor: (attempt: Attempt<AgentInputItem>) => ModelRequest;
  readonly note: (answer: Answer, attempt: Attempt<AgentInputItem>) => void;
}

function stepFor(host: Host, named: NamedModel, given: ModelRequest): Step {
  const { throughline, ...providerData } = given.modelSettings.providerData ?? {};
  const { session = host.session, owner = "" } = identityOf("providerData.throughline", throughline);
  const request = throughline ? { ...given, modelSettings: { ...given.modelSettings, providerData } } : given;
  const { input, modelSettings } = request;
  const messages: AgentInputItem[] = typeof input === "string" ? [{ role: "user", content: input }] : input;
  return {
    model: named.model,
    request,
    options: {
      ...requestOptions(named, request),
      window: host.window,
      format: "openai-agents",
      messages,
      session,
      owner,
    },
    requestFor: ({ messages: view, maxOutputTokens: maxTokens }) => ({
      ...request,
      input: view,
      modelSettings: { ...modelSettings, maxTokens },
    }),
    note({ output }, attempt) {
      for (const item of output) {
        if (item.type !== "function_call") continue;
        const call = { toolCallId: item.callId, input: parseArguments(item.arguments) };
        host.recallCalls.note(item.name, call, attempt, owner);
      }
    },
  };
}

/** A model that sends each request to the one that `resolve` gives, with a view that fits. */
export function compactingModel(host: Host, resolve: () => Promise<NamedModel>): Model {
  return {
    async getResponse(given) {
      const { model, request, options, requestFor, note } = stepFor(host, await resolve(), given);
      if (hidesHistory(request)) return model.getResponse(request);
      const { response, attempt } = await (await host.engine()).turn({
        ...options,
        async call(attempt: Attempt<AgentInputItem>) {
          const response = await model.getResponse(requestFor(attempt));
          return { ...replyOf(response), response, attempt };
        },
      });
      note(response, attempt);
      return response;
    },
    async *getStreamedResponse(given) {
      const { model, request, options, requestFor, note } = stepFor(host, await resolve(), given);
      if (hidesHistory(request)) return yield* model.getStreamedResponse(request);
      const turn = await (await host.engine()).begin(options);
      yield* streamTurn({
        turn,
        open: () => model.getStreamedResponse(requestFor(turn)),
        onAnswer: (answer) => note(answer, turn),
      });
    },
    getRetryAdvice: async (failure) => (await resolve()).model.getRetryAdvice?.(failure),
  };
}
