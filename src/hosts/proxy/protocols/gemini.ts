import { randomUUID } from "node:crypto";
import { type Fields, fieldsOf, isFields, listOf, stringOf, withoutFields } from "../../../formats/fields.ts";
import { field, geminiRole, repeated, spelling } from "../../../formats/gemini.ts";
import { geminiUsage } from "../../../formats/usage.ts";
import { SESSION_CONTEXT } from "../../../harnesses/clients/gemini-cli.ts";
import type { Completion } from "../../../models/summarizer.ts";
import type { Assembler, EventKind, Protocol } from "../protocol.ts";
import { serverSentEvents } from "../server-sent-events.ts";
import { capIn } from "./common.ts";
import { withPreamble } from "./preamble.ts";

/** The Gemini API's paths and Vertex AI's end alike. */
const METHOD = /\/(?:models|tunedModels|endpoints)\/([^/]+):(generateContent|streamGenerateContent|countTokens)$/;
const SHAPING = [
  "stopSequences",
  "responseMimeType",
  "responseSchema",
  "responseJsonSchema",
  "responseModalities",
  "candidateCount",
  "maxOutputTokens",
];
const FILTERED = /^(?:(?:IMAGE_)?(?:SAFETY|RECITATION|PROHIBITED_CONTENT)|BLOCKLIST|SPII|LANGUAGE)$/;
const STOPS = new Map<unknown, Completion["stop"]>([
  ["STOP", "end"],
  ["MAX_TOKENS", "length"],
]);
const STATUSES = new Map([
  [401, "UNAUTHENTICATED"],
  [403, "PERMISSION_DENIED"],
  [409, "ABORTED"],
  [502, "UNAVAILABLE"],
  [503, "UNAVAILABLE"],
]);

const without = (fields: Fields, names: readonly string[]): Fields =>
  withoutFields(fields, ...names.map((name) => spelling(fields, name)));

const configOf = (body: Fields): Fields => fieldsOf(field(body, "generationConfig"));
const withConfig = (body: Fields, config: Fields): Fields => ({
  ...body,
  [spelling(body, "generationConfig")]: config,
});
const freeForm = (body: Fields): Fields => withConfig(body, without(configOf(body), SHAPING));

/** `countTokens` takes either bare contents or a whole request inside its own. */
const wrappedIn = (body: Fields): unknown => field(body, "generateContentRequest");

const partsIn = (content: unknown): Fields[] => repeated(fieldsOf(content).parts).map(fieldsOf);

/** Only the first candidate joins the history. */
const candidateIn = ({ candidates }: Fields): Fields | undefined =>
  listOf(candidates)
    .map(fieldsOf)
    .find(({ index }) => !index);

/** The official client's chat keeps each piece of a streamed reply as a content of its own. */
function wholeReplies(contents: readonly unknown[]): unknown[] {
  const runs: unknown[][] = [];
  for (const content of contents) {
    const run = runs.at(-1);
    if (run && [run[0], content].every((piece) => geminiRole(piece) === "assistant")) run.push(content);
    else runs.push([content]);
  }
  return runs.map((run) => (run.length === 1 ? run[0] : { role: "model", parts: run.flatMap(partsIn) }));
}

/** Text comes in pieces. One that is signed has to stay a part of its own. */
function continues(last: Fields | undefined, part: Fields): last is Fields {
  if (typeof last?.text !== "string" || typeof part.text !== "string") return false;
  return Boolean(last.thought) === Boolean(part.thought) && !last.thoughtSignature && !part.thoughtSignature;
}

function assemble(): Assembler {
  let response: Fields = {};
  let candidate: Fields = {};
  const parts: Fields[] = [];
  return {
    take(event): EventKind {
      if (event.error) return "error";
      const next = candidateIn(event);
      const pieces = partsIn(next?.content);
      for (const part of pieces) {
        const last = parts.at(-1);
        if (continues(last, part)) parts[parts.length - 1] = { ...last, ...part, text: `${last.text}${part.text}` };
        else parts.push(part);
      }
      response = { ...response, ...event };
      candidate = { ...candidate, ...next };
      if (candidate.finishReason || fieldsOf(event.promptFeedback).blockReason) return "closing";
      return pieces.some((part) => part.text !== "") ? "content" : "opening";
    },
    body: () => ({ ...response, candidates: [{ ...candidate, content: { role: "model", parts } }] }),
  };
}

