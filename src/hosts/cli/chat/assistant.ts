import { setTimeout as sleep } from "node:timers/promises";
import { ThroughlineError } from "../../../error.ts";
import type { Logger, ModelRequest, Reply, RequestOptions, Session } from "../../../index.ts";
import { describeFailure } from "../../../models/classify-error.ts";
import type { Connection } from "../../../models/connect.ts";
import { retryDelay } from "../../../models/language-model-summarizer.ts";
import type { ModelChain } from "../../../models/model-chain.ts";
import { replyBlocks, replyOf, StreamedAnswer } from "../../ai-sdk/reply.ts";
import { type ChatRequest, chatRequest } from "./request.ts";
import type { Screen } from "./screen.ts";
import { type Call, callsIn, plainMessage, replyMessages, resultMessages } from "./stored-messages.ts";
import { blamesTools, runTool } from "./tools.ts";

/** One model call, with its retries and fallbacks. */
interface Step {
  readonly session: Session;
  readonly signal: AbortSignal;
  /** What the user has seen of its reply. */
  shown: string;
}

interface Sent {
  readonly connection: Connection;
  readonly chat: ChatRequest;
  readonly request: ModelRequest;
}

interface StepReply extends Reply {
  readonly calls: readonly Call[];
  readonly window: number;
  readonly cutShort: boolean;
}

const MOST_STEPS = 12;

/** A failure in one line, without the response body that repeats it. */
export function reasonOf(error: unknown): string {
  if (error instanceof ThroughlineError) return error.message;
  const { status, message } = describeFailure(error);
  return `${message.split("\n", 1)[0]?.slice(0, 600)}${status ? ` (HTTP ${status})` : ""}`;
}

/** Answers the user: it streams each step, and runs the recall tools between steps. */
export class Assistant {
  readonly #chain: ModelChain;
  readonly #screen: Screen;
  readonly #logger: Logger;
  /** The models that have refused tools, and then answered without them. */
  readonly #toolless = new Set<string>();

  constructor(chain: ModelChain, screen: Screen, logger: Logger) {
    this.#chain = chain;
    this.#screen = screen;
    this.#logger = logger;
  }

  /** The request as the next turn would make it, for a status or a manual compaction. */
  options({ format }: Pick<Session, "format">): Promise<RequestOptions> {
    return this.#chain.run({
      work: async (connection) => chatRequest(connection, format, !this.#toolless.has(connection.name)).options,
    });
  }

  async reply(session: Session, text: string, signal: AbortSignal): Promise<void> {
    await session.append([plainMessage(session.format, "user", text)]);
    for (let steps = 0; steps < MOST_STEPS; steps++) {
      const { calls, window } = await this.#step({ session, signal, shown: "" });
      if (calls.length === 0) return;
      for (const { toolName, input } of calls) this.#screen.murmur(`${toolName} ${JSON.stringify(input)}`);
      const outcomes = await Promise.all(calls.map((call) => runTool(session, call, window)));
      await session.append(resultMessages(session.format, outcomes));
    }
    throw new ThroughlineError("too_large", `The model called tools ${MOST_STEPS} times without answering. Ask again.`);
  }

  async #step(step: Step): Promise<StepReply> {
    const { session, signal } = step;
    try {
      const reply = await this.#chain.run({
        work: (connection) => this.#turn(step, connection),
        mayMoveOn: () => step.shown === "" && !signal.aborted,
        onFallback: (model, next, error) =>
          this.#logger.warn({ model, next, reason: reasonOf(error) }, "model fallback"),
      });
      if (reply.cutShort) this.#screen.tell("The reply was cut off at the model's limit.");
      else if (step.shown.trim() === "" && reply.calls.length === 0) this.#screen.tell("The model's reply was empty.");
      return reply;
    } catch (error) {
      // The user has read this much, and may refer to it.
      if (step.shown.trim()) await session.append([plainMessage(session.format, "assistant", step.shown)]);
      throw error;
    } finally {
      this.#screen.endLine();
    }
  }

  async #turn(step: Step, connection: Connection): Promise<StepReply> {
    const { session, signal } = step;
    const turn = (hasTools: boolean): Promise<StepReply> => {
      const chat = chatRequest(connection, session.format, hasTools);
      return session.turn({
        ...chat.options,
        signal,
        call: (request) => this.#call(step, { connection, chat, request }),
      });
    };
    if (this.#toolless.has(connection.name)) return turn(false);
    try {
      return await turn(true);
    } catch (error) {
      if (step.shown !== "" || !blamesTools(error)) throw error;
      const reply = await turn(false);
      this.#toolless.add(connection.name);
      this.#logger.warn({ model: connection.name, reason: reasonOf(error) }, "tools refused, so recall is off");
      return reply;
    }
  }

  async #call(step: Step, sent: Sent, retries = 0): Promise<StepReply> {
    try {
      return await this.#stream(step, sent);
    } catch (error) {
      const delay = step.shown === "" && !blamesTools(error) ? retryDelay(error, retries) : undefined;
      if (delay === undefined) throw error;
      await sleep(delay, undefined, { signal: step.signal });
      return this.#call(step, sent, retries + 1);
    }
  }

  async #stream(step: Step, { connection, chat, request }: Sent): Promise<StepReply> {
    const { params, lossy } = chat.paramsFor(request.messages);
    const { maxOutputTokens, window } = request;
    const { stream } = await connection.model.doStream({ ...params, maxOutputTokens, abortSignal: step.signal });
    const answer = new StreamedAnswer();
    for await (const part of stream) {
      if (part.type === "error") throw part.error;
      answer.add(part);
      if (part.type !== "text-delta" || (step.shown === "" && part.delta.trim() === "")) continue;
      request.delivered();
      step.shown += part.delta;
      this.#screen.stream(part.delta);
    }
    const { usage, windowFull } = replyOf(answer);
    const blocks = replyBlocks(answer);
    return {
      messages: replyMessages(step.session.format, blocks),
      usage: lossy ? undefined : usage,
      windowFull,
      calls: callsIn(blocks),
      window,
      cutShort: answer.finishReason?.unified === "length",
    };
  }
}
