import { ThroughlineError } from "../../error.ts";
import type { Fields } from "../../formats/fields.ts";
import type { RequestOptions } from "../../index.ts";
import { describeFailure } from "../../models/describe-failure.ts";
import { diagnose } from "../../models/diagnose.ts";
import { guardSummarizer } from "../../models/guard-summarizer.ts";
import { withRoomFor } from "../../models/output-cap.ts";
import type { Completion, SummaryRequest } from "../../models/summarizer.ts";
import { withoutThinking } from "../../models/without-thinking.ts";
import { type AppRequest, withAside } from "./app-request.ts";
import { askingForUsage, exchange } from "./exchange.ts";
import { endToEnd } from "./upstream.ts";

async function complete({ protocol, target }: AppRequest, body: Fields, signal: AbortSignal): Promise<Completion> {
  // Under the client's key, a gateway would answer with the reply to the client's own request.
  const headers = endToEnd(target.headers, "idempotency-key", "x-idempotency-key");
  const own = { ...target, headers, url: protocol.summaryUrl?.(target.url) ?? target.url };
  const whole = protocol.withoutTruncation?.(body) ?? body;
  const answer = await askingForUsage(protocol, whole, (bytes) => exchange(bytes, { protocol, target: own, signal }));
  if (!answer) throw new ThroughlineError("summary_failed", "The upstream's reply was not complete.");
  if (answer.windowFull) throw new ThroughlineError("overflow", "the window filled up during the answer.");
  const { text, stop, usage } = answer;
  return { text, stop, usage };
}

function asideFor(app: AppRequest): RequestOptions["aside"] {
  const { protocol, params } = app;
  return async (messages, { maxOutputTokens, signal }) => {
    const body = withAside(app, messages);
    const answer = await withRoomFor(maxOutputTokens, params, (cap) =>
      complete(app, protocol.withCap(body, cap, params.capName), signal),
    );
    return { ...answer, text: withoutThinking(answer.text) };
  };
}

/** An app that sets no cap may have a reason: its server may refuse the field, or know it by another name. */
async function completePlain(app: AppRequest, request: SummaryRequest): Promise<Completion> {
  const { protocol, body, params } = app;
  const plain = protocol.plain(body, request);
  try {
    return await complete(app, protocol.withCap(plain, request.maxOutputTokens, params.capName), request.signal);
  } catch (error) {
    const namesCap = describeFailure(error).message.includes(params.capName);
    if (params.cap !== undefined || !namesCap || diagnose(error).kind !== "other") throw error;
    return complete(app, plain, request.signal);
  }
}

/** The two ways to get a summary. Both go where the app's request goes, with its credentials. */
export function summaryCalls(app: AppRequest): Pick<RequestOptions, "aside" | "summarizer"> {
  const { acts, model = "the upstream's model" } = app.params;
  return {
    aside: acts ? undefined : asideFor(app),
    summarizer: (window) =>
      guardSummarizer({ name: model, window, complete: (request) => completePlain(app, request) }),
  };
}
