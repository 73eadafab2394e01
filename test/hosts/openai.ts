import OpenAI from "openai";
import { chatUsage } from "../../src/formats/usage.ts";

const STOPS = { stop: "end", length: "length", tool_calls: "tool" };

/** The official client, as `send(request, messages)`. */
export function chatClient(baseURL) {
  const client = new OpenAI({ baseURL, apiKey: "dummy", maxRetries: 0 });
  return async ({ system, headers }, messages, { maxOutputTokens, signal } = {}) => {
    const opening = system ? [{ role: "system", content: system }] : [];
    const body = { model: "m", messages: [...opening, ...messages], max_tokens: maxOutputTokens };
    const { data, response } = await client.chat.completions.create(body, { headers, signal }).withResponse();
    const [{ message, finish_reason }] = data.choices;
    return {
      messages: [message],
      text: message.content ?? "",
      stop: STOPS[finish_reason],
      usage: chatUsage(data.usage),
      headers: response.headers,
    };
  };
}

/** A reply, followed by the results of its calls of `recall_search`. */
export async function withRecall([reply], search) {
  const added = [reply];
  for (const { id, function: call } of reply.tool_calls ?? []) {
    if (call.name !== "recall_search") continue;
    const hits = await search(JSON.parse(call.arguments).query);
    added.push({ role: "tool", tool_call_id: id, content: JSON.stringify(hits) });
  }
  return added;
}
