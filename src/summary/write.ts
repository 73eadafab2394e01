import { timedOut } from "../deadline.ts";
import { hasCode, messageOf, ThroughlineError } from "../error.ts";
import { describeFailure } from "../models/describe-failure.ts";
import { isRateLimit } from "../models/diagnose.ts";
import type { Summarizer } from "../models/summarizer.ts";
import type { CompactionProvider } from "../services/extensions.ts";
import { summarizeFlat } from "./flat.ts";
import { type Ask, askReviewed, type SummaryJob, type Written } from "./job.ts";
import { transcriptBlocks } from "./pieces.ts";
import { asAside } from "./prompts.ts";
import { summarizeWithProvider } from "./provider.ts";

/** The session's own request, which the provider has cached, ready to take one more user message. */
export interface SharedRequest {
  readonly model: string;
  /** The size of the request without that message. */
  readonly tokens: number;
  /** The tokens that the window has left for that message and its answer. */
  readonly spare: number;
  readonly ask: Ask;
}

export interface Credential {
  /** A flat call was refused for it: some are good for their client's own requests only. */
  refusesFlat: boolean;
}

const isForbidden = (error: unknown): boolean => [401, 403].includes(describeFailure(error).status ?? 0);

/** The ways to get a narrative, best first. */
export interface Writers {
  readonly provider?: CompactionProvider;
  readonly shared?: SharedRequest;
  /** The same request where it isn't cached, or shows only a checkpoint that code wrote. */
  readonly lastResort?: () => SharedRequest | undefined;
  /** Set where flat calls use the credential of the session's requests. It lasts from one summary to the next. */
  readonly credential?: Credential;
  /** `othersOnly` leaves out the model that has just hung or been rate-limited. */
  readonly open: (othersOnly: boolean) => Promise<Summarizer | undefined>;
}

export function askShared({ model, ask }: SharedRequest): Ask {
  return async (instructions, limits) => {
    const answer = await ask(asAside(instructions), limits);
    if (answer.stop === "tool") throw new ThroughlineError("summary_failed", `${model} called a tool instead.`);
    return answer;
  };
}

/** Tries each writer in turn. Throws `summary_failed` with the last one's reason, or the signal's reason. */
export async function writeNarrative(job: SummaryJob, writers: Writers): Promise<Written> {
  const { provider, shared, lastResort, credential, open } = writers;
  const source = async (): Promise<string> =>
    [job.checkpoint ?? "", job.earlier ?? "", ...(await transcriptBlocks(job.span))].join("\n\n");
  let failure: unknown;
  const attempt = async (what: string, write: () => Promise<Written | undefined>): Promise<Written | undefined> => {
    try {
      return await write();
    } catch (error) {
      job.signal.throwIfAborted();
      job.onSetback(what, error);
      failure = error;
      return undefined;
    }
  };
  const flat = (othersOnly: boolean): Promise<Written | undefined> =>
    attempt("summary", async () => {
      const summarizer = await open(othersOnly);
      return summarizer && summarizeFlat(job, summarizer);
    });

  let written =
    provider &&
    (await attempt("compaction provider", async () => summarizeWithProvider(job, provider, await source())));
  const before = failure;
  const isBusy = (): boolean => failure !== before && (timedOut(failure) || isRateLimit(failure));
  const cached = (request: SharedRequest): Promise<Written | undefined> =>
    attempt("cached summary", async () => askReviewed(job, askShared(request), await source()));
  if (shared) written ??= await cached(shared);
  // Refused for the client's own kind of request too, it has only expired, and the next may do for both.
  const hasExpired = !written && failure !== before && isForbidden(failure);
  // Asking a busy model again as flat text would only bill the whole span once more.
  if (isBusy() || credential?.refusesFlat) written ??= await flat(true);
  else written ??= (await flat(false)) ?? (timedOut(failure) && isBusy() ? await flat(true) : undefined);
  if (credential && !written) {
    credential.refusesFlat = !hasExpired && (credential.refusesFlat || isForbidden(failure));
    const own = credential.refusesFlat && !shared ? lastResort?.() : undefined;
    written = own && (await cached(own));
    if (own && !written && isForbidden(failure)) credential.refusesFlat = false;
  }
  if (written) return written;
  if (failure === undefined && credential?.refusesFlat) {
    throw new ThroughlineError("summary_failed", "The request's credential is refused for a summary call of its own.");
  }

  if (hasCode(failure, "summary_failed") || hasCode(failure, "invalid_config")) throw failure;
  throw new ThroughlineError("summary_failed", `The summary call failed. ${messageOf(failure)}`, { cause: failure });
}
