import { type Fields, fieldsOf, stringOf } from "../../../formats/fields.ts";
import type { Protocol } from "../protocol.ts";
import { gemini } from "./gemini.ts";

const METHOD = /\/v1internal:(?:generateContent|streamGenerateContent)$/;

const requestIn = (body: Fields): Fields => fieldsOf(body.request);

/** Gemini's API as a Google login reaches it: a request is inside `request`, and a reply inside `response`. */
export const codeAssist: Protocol = {
  format: gemini.format,
  framing: gemini.framing,
  shape: gemini.shape,
  summaryUrl: gemini.summaryUrl,
  writeError: gemini.writeError,

  route: ({ pathname }) => (METHOD.test(pathname) ? "turn" : undefined),
  read: (body, url) => ({
    ...gemini.read(requestIn(body), url),
    model: stringOf(body.model) || undefined,
    stream: url.pathname.endsWith(":streamGenerateContent"),
  }),
  withMessages: (body, messages) => ({ ...body, request: gemini.withMessages(requestIn(body), messages) }),
  withCap: (body, cap, name) => ({ ...body, request: gemini.withCap(requestIn(body), cap, name) }),
  freeForm: (body) => ({ ...body, request: gemini.freeForm(requestIn(body)) }),
  plain: (body, prompt) => ({ ...body, request: gemini.plain(requestIn(body), prompt) }),
  readReply: (body) => gemini.readReply(fieldsOf(body.response)),

  assemble() {
    const inner = gemini.assemble();
    return {
      take: (event) => (event.error ? "error" : inner.take(fieldsOf(event.response))),
      body: () => ({ response: inner.body() }),
    };
  },

  writeReply(text, request) {
    const body = { response: gemini.writeReply(text, request).body };
    return { body, events: [{ data: JSON.stringify(body) }] };
  },
};
