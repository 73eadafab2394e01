import { GoogleGenAI } from "@google/genai";
import { Ollama } from "ollama";

// Like `chatClient`, these take and give the suites' Chat Completions messages.

const given = (headers) => Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== undefined));
const callsIn = ({ tool_calls = [] }) =>
  tool_calls.map(({ function: call }) => ({ name: call.name, input: JSON.parse(call.arguments) }));

/** Neither API needs ids, so a call's id is its tool's name. */
function replyOf(text, calls, headers) {
  const tool_calls = calls.map(({ name, input }) => ({
    id: name,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  return { messages: [{ role: "assistant", content: text, ...(calls.length > 0 && { tool_calls }) }], text, headers };
}

function asContent(message) {
  const { role, content, tool_call_id: name } = message;
  if (role === "tool") return { role: "user", parts: [{ functionResponse: { name, response: { output: content } } }] };
  const calls = callsIn(message).map(({ name, input }) => ({ functionCall: { name, args: input } }));
  return { role: role === "user" ? "user" : "model", parts: [...(content ? [{ text: content }] : []), ...calls] };
}

export function geminiClient(baseURL) {
  const httpOptions = { baseUrl: new URL(baseURL).origin };
  const { models } = new GoogleGenAI({ apiKey: "dummy", vertexai: false, httpOptions });
  return async ({ system, headers }, messages) => {
    const config = { systemInstruction: system, httpOptions: { headers: given(headers) } };
    const response = await models.generateContent({ model: "m", contents: messages.map(asContent), config });
    const text = response.candidates[0].content.parts.map((part) => part.text ?? "").join("");
    const calls = (response.functionCalls ?? []).map(({ name, args }) => ({ name, input: args }));
    return replyOf(text, calls, new Headers(response.sdkHttpResponse.headers));
  };
}

function asOllamas(message) {
  const calls = callsIn(message).map(({ name, input }) => ({ function: { name, arguments: input } }));
  return { role: message.role, content: message.content, ...(calls.length > 0 && { tool_calls: calls }) };
}

export function ollamaClient(baseURL) {
  return async ({ system, headers }, messages) => {
    let heard: Response;
    const overhear = async (...request) => {
      heard = await fetch(...request);
      return heard;
    };
    const client = new Ollama({ host: new URL(baseURL).origin, headers: given(headers), fetch: overhear });
    const opening = system ? [{ role: "system", content: system }] : [];
    const { message } = await client.chat({ model: "m", messages: [...opening, ...messages.map(asOllamas)] });
    const calls = (message.tool_calls ?? []).map(({ function: call }) => ({ name: call.name, input: call.arguments }));
    return replyOf(message.content, calls, heard.headers);
  };
}
