import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { Ollama } from "ollama";
import OpenAI from "openai";

const SCHEMA = { type: "object", properties: { path: { type: "string" } } };

const asContent = (message) =>
  message.parts ? message : { role: message.role === "user" ? "user" : "model", parts: [{ text: message.content }] };

/** How each official client sends a history, and what an app then adds to it. */
const DIALECTS = {
  "openai-chat": {
    path: "/v1/chat/completions",
    client: (url, options) => new OpenAI({ baseURL: `${url}/v1`, ...options }),
    body: (messages, system) => ({
      messages: [{ role: "system", content: system }, ...messages],
      tools: [{ type: "function", function: { name: "read", parameters: SCHEMA } }],
    }),
    async send({ chat: { completions } }, body, stream) {
      const { choices } = await (stream ? completions.stream(body).finalChatCompletion() : completions.create(body));
      const { message } = choices[0];
      return { added: [message], text: message.content ?? "", calls: (message.tool_calls ?? []).map(({ id }) => id) };
    },
    results: (ids, content) => ids.map((tool_call_id) => ({ role: "tool", tool_call_id, content })),
  },
  anthropic: {
    path: "/v1/messages",
    client: (url, options) => new Anthropic({ baseURL: url, ...options }),
    body(messages, text) {
      const cache_control = { type: "ephemeral" };
      const { role, content } = messages.at(-1);
      const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
      return {
        max_tokens: 1_100,
        thinking: { type: "enabled", budget_tokens: 1_024 },
        system: [{ type: "text", text, cache_control }],
        tools: [{ name: "read", input_schema: SCHEMA }],
        messages: messages.with(-1, { role, content: blocks.with(-1, { ...blocks.at(-1), cache_control }) }),
      };
    },
    async send({ messages }, body, stream) {
      const { content } = await (stream ? messages.stream(body).finalMessage() : messages.create(body));
      return {
        added: [{ role: "assistant", content }],
        text: content.map((block) => block.text ?? "").join(""),
        calls: content.filter(({ type }) => type === "tool_use").map(({ id }) => id),
      };
    },
    results: (ids, content) => [
      { role: "user", content: ids.map((tool_use_id) => ({ type: "tool_result", tool_use_id, content })) },
    ],
  },
  "openai-responses": {
    path: "/v1/responses",
    client: (url, options) => new OpenAI({ baseURL: `${url}/v1`, ...options }),
    body: (input, instructions) => ({
      input,
      instructions,
      store: false,
      tools: [{ type: "function", name: "read", parameters: SCHEMA }],
    }),
    async send({ responses }, body, stream) {
      const { output } = await (stream ? responses.stream(body).finalResponse() : responses.create(body));
      return {
        added: output,
        text: output.flatMap(({ content = [] }) => content.map(({ text }) => text)).join(""),
        calls: output.filter(({ type }) => type === "function_call").map(({ call_id }) => call_id),
      };
    },
    results: (ids, output) => ids.map((call_id) => ({ type: "function_call_output", call_id, output })),
  },
  gemini: {
    path: "/v1beta/models/test-model:generateContent",
    streamPath: "/v1beta/models/test-model:streamGenerateContent?alt=sse",
    client: (baseUrl, { apiKey, defaultHeaders: headers, fetch, maxRetries }) => {
      const retryOptions = maxRetries > 0 ? { attempts: maxRetries + 1 } : undefined;
      return new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl, headers, fetch, retryOptions } });
    },
    body: (messages, text) => ({
      contents: messages.map(asContent),
      systemInstruction: { parts: [{ text }] },
      tools: [{ functionDeclarations: [{ name: "read", parametersJsonSchema: SCHEMA }] }],
    }),
    async send({ models }, { model, contents, systemInstruction, tools, ...extraBody }, stream) {
      const request = { model, contents, config: { systemInstruction, tools, httpOptions: { extraBody } } };
      const parts = [];
      for await (const chunk of stream
        ? await models.generateContentStream(request)
        : [models.generateContent(request)])
        parts.push(...chunk.candidates[0].content.parts);
      const text = parts.map((part) => (part.thought ? "" : (part.text ?? ""))).join("");
      const calls = parts.filter((part) => part.functionCall);
      return {
        added: [{ role: "model", parts: [...(text ? [{ text }] : []), ...calls] }],
        text,
        calls: calls.map(({ functionCall }) => functionCall.name),
      };
    },
    results: (names, output) => [
      {
        role: "user",
        parts: names.map((name) => ({ functionResponse: { id: "made-up", name, response: { output } } })),
      },
    ],
  },
  ollama: {
    path: "/api/chat",
    client: (host, { apiKey, defaultHeaders, fetch }) =>
      new Ollama({ host, fetch, headers: { ...defaultHeaders, authorization: `Bearer ${apiKey}` } }),
    body: (messages, system) => ({
      messages: [{ role: "system", content: system }, ...messages],
      tools: [{ type: "function", function: { name: "read", parameters: SCHEMA } }],
    }),
    async send(client, body, stream) {
      const answer = await client.chat({ ...body, stream });
      const message = { role: "assistant", content: "", tool_calls: [] };
      for await (const { message: piece } of stream ? answer : [answer]) {
        message.content += piece.content;
        message.tool_calls.push(...(piece.tool_calls ?? []));
      }
      return { added: [message], text: message.content, calls: message.tool_calls.map((call) => call.function.name) };
    },
    results: (names, content) => names.map((tool_name) => ({ role: "tool", tool_name, content })),
  },
};

