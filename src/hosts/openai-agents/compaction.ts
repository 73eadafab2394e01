import {
  type Agent,
  type AgentOutputType,
  getDefaultModel,
  type Model,
  type ModelProvider,
  Runner,
  type Tool,
  tool,
} from "@openai/agents";
import { fieldsOf, stringOf } from "../../formats/fields.ts";
import { RECALL_TOOLS } from "../../recall/tools.ts";
import { type HostEngine, type HostOptions, hostEngine } from "../in-process/engine.ts";
import { RecallCalls } from "../in-process/recall-calls.ts";
import { parametersOf } from "../tool-parameters.ts";
import { compactingModel } from "./model.ts";
import type { NamedModel } from "./request.ts";

/** `modelSettings.providerData.throughline` names the session and owner of one run. */
export interface CompactionOptions extends HostOptions {
  /** Looks up a model that is given by name. A `Runner`'s own provider is not asked, so pass yours here. */
  readonly modelProvider?: ModelProvider;
  /** With false, an agent gets no recall tools. */
  readonly recall?: boolean;
}

export interface Compaction extends HostEngine {
  /** A copy of the agent with `model(agent.model)` and the recall tools. Agents that it hands off to need their own. */
  agent<Context, Output extends AgentOutputType>(agent: Agent<Context, Output>): Agent<Context, Output>;
  /** The same model, always sent a view that fits. */
  model(model?: string | Model): Model;
  /** `recall_search` and `recall_read`, for an agent whose model is from `model`. */
  readonly tools: Tool[];
}

function recallTools(recallCalls: RecallCalls): Tool[] {
  return RECALL_TOOLS.map((recallTool) =>
    tool({
      name: recallTool.name,
      description: recallTool.description,
      parameters: {
        type: "object",
        properties: {},
        required: [],
        ...parametersOf(recallTool),
        additionalProperties: true,
      },
      // Strict mode would make every optional argument a required one.
      strict: false,
      execute: (input, _context, details) =>
        recallCalls.answer(recallTool, { toolCallId: details?.toolCall?.callId ?? "", input }),
    }),
  );
}

/** Compaction for any number of agents, on one engine. */
export function createCompaction(options: CompactionOptions = {}): Compaction {
  const { engine, engineForTurn, close } = hostEngine(options);
  const recallCalls = new RecallCalls();
  const tools = options.recall === false ? [] : recallTools(recallCalls);
  const host = { engine: engineForTurn, recallCalls, window: options.window, session: options.session };
  let provider = options.modelProvider;

  async function resolve(given: string | Model): Promise<NamedModel> {
    if (typeof given !== "string") return { model: given, name: stringOf(fieldsOf(given)._model) || undefined };
    const name = given || getDefaultModel();
    provider ??= new Runner().config.modelProvider;
    return { model: await provider.getModel(name), name };
  }

  const model = (given: string | Model = ""): Model => compactingModel(host, () => resolve(given));
  return {
    engine,
    close,
    tools,
    model,
    agent: (agent) =>
      agent.clone({ model: model(agent.model), modelSettings: agent.modelSettings, tools: [...agent.tools, ...tools] }),
  };
}

/**
 * A copy of an agent whose every model call stays inside its context window, and which has the recall tools. Make it
 * once, and use it for every run.
 *
 * @example
 * const agent = withCompaction(new Agent({ name: "Assistant", model: "gpt-5-mini", tools }));
 */
export function withCompaction<Context, Output extends AgentOutputType>(
  agent: Agent<Context, Output>,
  options?: CompactionOptions,
): Agent<Context, Output> {
  return createCompaction(options).agent(agent);
}
