import type { ModelRequest, Reply } from "../../index.ts";
import type { CallOptions } from "../../models/sdk-model.ts";
import type { Recall } from "../../recall/tools.ts";
import { type HostEngine, type HostOptions, hostEngine, identityOf } from "../in-process/engine.ts";
import { type RecallCall, RecallCalls } from "../in-process/recall-calls.ts";
import { type PortableMiddleware, portable } from "./portable.ts";
import { parsedInput, replyOf } from "./reply.ts";
import { type AppCall, hidesHistory, requestOptions } from "./request.ts";
import { streamTurn } from "./stream.ts";
import type { Content, PromptMessage, StreamPart } from "./types.ts";

/** `providerOptions.throughline` names the session and owner of one call. */
export type CompactionMiddlewareOptions = HostOptions;

export interface CompactionMiddleware extends PortableMiddleware, HostEngine {
  /** What the request that led to this call of a recall tool may recall. Each call can be looked up once. */
  recallFor(call: RecallCall): Recall;
}

/** One step of the app's call. */
interface Step {
  readonly turn: <R extends Reply>(call: (request: ModelRequest) => Promise<R>) => Promise<R>;
  readonly paramsFor: (request: ModelRequest) => CallOptions;
  readonly note: (part: Content | StreamPart) => void;
}

/** Keeps every call of the wrapped model inside its context window. The app goes on sending its whole history. */
export function compactionMiddleware(options: CompactionMiddlewareOptions = {}): CompactionMiddleware {
  const { engine, engineForTurn, close } = hostEngine(options);
  const recallCalls = new RecallCalls();

  async function stepFor({ model, params: given, streams }: AppCall): Promise<Step> {
    const { throughline = {}, ...providerOptions } = given.providerOptions ?? {};
    const { session = options.session, owner = "" } = identityOf("providerOptions.throughline", throughline);
    const params = given.providerOptions ? { ...given, providerOptions } : given;
    const opened = await engineForTurn();
    const request = requestOptions({ model, params, streams }, opened.config);
    const window = options.window ?? request.window;
    let sent: ModelRequest | undefined;
    return {
      turn: (call) =>
        opened.turn({ ...request, window, format: "ai-sdk", messages: params.prompt, session, owner, call }),
      paramsFor: (request) => {
        sent = request;
        return { ...params, maxOutputTokens: request.maxOutputTokens, prompt: request.messages as PromptMessage[] };
      },
      note: (part) => {
        if (!sent || part.type !== "tool-call") return;
        recallCalls.note(part.toolName, { toolCallId: part.toolCallId, input: parsedInput(part.input) }, sent, owner);
      },
    };
  }

  const wrappers = portable({
    async wrapGenerate({ model, params, doGenerate }) {
      if (hidesHistory(params)) return doGenerate();
      const { turn, paramsFor, note } = await stepFor({ model, params, streams: false });
      const { result } = await turn(async (request) => {
        const result = await model.doGenerate(paramsFor(request));
        return { ...replyOf(result), result };
      });
      result.content.forEach(note);
      return result;
    },
    async wrapStream({ model, params, doStream }) {
      if (hidesHistory(params)) return doStream();
      const { turn, paramsFor, note } = await stepFor({ model, params, streams: true });
      return streamTurn({ turn, open: (request) => model.doStream(paramsFor(request)), onPart: note });
    },
  });

  return {
    ...wrappers,
    engine,
    recallFor: (call) => recallCalls.take(call),
    close,
  };
}
