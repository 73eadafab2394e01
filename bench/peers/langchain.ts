import { type BaseMessage, coerceMessageLikeToMessage, SystemMessage } from "@langchain/core/messages";
import { ChatOpenAI } from "@langchain/openai";
import { summarizationMiddleware } from "langchain";
import { API_KEY, type Contender, type Setup } from "./contender.ts";

/** pi's reserve. The middleware has no default trigger, and this is the latest of the others'. */
const RESERVE = 16_384;

/** The middleware's hook before each call, as `createAgent` runs it. */
export function startLangChain({ baseURL, window, tail, system, tools, ...setup }: Setup): Contender {
  const model = new ChatOpenAI({
    model: setup.model,
    apiKey: API_KEY,
    maxTokens: setup.maxOutputTokens,
    maxRetries: 0,
    configuration: { baseURL },
  });
  const { beforeModel } = summarizationMiddleware({
    model,
    trigger: { tokens: window - RESERVE },
    keep: { tokens: tail },
    // By default the summariser is shown only the last 4,000 tokens.
    trimTokensToSummarize: window - setup.maxOutputTokens,
  });
  const chat = tools.length > 0 ? model.bindTools([...tools]) : model;
  let messages: BaseMessage[] = [];

  return {
    async turn(add) {
      messages.push(...add.map((message) => coerceMessageLikeToMessage(message)));
      const update = await beforeModel({ messages }, { context: {} });
      // An update opens with the order to remove all earlier messages.
      if (update) messages = update.messages.slice(1);
      const reply = await chat.invoke([new SystemMessage(system), ...messages]);
      messages.push(reply);
      return reply.text;
    },
  };
}