function acts(request: Fields): boolean {
  const mode = field(field(field(request, "toolConfig"), "functionCallingConfig"), "mode");
  const runsOnServer = (tool: Fields): boolean =>
    Object.keys(without(tool, ["functionDeclarations", "computerUse"])).length > 0;
  return stringOf(mode).toUpperCase() === "ANY" || repeated(request.tools).map(fieldsOf).some(runsOnServer);
}

/** Its models think unless they are told not to, and thinking counts toward the cap. */
function reasoningIn(config: Fields): number | undefined {
  const budget = field(field(config, "thinkingConfig"), "thinkingBudget");
  return budget === 0 ? undefined : (capIn(budget) ?? 0);
}

const api: Protocol = {
  format: "gemini",
  framing: serverSentEvents,
  shape: { roleOf: geminiRole, blocksOf: partsIn, withBlocks: (content, parts) => ({ ...fieldsOf(content), parts }) },

  route({ pathname }) {
    const method = METHOD.exec(pathname)?.[2];
    return method === undefined ? undefined : method === "countTokens" ? "view" : "turn";
  },

  read(body, { pathname }) {
    const [, model, method] = METHOD.exec(pathname) ?? [];
    const request = fieldsOf(wrappedIn(body) ?? body);
    const isCached = Boolean(field(request, "cachedContent"));
    return {
      messages: wholeReplies(repeated(request.contents)),
      model,
      system: field(request, "systemInstruction"),
      tools: request.tools,
      stream: method === "streamGenerateContent",
      cap: capIn(field(configOf(request), "maxOutputTokens")),
      capName: spelling(configOf(request), "maxOutputTokens"),
      history: isCached ? "hidden" : "whole",
      pinnedHistory: isCached,
      acts: acts(request),
      reasoning: reasoningIn(configOf(request)),
    };
  },

  withMessages(body, contents) {
    const wrapped = wrappedIn(body);
    if (!isFields(wrapped)) return { ...body, contents };
    return { ...body, [spelling(body, "generateContentRequest")]: { ...wrapped, contents } };
  },

  withCap: (body, cap, name) => withConfig(body, { ...configOf(body), [name]: cap }),
  freeForm,
  plain: (body, { system, prompt }) => ({
    ...without(withConfig(body, without(configOf(body), [...SHAPING, "thinkingConfig"])), ["tools", "toolConfig"]),
    [spelling(body, "systemInstruction")]: { parts: [{ text: system }] },
    contents: [{ role: "user", parts: [{ text: prompt }] }],
  }),

  // Without `alt=sse` a stream is one JSON list, which the proxy relays but can't read.
  summaryUrl(url) {
    if (url.searchParams.get("alt") === "sse") return url;
    return new URL(url.href.replace(":streamGenerateContent", ":generateContent"));
  },

  assemble,

  readReply(body) {
    const candidate = candidateIn(body);
    const blocked = fieldsOf(body.promptFeedback).blockReason;
    if (!candidate && !blocked) return undefined;
    const parts = partsIn(candidate?.content);
    const reason = stringOf(candidate?.finishReason);
    const cut = reason === "MAX_TOKENS" ? "cap" : undefined;
    return {
      messages: [{ role: "model", parts }],
      usage: geminiUsage(body.usageMetadata),
      cutBy: blocked || FILTERED.test(reason) ? "filter" : cut,
      text: parts.map((part) => (part.thought ? "" : stringOf(part.text))).join(""),
      stop: parts.some((part) => part.functionCall) ? "tool" : (STOPS.get(reason) ?? "other"),
    };
  },

  writeReply(text, { model }) {
    const body = {
      candidates: [{ index: 0, content: { role: "model", parts: [{ text }] }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: 0, candidatesTokenCount: 0, totalTokenCount: 0 },
      modelVersion: model,
      responseId: `throughline-${randomUUID()}`,
    };
    return { body, events: [{ data: JSON.stringify(body) }] };
  },

  writeError({ status: code, message }) {
    const body = {
      error: { code, message, status: STATUSES.get(code) ?? (code >= 500 ? "INTERNAL" : "INVALID_ARGUMENT") },
    };
    return { body, event: { data: JSON.stringify(body) } };
  },
};

export const gemini = withPreamble(api, SESSION_CONTEXT, (body) =>
  repeated(fieldsOf(wrappedIn(body) ?? body).contents),
);