export const PROTOCOLS = Object.keys(DIALECTS);
export const EVERY_WAY = PROTOCOLS.flatMap((protocol) => [false, true].map((stream) => ({ protocol, stream })));

/** An app that keeps its own history and talks through an official client. */
export class Chat {
  history = [];
  system = "You are a careful engineer.";
  /** Further fields for every request. */
  extra = {};
  /** Of the last response. */
  headers: Headers;
  /** Every response body, as the client got it. */
  heard: Promise<string>[] = [];

  constructor(url, protocol, { stream = false, apiKey = "test-key", session = undefined, maxRetries = 0 } = {}) {
    const overhear = async (...request) => {
      const response = await fetch(...request);
      this.headers = response.headers;
      this.heard.push(response.clone().text().catch(String));
      return response;
    };
    const defaultHeaders = session ? { "x-session-id": session } : {};
    this.url = url;
    this.stream = stream;
    this.apiKey = apiKey;
    this.dialect = DIALECTS[protocol];
    this.client = this.dialect.client(url, { apiKey, maxRetries, defaultHeaders, fetch: overhear });
  }

  get session() {
    return this.headers.get("x-session-id");
  }

  body(history = this.history) {
    return { model: "test-model", ...this.dialect.body(history, this.system), ...this.extra };
  }

  /** Sends the history as it is and adds the reply. */
  async step() {
    const reply = await this.dialect.send(this.client, this.body(), this.stream);
    this.history.push(...reply.added);
    return reply;
  }

  /** Says something, and answers tool calls until the model replies in words. */
  async say(content) {
    this.history.push({ role: "user", content });
    for (;;) {
      const { text, calls } = await this.step();
      if (calls.length === 0) return text;
      this.history.push(...this.dialect.results(calls, prose(this.history.length, 150)));
    }
  }

  /** A request without the client library: these bytes, or this history's request with more fields. */
  post(body = {}, { headers = {}, ...init } = {}) {
    const hello = [{ role: "user", content: "Hello." }];
    const request = () => ({
      ...this.body(this.history.length > 0 ? this.history : hello),
      stream: this.stream,
      ...body,
    });
    return fetch(this.url + ((this.stream && this.dialect.streamPath) || this.dialect.path), {
      method: "POST",
      headers: { "content-type": "application/json", authorization: `Bearer ${this.apiKey}`, ...headers },
      body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(request()),
      ...init,
    });
  }
}

const WORDS = "the parser reads each line of that file and then writes a small table with every field".split(" ");

export const prose = (seed, words) =>
  Array.from({ length: words }, (_, index) => WORDS[(seed * 7 + index * (1 + (seed % 5))) % WORDS.length]).join(" ");

/** Plain turns of about 400 tokens each, which every protocol spells alike. */
export const pastTurns = (count) =>
  Array.from({ length: count }, (_, turn) => [
    { role: "user", content: `Question ${turn}: ${prose(turn, 40)}` },
    { role: "assistant", content: `Answer ${turn}: ${prose(turn + 1, 300)}` },
  ]).flat();

/** A model that thinks, reads a file for every message that asks it to, and then answers. */
export function worker({ messages, lastUserText }) {
  const thinking = `Weighing ${messages.length} messages.`;
  if (messages.at(-1).role === "tool" || !lastUserText.startsWith("Read")) {
    return { thinking, text: `Done. ${prose(messages.length, 40)}.` };
  }
  return { thinking, toolCalls: [{ name: "read", input: { path: `src/file-${messages.length}.ts` } }] };
}
