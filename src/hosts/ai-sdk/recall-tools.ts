import { RECALL_TOOLS, type Recall, type RecallTool } from "../../recall/tools.ts";
import type { CompactionMiddleware } from "./middleware.ts";

/** What the AI SDK tells a tool about its call. Version 7 has `context`, and earlier ones `experimental_context`. */
interface Execution {
  readonly toolCallId: string;
  readonly messages: readonly unknown[];
  readonly abortSignal?: AbortSignal;
  readonly context?: unknown;
  readonly experimental_context?: unknown;
}

/** A session, a function that finds one for each call, or the middleware, which knows where each call came from. */
export type RecallSource<E = Execution> = Recall | CompactionMiddleware | ((execution: E) => Recall | Promise<Recall>);

/** Spelled out, since one version's `Tool` is not another's. */
interface SdkTool<E> extends Pick<RecallTool, "description" | "inputSchema"> {
  readonly strict: boolean;
  readonly execute: (input: unknown, execution: E) => Promise<Record<string, unknown>>;
}

export type RecallTools<E = Execution> = Record<RecallTool["name"], SdkTool<E>>;

function sessionFor<E extends Execution>(
  source: RecallSource<E>,
  input: unknown,
  execution: E,
): Recall | Promise<Recall> {
  if (typeof source === "function") return source(execution);
  return "recallFor" in source ? source.recallFor({ toolCallId: execution.toolCallId, input }) : source;
}

/** `recall_search` and `recall_read` as AI SDK tools. They reach one session, and the model can't choose which. */
export function recallTools<E extends Execution = Execution>(source: RecallSource<E>): RecallTools<NoInfer<E>> {
  const tools = RECALL_TOOLS.map(({ name, description, inputSchema, run }) => {
    const execute = async (input: unknown, execution: E): Promise<Record<string, unknown>> =>
      run(await sessionFor(source, input, execution), input);
    // OpenAI's strict mode would make every optional argument a required one.
    return [name, { description, inputSchema, strict: false, execute }];
  });
  return Object.fromEntries(tools);
}
