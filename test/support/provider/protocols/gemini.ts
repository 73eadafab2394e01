import { callPart, imagePart, message, opaquePart, partsOf, resultPart, roleOf, textPart, toolPart } from "../parts.ts";
import type { Answer, Message, Part, Prompt, Protocol, ProviderRequest } from "../types.ts";

const ROLES = { user: "user", model: "assistant" };
const STATUSES = { 400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE" };

function readPart(part): Part {
  const { text, thought, functionCall: call, functionResponse: result, thoughtSignature: signature } = part;
  if (call) return { ...callPart(call.name, call.name, call.args), signature };
  if (result) return resultPart(result.name, [opaquePart(result.response)]);
  if (text === undefined) return imagePart(part);
  return thought ? { kind: "thinking", text } : textPart(text);
}

export const readGeminiContents = (contents): Message[] =>
  contents.map(({ role = "user", parts }) => message(roleOf(role, ROLES), partsOf(parts, readPart)));

export const signsCalls = (model: string): boolean => model.includes("gemini-3");

/** In the current turn, the first call of each step must carry its signature. */
export function missingThoughtSignature({ model, messages }: Prompt): string | undefined {
  if (!signsCalls(model)) return;
  const unsigned = messages
    .slice(messages.findLastIndex(({ role }) => role === "user") + 1)
    .map(({ parts }) => parts.find(({ kind }) => kind === "call"))
    .find((call) => call && !call.signature);
  return unsigned && `Function call \`${unsigned.name}\` is missing a thought_signature in functionCall parts.`;
}

function responseOf({ serial, thinking, text, calls, stop }: Answer, request: ProviderRequest) {
  const parts = [
    ...(thinking ? [{ text: thinking.text, thought: true }] : []),
    ...(text ? [{ text }] : []),
    ...calls.map(({ name, input }, index) => ({
      functionCall: { name, args: input },
      thoughtSignature: index === 0 && signsCalls(request.model) ? `thought${serial}` : undefined,
    })),
  ];
  const finishReason = stop === "end" || stop === "tools" ? "STOP" : "MAX_TOKENS";
  return {
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason }],
    modelVersion: request.model,
    usageMetadata: {
      promptTokenCount: request.tokens,
      cachedContentTokenCount: request.cachedTokens,
      candidatesTokenCount: request.outputTokens,
      totalTokenCount: request.tokens + request.outputTokens,
    },
  };
}

export const gemini: Protocol = {
  name: "gemini",
  path: /\/models\/([^/:]+):(generateContent|streamGenerateContent)$/,
  countPath: /\/models\/([^/:]+):(countTokens)$/,
  caching: "automatic",
  framing: "data",
  read(sent, path) {
    const [, model, method] = gemini.path.exec(path) ?? gemini.countPath.exec(path);
    const body = sent.generateContentRequest ?? sent;
    return {
      model,
      stream: method === "streamGenerateContent",
      tools: (body.tools ?? [])
        .flatMap((tool) => tool.functionDeclarations ?? [tool])
        .map((tool) => toolPart(tool.name ?? Object.keys(tool)[0], tool)),
      system: partsOf(body.systemInstruction?.parts, readPart),
      messages: readGeminiContents(body.contents),
      maxOutput: body.generationConfig?.maxOutputTokens,
    };
  },
  check(prompt) {
    if (prompt.messages.some(({ parts }) => parts.length === 0)) return "contents.parts must not be empty.";
    if (prompt.messages[0].parts.some(({ kind }) => kind === "call"))
      return "Please ensure that function call turn comes immediately after a user turn or after a function response turn.";
    return missingThoughtSignature(prompt);
  },
  overflow: ({ input, window }) => ({
    message: `The input token count (${input}) exceeds the maximum number of tokens allowed (${window}).`,
  }),
  outputCap: (requested, cap) =>
    `Unable to submit request because it has a maxOutputTokens value of ${requested} but the supported range is from 1 (inclusive) to ${cap + 1} (exclusive).`,
  error: ({ status, message, code }) => ({
    error: { code: status, message, status: code ?? STATUSES[status] ?? "INTERNAL" },
  }),
  count: (totalTokens) => ({ totalTokens }),
  write: responseOf,
  *stream(answer, request) {
    const chunk = (part: object): object => ({ candidates: [{ index: 0, content: { role: "model", parts: [part] } }] });
    yield "opened";
    if (answer.thinking) yield chunk({ text: answer.thinking.text, thought: true });
    for (const text of answer.pieces) yield* ["piece", chunk({ text })];
    const last = responseOf({ ...answer, thinking: undefined, text: "" }, request);
    if (answer.calls.length === 0) last.candidates[0].content.parts.push({ text: "" });
    yield* ["closing", last];
  },
};
